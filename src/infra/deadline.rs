//! One deadline for a request, so that its waits for two servers do not add up.
//!
//! A single outage needs no deadline, since calls to each server have a timeout. And a request is
//! never ended just for being slow, since an import or a wait for a lock may take long. So a
//! request that is past its deadline fails only if one server is down and another hangs. A
//! mutation's task keeps running even then, and only its caller stops waiting.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    sync::Mutex,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{db::Db, redis::Redis, trace::Span};
use crate::common::error::{Error, Result, Server};

/// A request's deadline, as a multiple of the server timeout. With the default of 1.5 s, the
/// deadline and one probe end within 1.9 s.
const DEADLINE_IN_TIMEOUTS: f64 = 1.15;
/// A server hangs if it does not answer a probe within this share of the server timeout.
const PROBE_WAIT_IN_TIMEOUTS: f64 = 0.1;
const PROBE_EVERY: Duration = Duration::from_millis(50);

tokio::task_local! {
    static CURRENT: Option<Arc<RequestDeadline>>;
}

struct RequestDeadline {
    at: Instant,
    /// Whether [`wait_for_worker`] has timed out in this request, which counts as one server being
    /// down.
    missed_a_worker: AtomicBool,
}

fn current() -> Option<Arc<RequestDeadline>> {
    CURRENT.try_get().ok().flatten()
}

/// Wraps `work`, which is about to be spawned, so that it keeps the current request's deadline.
pub fn inherit<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    CURRENT.scope(current(), work)
}

/// Waits for a worker's `signal` until `limit`, or until the request's deadline if that is sooner.
/// Returns whether it came.
pub async fn wait_for_worker(limit: Instant, signal: impl Future<Output = ()>) -> bool {
    let _span = Span::named("Wait for a worker");
    let deadline = current();
    let limit = deadline.as_ref().map_or(limit, |deadline| deadline.at.min(limit));
    let has_come = timeout_at(limit, signal).await.is_ok();
    if !has_come && let Some(deadline) = deadline {
        deadline.missed_a_worker.store(true, Relaxed);
    }
    has_come
}

pub struct Deadlines {
    db: Db,
    redis: Arc<Redis>,
    timeout: Duration,
    /// All overdue requests share one probe.
    last_probe: Mutex<Option<ProbeResult>>,
}

/// How Postgres and Redis answered a ping.
#[derive(Clone, Copy)]
struct ProbeResult {
    taken_at: Instant,
    /// Whether one of them failed at once, as a server does that is known to be down.
    one_is_down: bool,
    /// The one that did not answer in time, if any.
    hanging: Option<Server>,
}

impl Deadlines {
    pub fn new(db: Db, redis: Arc<Redis>, timeout: Duration) -> Self {
        Self { db, redis, timeout, last_probe: Mutex::default() }
    }

    /// Runs `request` under a deadline. `request` is dropped if it fails the deadline, so it must
    /// do its writes in a spawned task.
    pub async fn enforce<T>(&self, request: impl Future<Output = T>) -> Result<T> {
        let at = Instant::now() + self.timeout.mul_f64(DEADLINE_IN_TIMEOUTS);
        let deadline = Arc::new(RequestDeadline { at, missed_a_worker: AtomicBool::new(false) });
        tokio::select! {
            biased;
            answer = CURRENT.scope(Some(deadline.clone()), request) => Ok(answer),
            outage = self.second_outage(&deadline) => Err(outage),
        }
    }

    /// Completes once the deadline has passed, one server is down and another hangs.
    async fn second_outage(&self, deadline: &RequestDeadline) -> Error {
        sleep_until(deadline.at).await;
        loop {
            // The future is boxed, since few requests get this far.
            let probe = Box::pin(self.probe()).await;
            let one_is_down = probe.one_is_down || deadline.missed_a_worker.load(Relaxed);
            if one_is_down && let Some(server) = probe.hanging {
                return server.unavailable("the request's deadline has passed");
            }
            sleep(PROBE_EVERY).await;
        }
    }

    async fn probe(&self) -> ProbeResult {
        let mut last_probe = self.last_probe.lock().await;
        if let Some(recent) = last_probe.filter(|probe| probe.taken_at.elapsed() < PROBE_EVERY) {
            return recent;
        }
        let wait = self.timeout.mul_f64(PROBE_WAIT_IN_TIMEOUTS);
        let (postgres, redis) =
            tokio::join!(timeout(wait, self.db.ping()), timeout(wait, self.redis.ping()));
        let mut probe = ProbeResult { taken_at: Instant::now(), one_is_down: false, hanging: None };
        for (server, answer) in [(Server::Postgres, postgres), (Server::Redis, redis)] {
            match answer {
                Ok(Ok(())) => {}
                Ok(Err(_failed)) => probe.one_is_down = true,
                Err(_timed_out) => probe.hanging = probe.hanging.or(Some(server)),
            }
        }
        *last_probe = Some(probe);
        probe
    }
}
