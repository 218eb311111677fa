//! Background tasks and workers, and the order in which they stop.
//!
//! Shutdown has two steps. First, work that someone waits for is finished. Then workers are dropped
//! wherever they are, which is safe because each of them must survive a crash anyway.

use std::{collections::HashSet, panic::AssertUnwindSafe, sync::Arc, thread, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use super::trace::Traces;
use crate::common::error::{Error, Result};

/// The backoff for retrying a server. Pauses double up to one second, and jitter makes each up to
/// twice as long, so a server's recovery is noticed within two seconds.
pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(LONGEST_PAUSE)
    .with_jitter()
    .without_max_times();
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A worker that has run for this long counts as recovered, so its backoff and its logged causes
/// are reset.
const RECOVERED_AFTER: Duration = Duration::from_secs(10);
/// Caps [`OutageCauses`], which would grow without limit if every error's text were different.
const MAX_CAUSES_REMEMBERED: usize = 16;

tokio::task_local! {
    static IS_WORKER: bool;
}

/// The pause before a socket or a subscription asks a server again. It is random, because a whole
/// crowd of them fails together.
pub fn pause_before_retry() -> Duration {
    LONGEST_PAUSE.mul_f64(rand::random_range(0.5..1.5))
}

/// Whether this task is a worker's, and not a request's.
pub fn is_worker() -> bool {
    IS_WORKER.try_get().unwrap_or(false)
}

/// Wraps `work`, which is about to be spawned, so that it keeps the current task's [`is_worker`]
/// flag, log span and traces.
pub fn inherit<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    IS_WORKER.scope(is_worker(), Traces::current().scope(work.in_current_span()))
}

/// Turns a panic in `work` into an error. Use it where a panic would leave other tasks waiting, or
/// would make a worker retry the same input for ever.
pub fn catch_panic<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    // An `async fn` would reserve room for `work` twice, and each subscription holds one of these.
    AssertUnwindSafe(work).catch_unwind().map(panic_to_error::<T>)
}

fn panic_to_error<T>(caught: thread::Result<Result<T>>) -> Result<T> {
    caught.unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let literal = panic.downcast_ref::<&str>().copied();
        let message = formatted.or(literal).unwrap_or_default();
        Err(Error::internal(format!("a task panicked: {message}")))
    })
}

#[derive(Clone, Default)]
pub struct Tasks {
    /// The work that shutdown waits for.
    tracker: TaskTracker,
    /// Cancelled when shutdown begins.
    stopping: CancellationToken,
    /// Cancelled at the last step of shutdown, which drops the workers.
    halted: CancellationToken,
}

impl Tasks {
    /// Runs short work to its end, also during shutdown.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(inherit(work));
    }

    /// Runs `work` to its end even if the caller is dropped, as a handler is when its client
    /// disconnects. A write must not stop between its commit and the steps that follow.
    pub async fn run_to_completion<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        Ok(self.tracker.spawn(inherit(work)).await?)
    }

    /// Keeps a worker running: after an error or a panic it starts again, with backoff.
    pub fn supervise<S, F>(
        &self,
        name: &'static str,
        state: &Arc<S>,
        run: impl Fn(Arc<S>) -> F + Send + 'static,
    ) where
        S: Send + Sync + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let state = state.clone();
        let halted = self.halted.clone();
        tokio::spawn(async move {
            let mut pauses = BACKOFF.build();
            let mut outage = OutageCauses::default();
            while !halted.is_cancelled() {
                let started = Instant::now();
                let attempt = halted.clone().run_until_cancelled_owned(run(state.clone()));
                let error = match tokio::spawn(IS_WORKER.scope(true, attempt)).await {
                    Ok(None | Some(Ok(()))) => return,
                    Ok(Some(Err(error))) => error,
                    Err(panic) => panic.into(),
                };
                if started.elapsed() > RECOVERED_AFTER {
                    pauses = BACKOFF.build();
                    outage = OutageCauses::default();
                }
                if !error.is_unavailable() {
                    tracing::error!(worker = name, %error, "worker failed");
                } else if outage.note(&error) {
                    tracing::warn!(worker = name, %error, "worker is waiting for a server");
                }
                sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
            }
        });
    }

    /// Supervises a worker that runs `step` again and again, with a pause after each.
    pub fn every<S, F>(
        &self,
        name: &'static str,
        pause: Duration,
        state: &Arc<S>,
        step: impl Fn(Arc<S>) -> F + Copy + Send + 'static,
    ) where
        S: Send + Sync + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.supervise(name, state, move |state| async move {
            loop {
                step(state.clone()).await?;
                sleep(pause).await;
            }
        });
    }

    /// Completes once shutdown has begun.
    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub fn begin_stopping(&self) {
        self.stopping.cancel();
    }

    /// Waits for all work given to [`Self::spawn`] and [`Self::run_to_completion`].
    pub async fn drain(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }

    pub fn halt_workers(&self) {
        self.halted.cancel();
    }
}

/// The errors that a worker has seen during one outage, so that each is logged once. Remembering
/// only the last is not enough, since a dead server may alternate between several errors.
#[derive(Default)]
struct OutageCauses(HashSet<String>);

impl OutageCauses {
    /// Returns whether this cause is new.
    fn note(&mut self, error: &Error) -> bool {
        if self.0.len() >= MAX_CAUSES_REMEMBERED {
            self.0.clear();
        }
        self.0.insert(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::Server;

    #[test]
    fn causes_that_take_turns_are_each_new_only_once() {
        let mut outage = OutageCauses::default();
        let are_new = ["refused", "reset", "refused", "reset"]
            .map(|cause| outage.note(&Server::RabbitMq.unavailable(cause)));
        assert_eq!(are_new, [true, true, false, false]);
    }

    #[test]
    fn pauses_never_run_out_and_never_exceed_two_seconds() {
        let short = BACKOFF.build().take(100).filter(|pause| *pause <= Duration::from_secs(2));
        assert_eq!(short.count(), 100);
    }

    #[tokio::test]
    async fn a_panic_is_an_error_that_keeps_its_message_and_is_no_outage() {
        let error = catch_panic::<()>(async { panic!("no such line") }).await.unwrap_err();
        assert_eq!(error.to_string(), "a task panicked: no such line");
        assert!(!error.is_unavailable());
    }
}
