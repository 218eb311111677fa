//! What one instance remembers of the rate limits' windows.
//!
//! Each new buyer in a seckill opens four windows, and a general-purpose cache is too slow at that
//! rate. So windows are kept in two plain maps, `newer` and `older`, and move to `newer` whenever
//! they are used. Once `newer` is full, `older` is dropped and `newer` takes its place. That evicts
//! only the windows that have been idle for a whole generation.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::infra::sharded::SHARDS;

pub(super) const WINDOW: Duration = Duration::from_secs(60);
const GENERATION_SIZE: usize = 100_000 / SHARDS;

/// One minute of one limit, for one address or person.
pub(super) struct Window {
    started: Instant,
    /// The uses by all instances according to Redis's last reply, plus those that this instance is
    /// reporting now.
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

/// The uses that this instance must add in Redis, with its own estimate of the window's total.
pub(super) struct UsageReport {
    pub new_uses: u32,
    pub uses_by_own_count: u32,
    pub window_started: Instant,
}

impl Window {
    /// Counts `weight` uses. Returns a report if the lease is used up, or the allowance seems to
    /// be.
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

    /// Takes back uses that have been counted and reported.
    pub fn give_back(&mut self, weight: u32) {
        self.counted = self.counted.saturating_sub(weight);
    }

    /// Replaces the local estimate with the total that Redis returned for `report`. If a later
    /// report has started meanwhile, that total is already out of date and is ignored.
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
            if stranger % (GENERATION_SIZE as u64 / 100) == 0 {
                windows.get(0, now).unreported += 1;
            }
        }
        assert!(windows.newer.len() + windows.older.len() <= 2 * GENERATION_SIZE);
        assert_eq!(windows.get(0, now).unreported, 300);
        assert_eq!(windows.get(0, now + WINDOW).unreported, 0);
    }
}
