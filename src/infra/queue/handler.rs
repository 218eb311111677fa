//! Calls a queue's handler, and decides which of its failures are worth another try.
//!
//! If a server is unavailable, the handler is retried until the server is back. Any other error, or
//! a panic, counts against the message, which gets only [`RETRIES`] retries.

use backon::Retryable;
use futures_util::future::BoxFuture;
use tokio::time::sleep;

use super::message::{Message, decode};
use crate::{
    common::error::{Error, Result},
    infra::tasks::{BACKOFF, catch_panic},
};

/// How many times a message is retried after it has failed alone, outside any batch.
const RETRIES: usize = 2;

pub struct Handler<M>(pub Box<dyn Fn(Vec<M>) -> BoxFuture<'static, Result<()>> + Send + Sync>);

impl<M: Message> Handler<M> {
    /// Handles messages in one call, and waits out any outage. An error does not say which message
    /// is at fault.
    pub async fn handle_together(&self, bodies: &[&[u8]]) -> Result<()> {
        let messages = bodies.iter().copied().map(decode).collect::<Result<Vec<M>>>()?;
        let attempt = || catch_panic(self.0(messages.clone()));
        attempt
            .retry(BACKOFF)
            .sleep(sleep)
            .when(Error::is_unavailable)
            .notify(|error, _| tracing::debug!(queue = M::QUEUE.name(), %error, "holding a batch"))
            .await
    }

    /// Handles one message by itself. An error means that it has failed every attempt.
    pub async fn handle_alone(&self, body: &[u8]) -> Result<()> {
        let bodies = [body];
        let attempt = || self.handle_together(&bodies);
        attempt.retry(BACKOFF.with_max_times(RETRIES)).sleep(sleep).await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    };

    use futures_util::FutureExt;

    use super::*;
    use crate::infra::queue::Queue;

    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Chore;

    impl Message for Chore {
        const QUEUE: Queue = Queue::Merges;
    }

    #[tokio::test]
    async fn a_message_that_panics_is_given_up_after_three_attempts() {
        let calls = Arc::new(AtomicU32::new(0));
        let counted = calls.clone();
        let handler = Handler::<Chore>(Box::new(move |_| {
            counted.fetch_add(1, Ordering::Relaxed);
            async { panic!("no such line") }.boxed()
        }));

        let error = handler.handle_alone(br#"{"version":1,"data":null}"#).await.unwrap_err();

        assert_eq!(error.to_string(), "a task panicked: no such line");
        assert_eq!(calls.load(Ordering::Relaxed), 3);
    }
}
