//! Decides which work starts when there is more than the instance can do, so that a crowd cannot
//! keep those who hold an order from paying it.
//!
//! A request needs a turn on the processor (`turns`), and then room in its [`Lane`]. One that has
//! waited too long for them is refused, before anything was done or counted for it. Because a
//! refusal comes only after that wait, a client that comes straight back costs little. Work that
//! has started is never stopped.
//!
//! Health checks, payment webhooks, the dashboard and the workers do not pass the gate at all.

mod lane;
mod turns;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use strum::VariantArray;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

pub use self::lane::Lane;
use self::turns::{Headcount, Turns};
use super::{
    stats::{Counter, Metric, Stats},
    tasks::Tasks,
    trace::Span,
};
use crate::common::error::{Error, Result};

/// How long a request waits at the gate, as a share of the server timeout. By default that is about
/// a second. It is random, since a crowd that came at once would otherwise be refused at once, and
/// would go on coming back in waves that fill the runtime's queue.
const PATIENCE_IN_TIMEOUTS: Range<f64> = 0.5..0.85;
/// A request is refused at once if this many wait in its lane. Only sockets can bring so many.
const MAX_WAITING: usize = 20_000;
/// A shorter wait than this does not count as having been slowed.
const NOTICEABLE_WAIT: Duration = Duration::from_millis(50);
/// The longest backlog that a refused caller is told to wait out. It is only an estimate.
const LONGEST_BACKLOG: Duration = Duration::from_secs(30);

pub struct Gate {
    turns: Arc<Turns>,
    lanes: Vec<LaneState>,
    room_per_lane: u32,
    timeout: Duration,
    waits_for_room: Counter,
    waits_for_processor: Counter,
}

struct LaneState {
    /// Each request holds a permit while it runs.
    room: Arc<Semaphore>,
    waiting: Headcount,
    /// How many requests have started after a wait. It tells how fast the backlog moves.
    started_after_waiting: AtomicU64,
    slowed: Counter,
    shed: Counter,
}

/// What work that was slowed or refused had mostly been waiting for.
#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Bottleneck {
    Processor,
    /// As many requests of its lane were running as are allowed.
    MaxRequests,
}

/// A request's room in its lane, which is given back when this is dropped.
pub struct Admission {
    _room: OwnedSemaphorePermit,
}

/// The requests in one lane of this instance.
#[derive(Debug)]
pub struct LaneLoad {
    pub lane: Lane,
    pub running: usize,
    pub waiting: usize,
}

impl Gate {
    pub fn start(room_per_lane: u32, timeout: Duration, stats: &Stats, tasks: &Tasks) -> Self {
        let turns = Arc::new(Turns::new());
        tasks.supervise("turns", &turns, Turns::run);
        let lane_state = |&lane: &Lane| LaneState {
            room: Arc::new(Semaphore::new(room_per_lane as usize)),
            waiting: Headcount::default(),
            started_after_waiting: AtomicU64::new(0),
            slowed: stats.counter(Metric::Slowed, lane),
            shed: stats.counter(Metric::Shed, lane),
        };
        Self {
            turns,
            lanes: Lane::VARIANTS.iter().map(lane_state).collect(),
            room_per_lane,
            timeout,
            waits_for_room: stats.counter(Metric::Bottleneck, Bottleneck::MaxRequests),
            waits_for_processor: stats.counter(Metric::Bottleneck, Bottleneck::Processor),
        }
    }

    /// Admits a request, or fails with [`Error::Overloaded`] once it has waited too long.
    pub async fn enter(&self, lane: Lane) -> Result<Admission> {
        let state = &self.lanes[lane as usize];
        if self.turns.is_free(lane)
            && let Ok(room) = state.room.clone().try_acquire_owned()
        {
            return Ok(Admission { _room: room });
        }
        // The future is boxed, since most requests do not wait.
        Box::pin(self.enter_after_waiting(lane, state)).await
    }

    async fn enter_after_waiting(&self, lane: Lane, state: &LaneState) -> Result<Admission> {
        let patience = self.timeout.mul_f64(rand::random_range(PATIENCE_IN_TIMEOUTS));
        let started_before = state.started_after_waiting.load(Relaxed);
        if state.waiting.get() >= MAX_WAITING {
            return Err(self.refuse(state, started_before, patience));
        }
        let _counted = state.waiting.join();
        let _span = Span::named("Wait for a turn");
        let arrived_at = Instant::now();
        let mut waited_for_turn = patience;
        let turn_and_room = async {
            if !self.turns.is_free(lane) {
                self.turns.wait(lane).await;
            }
            waited_for_turn = arrived_at.elapsed();
            state.room.clone().acquire_owned().await
        };
        let room = timeout_at(arrived_at + patience, turn_and_room).await;

        let waited = arrived_at.elapsed();
        let was_slowed = waited >= NOTICEABLE_WAIT;
        let was_mostly_for_turn = waited_for_turn >= waited / 2;
        let cause =
            if was_mostly_for_turn { &self.waits_for_processor } else { &self.waits_for_room };
        cause.add(was_slowed.into());
        let Ok(Ok(room)) = room else { return Err(self.refuse(state, started_before, waited)) };
        state.started_after_waiting.fetch_add(1, Relaxed);
        state.slowed.add(was_slowed.into());
        Ok(Admission { _room: room })
    }

    /// Waits until about one request's worth of processor time may be spent on work of this lane.
    /// It is for work that is never refused, and needs no room.
    pub async fn wait_for_turn(&self, lane: Lane) {
        if self.turns.is_free(lane) {
            return;
        }
        let arrived_at = Instant::now();
        // The future is boxed, so that a socket does not hold its memory between waits.
        Box::pin(self.turns.wait(lane)).await;
        if arrived_at.elapsed() >= NOTICEABLE_WAIT {
            self.lanes[lane as usize].slowed.add(1);
            self.waits_for_processor.add(1);
        }
    }

    pub fn loads(&self) -> Vec<LaneLoad> {
        let load = |(&lane, state): (&Lane, &LaneState)| LaneLoad {
            lane,
            running: self.room_per_lane as usize - state.room.available_permits(),
            waiting: state.waiting.get(),
        };
        Lane::VARIANTS.iter().zip(&self.lanes).map(load).collect()
    }

    /// Counts a refusal, and estimates the backlog from how far the lane has moved while the
    /// request `waited`. A lane that stands still is taken to clear its room in that time.
    fn refuse(&self, state: &LaneState, started_before: u64, waited: Duration) -> Error {
        state.shed.add(1);
        let moved = state.started_after_waiting.load(Relaxed) - started_before;
        let waits_to_clear =
            state.waiting.get() as f64 / moved.max(self.room_per_lane.into()) as f64;
        Error::Overloaded { retry_after: retry_after(waited.mul_f64(waits_to_clear)) }
    }
}

/// How long a refused caller should stay away, in whole seconds. It is between half and one and a
/// half times the backlog, so that those who were refused together do not come back together.
pub fn retry_after(time_to_clear_the_backlog: Duration) -> Duration {
    let backlog = time_to_clear_the_backlog.clamp(Duration::from_secs(1), LONGEST_BACKLOG);
    let seconds = backlog.as_secs_f64() * rand::random_range(0.5..1.5);
    Duration::from_secs(seconds.ceil() as u64)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_advice_to_a_refused_caller_follows_the_backlog_and_is_spread_out() {
        let advice = |backlog_seconds| {
            let seconds = |_| retry_after(Duration::from_secs(backlog_seconds)).as_secs();
            BTreeSet::from_iter((0..5_000).map(seconds))
        };
        assert_eq!(advice(0), BTreeSet::from([1, 2]));
        assert_eq!(advice(10), BTreeSet::from_iter(6..=15));
        assert_eq!(advice(3_600), BTreeSet::from_iter(16..=45));
    }
}
