//! Batches concurrent requests, so that they share one call to a server.
//!
//! Each key has only so many batches running, which is usually one. If there is room for another, a
//! request starts at once. Requests that arrive while there is none make up the next batch.
//!
//! A request never joins a batch that has begun. So a batched read sees every write that was
//! committed before it was asked for.
//!
//! If a batch finds its server unavailable, the requests that were waiting all the while fail with
//! it. Otherwise a long queue would wait for one timeout after another.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    tasks::{Tasks, catch_panic},
    trace::{KeyValue, Span, SpanKind, Traces, describe},
};
use crate::common::error::{Error, Result};

/// A call that serves many requests at once.
pub trait Batch: Send + Sync + 'static {
    /// Only requests with the same key share a call.
    type Key: Copy + Eq + Hash + Send + Sync;
    type Request: Send;
    type Response: Send;
    /// A call takes no further request once the sizes of its requests add up to this.
    const MAX_SIZE: usize;
    /// The most calls that run at once for one key. With several, requests may finish in any order.
    const MAX_RUNNING: usize = 1;
    /// The wait after a batch that was not full. It caps the calls a second, at a cost in latency.
    const PAUSE: Duration = Duration::ZERO;

    /// How much of [`Self::MAX_SIZE`] a request takes up.
    fn size_of(_request: &Self::Request) -> usize {
        1
    }

    /// Returns one response for each request, in the same order. An error fails every request.
    fn run(
        &self,
        key: Self::Key,
        requests: Vec<Self::Request>,
    ) -> impl Future<Output = Result<Vec<Self::Response>>> + Send;
}

/// A request that waits for its batch.
struct Pending<B: Batch> {
    request: B::Request,
    reply: oneshot::Sender<Result<B::Response>>,
    queued_at: Instant,
    traces: Traces,
    /// This span ends when the request's batch begins.
    _wait: Span,
}

/// The requests of one key.
struct Queue<B: Batch> {
    waiting: VecDeque<Pending<B>>,
    /// How many `drain` tasks run for the key.
    drains: usize,
}

struct NextBatch<B: Batch> {
    batch: Vec<Pending<B>>,
    is_full: bool,
}

pub struct Batcher<B: Batch> {
    batch: B,
    tasks: Tasks,
    /// A key has an entry for as long as a `drain` task runs for it.
    queues: Mutex<HashMap<B::Key, Queue<B>>>,
}

impl<B: Batch> Batcher<B> {
    pub fn new(tasks: &Tasks, batch: B) -> Arc<Self> {
        Arc::new(Self { batch, tasks: tasks.clone(), queues: Mutex::default() })
    }

    /// Adds `request` to the next batch for `key`, and waits for its response.
    pub async fn submit(self: &Arc<Self>, key: B::Key, request: B::Request) -> Result<B::Response> {
        let (reply, response) = oneshot::channel();
        let pending = Pending {
            request,
            reply,
            queued_at: Instant::now(),
            traces: Traces::current(),
            _wait: Span::named("Wait for a batch"),
        };
        self.enqueue(key, pending);
        response.await.map_err(|_| Error::internal("a batch left a request unanswered"))?
    }

    fn enqueue(self: &Arc<Self>, key: B::Key, pending: Pending<B>) {
        let mut queues = self.queues.lock();
        let queue = queues.entry(key).or_insert(Queue { waiting: VecDeque::new(), drains: 0 });
        queue.waiting.push_back(pending);
        if queue.drains < B::MAX_RUNNING {
            queue.drains += 1;
            self.tasks.spawn(self.clone().drain(key));
        }
    }

    /// Runs one batch after another, until no request with this key waits.
    async fn drain(self: Arc<Self>, key: B::Key) {
        while let Some(NextBatch { batch, is_full }) = self.next_batch(key) {
            let traces = Traces::merged(batch.iter().map(|pending| &pending.traces));
            let size = batch.len() as i64;
            let (requests, replies): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|pending| (pending.request, pending.reply)).unzip();
            let span = Span::start_in(&traces, || {
                describe(SpanKind::Internal, "Batch", [KeyValue::new("rushcart.batch.size", size)])
            });
            let began_at = Instant::now();
            let outcome = span.inside().scope(catch_panic(self.batch.run(key, requests))).await;
            drop(span);
            match outcome {
                Ok(responses) => {
                    for (reply, response) in replies.into_iter().zip(responses) {
                        reply.send(Ok(response)).ok();
                    }
                }
                Err(error) => {
                    for reply in replies {
                        reply.send(Err(error.clone())).ok();
                    }
                    if error.is_unavailable() {
                        self.fail_those_queued_before(key, began_at, &error);
                    }
                }
            }
            if !is_full && !B::PAUSE.is_zero() {
                tokio::time::sleep(B::PAUSE).await;
            }
        }
    }

    fn fail_those_queued_before(&self, key: B::Key, time: Instant, error: &Error) {
        let mut queues = self.queues.lock();
        let Some(queue) = queues.get_mut(&key) else { return };
        while let Some(pending) = queue.waiting.pop_front_if(|pending| pending.queued_at <= time) {
            pending.reply.send(Err(error.clone())).ok();
        }
    }

    /// Takes the requests that have waited longest. If none waits, the calling `drain` must end.
    fn next_batch(&self, key: B::Key) -> Option<NextBatch<B>> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(&key)?;
        if queue.waiting.is_empty() {
            queue.drains -= 1;
            if queue.drains == 0 {
                queues.remove(&key);
            }
            return None;
        }
        let mut batch = Vec::new();
        let mut size = 0;
        while size < B::MAX_SIZE
            && let Some(pending) = queue.waiting.pop_front()
        {
            size += B::size_of(&pending.request);
            batch.push(pending);
        }
        Some(NextBatch { batch, is_full: size >= B::MAX_SIZE })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures_util::future::join_all;

    use super::*;
    use crate::common::error::Server;

    /// Divides twelve by each request, and so panics on a zero.
    struct Division;

    impl Batch for Division {
        type Key = ();
        type Request = u32;
        type Response = u32;
        const MAX_SIZE: usize = 2;

        async fn run(&self, (): (), divisors: Vec<u32>) -> Result<Vec<u32>> {
            Ok(divisors.iter().map(|divisor| 12 / divisor).collect())
        }
    }

    /// Counts its calls, none of which reaches its server.
    struct Outage(AtomicUsize);

    impl Batch for Outage {
        type Key = ();
        type Request = ();
        type Response = ();
        const MAX_SIZE: usize = 2;

        async fn run(&self, (): (), _: Vec<()>) -> Result<Vec<()>> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Err(Server::Postgres.unavailable("it is silent"))
        }
    }

    #[tokio::test]
    async fn a_long_queue_waits_for_one_timeout_and_not_for_one_after_another() {
        let batcher = Batcher::new(&Tasks::default(), Outage(AtomicUsize::new(0)));
        let answers = join_all((0..20).map(|_| batcher.submit((), ()))).await;
        assert!(answers.iter().all(|answer| answer.as_ref().is_err_and(Error::is_unavailable)));
        assert_eq!(batcher.batch.0.load(Ordering::Relaxed), 1);
    }

    #[tokio::test]
    async fn a_batch_that_panics_fails_its_own_requests_and_no_later_one() {
        let batcher = Batcher::new(&Tasks::default(), Division);
        let answers =
            tokio::join!(batcher.submit((), 0), batcher.submit((), 3), batcher.submit((), 4));
        assert!(matches!(answers, (Err(Error::Internal(_)), Err(Error::Internal(_)), Ok(3))));
    }
}
