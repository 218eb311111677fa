//! Batches concurrent requests, so that they share one call to a server.
//!
//! Each key has at most one batch running. If none is running, a request starts at once. Requests
//! that arrive while a batch runs make up the next batch.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    hash::Hash,
    sync::Arc,
    time::Duration,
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
    /// The most requests that one call takes.
    const MAX_SIZE: usize;
    /// The wait after a batch that was not full. It caps the calls a second, at a cost in latency.
    const PAUSE: Duration = Duration::ZERO;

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
    traces: Traces,
    /// This span ends when the request's batch begins.
    _wait: Span,
}

pub struct Batcher<B: Batch> {
    batch: B,
    tasks: Tasks,
    /// The waiting requests. A key has an entry for as long as its `drain` task runs.
    queues: Mutex<HashMap<B::Key, VecDeque<Pending<B>>>>,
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
            traces: Traces::current(),
            _wait: Span::named("Wait for a batch"),
        };
        match self.queues.lock().entry(key) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(pending),
            Entry::Vacant(queue) => {
                queue.insert(VecDeque::from([pending]));
                self.tasks.spawn(self.clone().drain(key));
            }
        }
        response.await.map_err(|_| Error::internal("a batch left a request unanswered"))?
    }

    /// Runs one batch after another, until no request with this key waits.
    async fn drain(self: Arc<Self>, key: B::Key) {
        while let Some(batch) = self.next_batch(key) {
            let is_full = batch.len() == B::MAX_SIZE;
            let traces = Traces::merged(batch.iter().map(|pending| &pending.traces));
            let size = batch.len() as i64;
            let (requests, replies): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|pending| (pending.request, pending.reply)).unzip();
            let span = Span::start_in(&traces, || {
                describe(SpanKind::Internal, "Batch", [KeyValue::new("rushcart.batch.size", size)])
            });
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
                }
            }
            if !is_full && !B::PAUSE.is_zero() {
                tokio::time::sleep(B::PAUSE).await;
            }
        }
    }

    /// Takes the requests that have waited longest. If none waits, it removes the key's entry.
    fn next_batch(&self, key: B::Key) -> Option<Vec<Pending<B>>> {
        let mut queues = self.queues.lock();
        let mut queue = queues.remove(&key).filter(|queue| !queue.is_empty())?;
        let batch = queue.drain(..queue.len().min(B::MAX_SIZE)).collect();
        queues.insert(key, queue);
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[tokio::test]
    async fn a_batch_that_panics_fails_its_own_requests_and_no_later_one() {
        let batcher = Batcher::new(&Tasks::default(), Division);
        let answers =
            tokio::join!(batcher.submit((), 0), batcher.submit((), 3), batcher.submit((), 4));
        assert!(matches!(answers, (Err(Error::Internal(_)), Err(Error::Internal(_)), Ok(3))));
    }
}
