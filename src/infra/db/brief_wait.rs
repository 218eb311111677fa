//! Chooses how long a batch waits for a locked row before it goes on without it.
//!
//! The wait must outlast another batch's hold on the row. Otherwise, in a rush on one product,
//! payments would give up on it again and again while checkouts kept it. It should be no longer
//! than that, because the whole batch waits, also when an import will hold the row for seconds.
//! Batches take longer the busier the shop is, so the wait follows how long they have lately taken.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SHORTEST: Duration = Duration::from_millis(50);
const LONGEST: Duration = Duration::from_millis(300);
/// A slow batch is remembered for this long.
const MEMORY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct BriefWait {
    slowest: Mutex<Option<FinishedBatch>>,
}

#[derive(Clone, Copy)]
struct FinishedBatch {
    took: Duration,
    ended_at: Instant,
}

impl BriefWait {
    /// It is twice the slowest recent batch, since another may be waiting for the row already.
    pub fn at(&self, now: Instant) -> Duration {
        let recent = self.slowest.lock().filter(|batch| now - batch.ended_at < MEMORY);
        recent.map_or(SHORTEST, |batch| (2 * batch.took).clamp(SHORTEST, LONGEST))
    }

    pub fn note_batch(&self, began_at: Instant, ended_at: Instant) {
        let took = ended_at - began_at;
        let mut slowest = self.slowest.lock();
        if slowest.is_none_or(|known| took >= known.took || ended_at - known.ended_at >= MEMORY) {
            *slowest = Some(FinishedBatch { took, ended_at });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_outlasts_recent_batches_within_its_bounds() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let wait = BriefWait::default();
        assert_eq!(wait.at(start), SHORTEST);

        wait.note_batch(at(0), at(80));
        wait.note_batch(at(100), at(101));
        assert_eq!(wait.at(at(200)), Duration::from_millis(160));
        assert_eq!(wait.at(at(3_000)), SHORTEST);

        wait.note_batch(at(3_000), at(9_000));
        assert_eq!(wait.at(at(9_000)), LONGEST);
    }
}
