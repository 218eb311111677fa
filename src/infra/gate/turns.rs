//! Shares the processor among the lanes, by keeping the runtime's queue of ready tasks short.
//!
//! Tokio has no priorities. If ten thousand tasks are ready, then each of a payment's twenty steps
//! waits for all of them. So once the runtime falls behind, new work is parked here, where it costs
//! nothing. One task lets a little of each lane start, and then yields. It runs again only after
//! the tasks that were ready have run, so work starts exactly as fast as the processor gets through
//! it, and no rate has to be tuned.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use strum::VariantArray;
use tokio::{
    runtime::{Handle, RuntimeMetrics},
    sync::Notify,
    task::yield_now,
    time::{Instant, timeout_at},
};

use super::Lane;
use crate::common::error::Result;

/// A thread whose own queue is full moves 128 tasks to the queue that all threads share, which is
/// otherwise nearly empty. So this depth shows at once that there are very many ready tasks.
const DEEP_QUEUE: usize = 64;
/// A few slow tasks make no deep queue. They show in how late a timer of this period fires.
const PROBE_EVERY: Duration = Duration::from_millis(25);
const LATE_AFTER: Duration = Duration::from_millis(10);
/// A thread serves its own queue before the shared one, so the tasks in a deep queue run only once
/// new work stops coming. It stops in all rounds but one of this many, so that it cannot starve.
const CATCH_UP_ROUNDS: u64 = 8;

pub struct Turns {
    runtime: RuntimeMetrics,
    queues: [TurnQueue; Lane::VARIANTS.len()],
    is_late: AtomicBool,
    somebody_waits: Notify,
}

#[derive(Default)]
struct TurnQueue {
    waiting: Headcount,
    next_please: Notify,
}

impl Turns {
    pub fn new() -> Self {
        Self {
            runtime: Handle::current().metrics(),
            queues: Default::default(),
            is_late: AtomicBool::new(false),
            somebody_waits: Notify::new(),
        }
    }

    /// Whether work may start at once: the runtime keeps up, and nobody waits in this lane or in
    /// one that comes before it.
    pub fn is_free(&self, lane: Lane) -> bool {
        let mut ahead = self.queues.iter().take(lane as usize + 1);
        ahead.all(|queue| queue.waiting.get() == 0)
            && !self.is_late.load(Relaxed)
            && !self.has_deep_queue()
    }

    /// Waits for a turn, behind the others in the lane. Cancelling the wait loses nothing.
    pub async fn wait(&self, lane: Lane) {
        let queue = &self.queues[lane as usize];
        let _counted = queue.waiting.join();
        self.somebody_waits.notify_one();
        queue.next_please.notified().await;
    }

    /// Gives out turns while anybody waits, and otherwise watches whether the runtime keeps up.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        loop {
            let mut round = 0;
            while self.queues.iter().any(|queue| queue.waiting.get() > 0) {
                round += 1;
                self.give_out_turns(self.has_deep_queue() && round % CATCH_UP_ROUNDS != 0);
                yield_now().await;
            }
            let due = Instant::now() + PROBE_EVERY;
            timeout_at(due, self.somebody_waits.notified()).await.ok();
            self.is_late.store(due.elapsed() > LATE_AFTER, Relaxed);
        }
    }

    fn give_out_turns(&self, is_catching_up: bool) {
        for (lane, queue) in Lane::VARIANTS.iter().zip(&self.queues) {
            if is_catching_up && *lane != Lane::Orders {
                continue;
            }
            let share = lane.turns_per_round() * self.runtime.num_workers();
            for _ in 0..share.min(queue.waiting.get()) {
                queue.next_please.notify_one();
            }
        }
    }

    fn has_deep_queue(&self) -> bool {
        self.runtime.global_queue_depth() >= DEEP_QUEUE
    }
}

/// The number of tasks that are waiting somewhere.
#[derive(Default)]
pub struct Headcount(AtomicUsize);

/// Counts one task in a [`Headcount`] until it is dropped.
pub struct Counted<'a>(&'a Headcount);

impl Headcount {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub fn join(&self) -> Counted<'_> {
        self.0.fetch_add(1, Relaxed);
        Counted(self)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use tokio::task::JoinSet;

    use super::*;

    /// Parks a hundred tasks in each lane, the last lane's first, and returns the order in which
    /// they get their turns.
    async fn order_of_service() -> Vec<Lane> {
        let turns = Arc::new(Turns::new());
        let served = Arc::new(Mutex::new(Vec::new()));
        let mut waiters = JoinSet::new();
        for &lane in Lane::VARIANTS.iter().rev() {
            for _ in 0..100 {
                let turns = turns.clone();
                let served = served.clone();
                waiters.spawn(async move {
                    turns.wait(lane).await;
                    served.lock().push(lane);
                });
            }
        }
        while turns.queues.iter().any(|queue| queue.waiting.get() < 100) {
            yield_now().await;
        }
        tokio::spawn(turns.run());
        waiters.join_all().await;
        served.lock().clone()
    }

    #[tokio::test]
    async fn the_lanes_finish_in_their_order_whoever_came_first() {
        let served = order_of_service().await;
        let last_of = |lane: &Lane| served.iter().rposition(|served| served == lane);
        assert!(Lane::VARIANTS.iter().map(last_of).is_sorted());
    }

    #[tokio::test]
    async fn every_lane_gets_a_turn_in_the_first_round() {
        let round: usize = Lane::VARIANTS.iter().map(|lane| lane.turns_per_round()).sum();
        let served = order_of_service().await;
        assert!(Lane::VARIANTS.iter().all(|lane| served[..round].contains(lane)));
    }

    #[tokio::test]
    async fn work_does_not_pass_those_who_wait_in_its_own_lane_or_an_earlier_one() {
        let turns = Turns::new();
        let _waiter = turns.queues[Lane::Buys as usize].waiting.join();
        let are_free = Vec::from_iter(Lane::VARIANTS.iter().map(|lane| turns.is_free(*lane)));
        assert_eq!(are_free, [true, false, false, false]);
    }
}
