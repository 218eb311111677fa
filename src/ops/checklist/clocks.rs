//! Compares the clocks of Postgres, Redis and this machine.
//!
//! They must agree, because a sale opens by Redis's clock and all else goes by Postgres's.

use chrono::{DateTime, TimeDelta, Utc};

use super::Findings;

const MAX_DIFFERENCE: TimeDelta = TimeDelta::seconds(1);

/// How far a clock is ahead of this machine's.
#[derive(Clone, Copy, Default)]
pub struct Offset {
    ahead: TimeDelta,
    /// The uncertainty of `ahead`: half the round trip during which the clock was read.
    margin: TimeDelta,
}

impl Offset {
    pub async fn measure<E>(
        read: impl Future<Output = Result<DateTime<Utc>, E>>,
    ) -> Result<Self, E> {
        let asked_at = Utc::now();
        let reading = read.await?;
        let margin = (Utc::now() - asked_at) / 2;
        Ok(Self { ahead: reading - (asked_at + margin), margin })
    }
}

/// The offset of each server's clock, which is `None` if that could not be read.
pub struct Offsets {
    pub postgres: Option<Offset>,
    pub redis: Option<Offset>,
}

pub fn check(Offsets { postgres, redis }: Offsets) -> Findings {
    let mut findings = Findings::default();
    let this_machine = Some(Offset::default());
    compare(&mut findings, "Postgres and this machine", [postgres, this_machine]);
    compare(&mut findings, "Redis and this machine", [redis, this_machine]);
    compare(&mut findings, "Postgres and Redis", [postgres, redis]);
    findings
}

fn compare(findings: &mut Findings, names: &str, clocks: [Option<Offset>; 2]) {
    let [Some(one), Some(other)] = clocks else {
        findings.unknown(names, "a clock could not be read.");
        return;
    };
    let difference = (one.ahead - other.ahead).abs();
    if difference - one.margin - other.margin <= MAX_DIFFERENCE {
        findings.ok(format!("{names} agree."));
    } else {
        let seconds = difference.as_seconds_f64();
        findings.fix(format!("{names} are {seconds:.1} s apart. Set both by NTP."));
    }
}
