//! The times that single steps took, for figures that are not about a top rate.

use std::fmt::{self, Display};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::interval;

/// The times are sorted, with the shortest first.
pub struct Timings(Vec<Duration>);

impl From<Vec<Duration>> for Timings {
    fn from(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }
}

impl Timings {
    pub fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    pub fn worst(&self) -> Duration {
        self.0[self.0.len() - 1]
    }

    pub fn p95(&self) -> Duration {
        self.0[self.0.len() * 95 / 100]
    }
}

impl Display for Timings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let count = self.0.len();
        let [p50, p99, worst] = [count / 2, count * 99 / 100, count - 1].map(|index| self.0[index]);
        write!(out, "p50 {p50:.1?}, p99 {p99:.1?}, worst {worst:.1?} of {count}")
    }
}

/// Starts a `step` once in each `period` until `work` is done. A step's time counts from when it
/// was due, and a slow one does not put off the next.
pub async fn meanwhile(work: impl Future, period: Duration, step: impl AsyncFn()) -> Timings {
    let mut clock = interval(period);
    let ticks = stream::poll_fn(|context| clock.poll_tick(context).map(Some)).take_until(work);
    let timed = ticks.map(async |due| {
        step().await;
        due.elapsed()
    });
    timed.buffer_unordered(usize::MAX).collect::<Vec<_>>().await.into()
}
