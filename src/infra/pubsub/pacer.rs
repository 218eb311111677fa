//! Wakes a crowd of tasks a slice at a time.
//!
//! Tokio runs ready tasks in turn. If 17,000 watchers were woken at once, each step of a payment
//! would wait for all of them. So they are queued here instead. Each [`Pace`] has a worker, which
//! takes a turn at the [`Gate`], wakes a slice, and yields until that slice has run.
//!
//! A round wakes all who were queued when it began. After a round of pushes to an audience, the
//! worker rests for three times as long as the round took. So the pace follows what pushes really
//! cost, which depends on the audience, its documents and the machine.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use strum::VariantArray;
use tokio::{
    sync::Notify,
    task::yield_now,
    time::{Instant, sleep},
};

use super::waiters::Waiters;
use crate::{
    common::error::Result,
    infra::{
        gate::{Gate, Lane},
        stats::{Counter, Metric, Stats},
        tasks::Tasks,
    },
};

/// A worker that rests is busy for a quarter of the time.
const REST_IN_ROUNDS: u32 = 3;
/// A rest ends this long after its round began, at the latest. A change that has just missed one
/// round then reaches everybody within two seconds, if a round takes less than one.
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

/// Why a task is to be woken. Each pace has its own queue, so a crowd in one delays no other.
#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Pace {
    /// A person's own cart, ticket or orders have changed.
    Personal,
    /// A socket or a subscription wants to start.
    Arrivals,
    /// Something has changed that any number of people watch, and that is rendered once for all.
    Audience,
    /// Many values may have changed and must be read again, as when a waitlist has moved.
    Rereads,
}

impl Pace {
    fn lane(self) -> Lane {
        match self {
            Self::Personal => Lane::Orders,
            Self::Arrivals | Self::Audience | Self::Rereads => Lane::Pushes,
        }
    }

    /// How many tasks one turn wakes. A slice is at most a few milliseconds of work. Arrivals get
    /// large ones, because winners are among those who reconnect, and their time to pay is running.
    fn slice_size(self) -> usize {
        match self {
            Self::Personal => 8,
            Self::Rereads => 16,
            Self::Arrivals | Self::Audience => 48,
        }
    }

    /// Resting saves work only where one later wake-up can stand for several changes.
    fn rests(self) -> bool {
        matches!(self, Self::Audience | Self::Rereads)
    }
}

#[derive(Default)]
pub struct Pacer {
    /// There is one queue for each pace, in the order of their declaration.
    queues: [Queue; Pace::VARIANTS.len()],
}

#[derive(Default)]
struct Queue {
    next_round: Mutex<Waiters>,
    has_waiters: Notify,
}

/// Wakes those who are queued at one pace.
struct Worker {
    pacer: Arc<Pacer>,
    pace: Pace,
    gate: Arc<Gate>,
    slowed_rounds: Counter,
}

impl Pacer {
    pub fn start(gate: &Arc<Gate>, stats: &Stats, tasks: &Tasks) -> Arc<Self> {
        let pacer = Arc::<Self>::default();
        for &pace in Pace::VARIANTS {
            let slowed_rounds = stats.counter(Metric::SlowedRounds, pace);
            let worker = Worker { pacer: pacer.clone(), pace, gate: gate.clone(), slowed_rounds };
            tasks.supervise("pacer", &Arc::new(worker), Worker::run);
        }
        pacer
    }

    /// Waits until the next round at this pace reaches the caller.
    pub async fn wait(&self, pace: Pace) {
        let queue = &self.queues[pace as usize];
        let wake_up = queue.next_round.lock().add();
        queue.has_waiters.notify_one();
        wake_up.await.ok();
    }

    /// Wakes `waiters` in the next round at this pace.
    pub(super) fn wake(&self, pace: Pace, waiters: Waiters) {
        if !waiters.is_empty() {
            let queue = &self.queues[pace as usize];
            queue.next_round.lock().append(waiters);
            queue.has_waiters.notify_one();
        }
    }
}

impl Worker {
    async fn run(self: Arc<Self>) -> Result<()> {
        let queue = &self.pacer.queues[self.pace as usize];
        loop {
            queue.has_waiters.notified().await;
            let began = Instant::now();
            let round = queue.next_round.lock().take();
            let mut slices = 0;
            for slice in round.into_slices(self.pace.slice_size()) {
                self.gate.wait_for_turn(self.pace.lane()).await;
                slice.wake_all();
                yield_now().await;
                slices += 1;
            }
            // The time of a single slice says more about other work than about the audience.
            if self.pace.rests() && slices > 1 {
                sleep(rest_after(began.elapsed())).await;
                let was_slowed = !queue.next_round.lock().is_empty();
                self.slowed_rounds.add(was_slowed.into());
            }
        }
    }
}

fn rest_after(round: Duration) -> Duration {
    (round * REST_IN_ROUNDS).min(LONGEST_PERIOD.saturating_sub(round))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_take_a_quarter_of_the_time_unless_that_would_leave_watchers_behind() {
        let rests = [10, 250, 400, 3_000].map(|ms| rest_after(Duration::from_millis(ms)));
        assert_eq!(rests, [30, 750, 600, 0].map(Duration::from_millis));
    }
}
