//! The shop's time, which is Postgres's.
//!
//! Instances compare each other's timestamps, count down to deadlines and keep sales hidden until
//! their time. So each instance measures how far its clock is from Postgres's, and corrects for
//! that.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};

/// The correction may be off by this much before it is changed, so that the time does not jitter.
const TOLERANCE: TimeDelta = TimeDelta::milliseconds(50);

/// What to add to this machine's time.
static CORRECTION_MS: AtomicI64 = AtomicI64::new(0);

pub fn now() -> DateTime<Utc> {
    Utc::now() + correction()
}

/// How far Postgres's clock is ahead of this machine's, or zero if they agree.
pub fn correction() -> TimeDelta {
    TimeDelta::milliseconds(CORRECTION_MS.load(Ordering::Relaxed))
}

/// Updates the correction. `reading` is Postgres's time at some instant of a `round_trip` that has
/// just ended.
pub fn follow(reading: DateTime<Utc>, round_trip: Duration) {
    let Ok(round_trip) = TimeDelta::from_std(round_trip) else { return };
    let least_lead = reading - Utc::now();
    let correction_ms = next_correction(correction(), least_lead, round_trip).num_milliseconds();
    if CORRECTION_MS.swap(correction_ms, Ordering::Relaxed) != correction_ms {
        tracing::warn!(correction_ms, "following Postgres's clock, and not this machine's");
    }
}

/// A reading shows that Postgres is ahead by at least `least_lead`, and by at most `round_trip`
/// more. The `present` correction is kept if it is within `TOLERANCE` of that range. A slow round
/// trip gives a wide range, and so never replaces a good correction with a worse one.
fn next_correction(present: TimeDelta, least_lead: TimeDelta, round_trip: TimeDelta) -> TimeDelta {
    let most_lead = least_lead + round_trip;
    let clocks_agree =
        round_trip < TOLERANCE && (least_lead..=most_lead).contains(&TimeDelta::zero());
    if clocks_agree {
        TimeDelta::zero()
    } else if (least_lead - TOLERANCE..=most_lead + TOLERANCE).contains(&present) {
        present
    } else {
        least_lead + round_trip / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_correction_changes_only_when_a_reading_rules_it_out() {
        let ms = TimeDelta::milliseconds;
        for (present, least_lead, round_trip, expected) in [
            (0, -1, 2, 0),
            (0, 30, 2, 0),
            (0, -5_000, 6_000, 0),
            (0, 59_999, 2, 60_000),
            (0, -60_001, 2, -60_000),
            (60_000, 60_020, 2, 60_000),
            (60_000, -100, 70_000, 60_000),
            (60_000, -1, 2, 0),
            (40, -1, 2, 0),
        ] {
            assert_eq!(next_correction(ms(present), ms(least_lead), ms(round_trip)), ms(expected));
        }
    }
}
