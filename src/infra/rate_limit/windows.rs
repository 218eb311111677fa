//! What one instance remembers of the rate limits' windows.
//!
//! A crowd opens windows at a great rate, four for each new buyer in a seckill, which makes a general
//! cache too slow. So these are plain maps in two generations: the older is dropped whole once the
//! newer is full, and whoever is still active has moved over by then.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

pub(super) const WINDOW: Duration = Duration::from_secs(60);
const GENERATION_SIZE: usize = 100_000;

/// One minute of one limit, for one address or person.
pub(super) struct Window {
    started: Instant,
    /// All instances' uses as Redis last told them, and those that are being reported.
    counted: u32,
    /// This instance's uses since its last report.
    unreported: u32,
}

pub(super) struct Allowance {
    /// How many uses a window may have.
    pub uses: u32,
    /// How many unreported uses cause a report.
    pub lease: u32,
}

/// What an instance must tell Redis, and what it believed at that moment.
pub(super) struct UsageReport {
    pub new_uses: u32,
    pub uses_by_own_count: u32,
    pub window_started: Instant,
}

impl Window {
    /// Counts `weight` uses. Returns a report if the lease is used up, or the allowance seems to be.
    pub fn count(&mut self, weight: u32, allowance: Allowance) -> Option<UsageReport> {
        self.unreported += weight;
        let uses = self.counted.saturating_add(self.unreported);
        if self.unreported < allowance.lease && uses <= allowance.uses {
            return None;
        }
        self.counted = uses;
        Some(UsageReport {
            new_uses: std::mem::take(&mut self.unreported),
            uses_by_own_count: uses,
            window_started: self.started,
        })
    }

    /// Takes over the count with which Redis answered `report`. If a later report is under way, that
    /// count is out of date already.
    pub fn correct(&mut self, report: &UsageReport, uses_by_redis: u32) {
        if self.counted == report.uses_by_own_count {
            self.counted = uses_by_redis;
        }
    }
}

/// The open windows, by a hash of the limit and of whose uses it counts.
#[derive(Default)]
pub(super) struct Windows {
    newer: HashMap<u64, Window>,
    older: HashMap<u64, Window>,
}

impl Windows {
    /// Finds the window for `key`, and opens a new one if there is none, or if the last has ended.
    pub fn get(&mut self, key: u64, now: Instant) -> &mut Window {
        if self.newer.len() >= GENERATION_SIZE {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        let new = || Window { started: now, counted: 0, unreported: 0 };
        let window =
            self.newer.entry(key).or_insert_with(|| self.older.remove(&key).unwrap_or_else(new));
        if now - window.started >= WINDOW {
            *window = new();
        }
        window
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_active_window_outlasts_any_crowd_but_not_its_minute() {
        let mut windows = Windows::default();
        let now = Instant::now();
        for stranger in 1..=3 * GENERATION_SIZE as u64 {
            windows.get(stranger, now);
            if stranger % 1_000 == 0 {
                windows.get(0, now).unreported += 1;
            }
        }
        assert!(windows.newer.len() + windows.older.len() <= 2 * GENERATION_SIZE);
        assert_eq!(windows.get(0, now).unreported, 300);
        assert_eq!(windows.get(0, now + WINDOW).unreported, 0);
    }
}
