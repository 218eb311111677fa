//! Sends several statements in one round trip.

use std::{future::poll_fn, task::Poll};

use diesel::QueryResult;
use futures_util::{FutureExt, future::BoxFuture};

use super::{Conn, Statement, prelude::*};

/// Sends the statements in order, without waiting for one's answer before it sends the next.
///
/// A statement that fails on our side, as when a value cannot be encoded, keeps those after it from
/// being sent. Postgres knows nothing of that failure, and would carry out a `COMMIT` among them.
pub(super) async fn execute(conn: &Conn, statements: Vec<Statement>) -> QueryResult<()> {
    let mut conns = vec![conn; statements.len()];
    let sent = statements.into_iter().zip(&mut conns).map(|(one, conn)| one.execute(conn));
    in_order(Vec::from_iter(sent)).await
}

/// Polls the futures in order, and drops those after one that has failed.
///
/// It returns the error of the earliest that fails, which is the cause. The errors of later ones
/// may arrive first, and say only that the transaction has failed.
async fn in_order<T, E>(mut unfinished: Vec<BoxFuture<'_, Result<T, E>>>) -> Result<(), E> {
    let mut outcome = Ok(());
    poll_fn(|context| {
        let mut position = 0;
        while let Some(future) = unfinished.get_mut(position) {
            match future.poll_unpin(context) {
                Poll::Pending => position += 1,
                Poll::Ready(Ok(_)) => drop(unfinished.remove(position)),
                Poll::Ready(Err(error)) => {
                    outcome = Err(error);
                    unfinished.truncate(position);
                }
            }
        }
        if unfinished.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    outcome
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use tokio::task::yield_now;

    use super::*;

    #[tokio::test]
    async fn nothing_starts_behind_a_failure_and_the_earliest_error_is_returned() {
        let has_committed = AtomicBool::new(false);
        let refused_by_postgres = async {
            yield_now().await;
            Err("the cause")
        };
        let not_encoded = async { Err("a later fault") };
        let commit = async {
            has_committed.store(true, Ordering::Relaxed);
            Ok(())
        };
        let futures = vec![refused_by_postgres.boxed(), not_encoded.boxed(), commit.boxed()];

        assert_eq!(in_order(futures).await, Err("the cause"));
        assert!(!has_committed.load(Ordering::Relaxed));
    }
}
