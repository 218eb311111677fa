//! The time ranges that the dashboard's charts can show, and the steps that divide them.

use chrono::{DateTime, DurationRound, TimeDelta, Utc};

/// Each instance saves its counts at every multiple of this time.
pub(super) const SAVE_EVERY: TimeDelta = TimeDelta::seconds(2);

/// A stretch of time up to now, divided into the points of a chart.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    /// The range as a URL or a button names it.
    pub name: &'static str,
    /// The range as a sentence names it, after "the last".
    pub words: &'static str,
    pub length: TimeDelta,
    /// The width of one point.
    pub step: TimeDelta,
}

impl Range {
    pub const FIVE_MINUTES: Self = Self {
        name: "5m",
        words: "5 minutes",
        length: TimeDelta::minutes(5),
        step: TimeDelta::seconds(4),
    };
    pub const QUARTER_HOUR: Self = Self {
        name: "15m",
        words: "15 minutes",
        length: TimeDelta::minutes(15),
        step: TimeDelta::seconds(12),
    };
    pub const DAY: Self = Self {
        name: "24h",
        words: "24 hours",
        length: TimeDelta::hours(24),
        step: TimeDelta::minutes(15),
    };
    pub const WEEK: Self =
        Self { name: "7d", words: "7 days", length: TimeDelta::days(7), step: TimeDelta::hours(2) };
    pub const ALL: [Self; 4] = [Self::FIVE_MINUTES, Self::QUARTER_HOUR, Self::DAY, Self::WEEK];

    pub fn points(self) -> usize {
        (self.length.num_seconds() / self.step.num_seconds()) as usize
    }
}

/// Rounds `time` down to a multiple of `step`.
pub(super) fn floor(time: DateTime<Utc>, step: TimeDelta) -> DateTime<Utc> {
    time.duration_trunc(step).unwrap_or(time)
}
