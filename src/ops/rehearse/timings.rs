//! How the report sums up many measured times.

use std::{fmt, time::Duration};

use hdrhistogram::Histogram;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

impl Timings {
    /// Returns `None` if there are no times.
    pub fn of(times: impl IntoIterator<Item = Duration>) -> Option<Self> {
        let mut microseconds = Histogram::new(3).ok()?;
        for time in times {
            microseconds.record(time.as_micros() as u64).ok()?;
        }
        (!microseconds.is_empty()).then(|| Self::of_microseconds(&microseconds))
    }

    pub fn of_microseconds(histogram: &Histogram<u64>) -> Self {
        let quantile_ms = |quantile| histogram.value_at_quantile(quantile) as f64 / 1000.0;
        Self { p50_ms: quantile_ms(0.5), p99_ms: quantile_ms(0.99), max_ms: quantile_ms(1.0) }
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { p50_ms, p99_ms, max_ms } = self;
        write!(f, "{p50_ms:.0} ms at p50, {p99_ms:.0} ms at p99 and {max_ms:.0} ms at worst")
    }
}
