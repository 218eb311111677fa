//! Waiting for conditions. The deadline only ends a test that has failed, so it is generous.

use std::fmt::Debug;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

const DEADLINE: Duration = Duration::from_secs(90);

/// Waits until `check` is true. `what` completes "waited in vain for …".
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    eventually_some(what, async || check().await.then_some(())).await;
}

/// Waits until `find` gives a value, and returns it.
pub async fn eventually_some<T>(what: &str, mut find: impl AsyncFnMut() -> Option<T>) -> T {
    poll(async || find().await.ok_or_else(|| what.to_owned())).await
}

/// Waits until `read` gives `expected`. A failure shows the last value read.
pub async fn eventually_eq<T, U>(mut read: impl AsyncFnMut() -> T, expected: U)
where
    T: PartialEq<U> + Debug,
    U: Debug,
{
    poll(async || match read().await {
        value if value == expected => Ok(()),
        value => Err(format!("{expected:?}; the last value was {value:?}")),
    })
    .await;
}

/// Fails the test, rather than hang it, if `future` never completes.
pub async fn in_time<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = timeout(DEADLINE, future).await;
    outcome.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

/// Runs many requests concurrently, but few enough at once to fit the default limit on open files.
/// The answers keep the order of the requests.
pub async fn in_parallel<F: Future>(requests: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    stream::iter(requests).buffered(100).collect().await
}

async fn poll<T>(mut attempt: impl AsyncFnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + DEADLINE;
    let mut pause = Duration::from_millis(5);
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(what) => assert!(Instant::now() < deadline, "waited in vain for {what}"),
        }
        sleep(pause).await;
        // At this pace, a customer who polls stays within their limit of 1,200 requests a minute.
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}
