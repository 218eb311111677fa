//! A timeout for a server's answer that does not blame the server for this instance's own delays.
//!
//! While the process is starved or suspended, an answer can lie unread in its socket. When it runs
//! again, an ordinary timeout has expired, and wins the race against the task that reads the
//! socket. A healthy server would then be taken for dead, just when the instance is busiest.

use std::{pin::pin, time::Duration};

use tokio::time::error::Elapsed;

const SLICES: u32 = 5;

/// Works like [`tokio::time::timeout`], but waits in slices, each of which begins only once this
/// task has run again. However long a stall lasts, it uses up only one slice.
pub async fn timeout<T>(limit: Duration, answer: impl Future<Output = T>) -> Result<T, Elapsed> {
    let mut answer = pin!(answer);
    for _ in 1..SLICES {
        if let Ok(answer) = tokio::time::timeout(limit / SLICES, &mut answer).await {
            return Ok(answer);
        }
    }
    tokio::time::timeout(limit / SLICES, answer).await
}
