//! Durations, counted in buckets. Each bucket is a counter, so instances add up exactly.

use std::time::{Duration, Instant};

use super::{Counter, Metric, Stats};

/// The label of the counter that adds up all of a histogram's durations, in microseconds.
pub const SUM_MICROS: &str = "sum";

/// The durations that are longer than the previous bucket's, up to `max_seconds`.
pub struct Bucket {
    pub max_seconds: f64,
    /// The label of the counter of the bucket's durations.
    pub count_label: &'static str,
    /// The label of the counter that adds them up, in microseconds.
    pub(super) sum_label: &'static str,
}

macro_rules! buckets {
    ($($seconds:literal)*) => {
        /// The buckets of every histogram, in rising order.
        pub const BUCKETS: &[Bucket] = &[
            $(Bucket {
                max_seconds: $seconds,
                count_label: stringify!($seconds),
                sum_label: concat!("sum.", stringify!($seconds)),
            },)*
            Bucket { max_seconds: f64::INFINITY, count_label: "inf", sum_label: "sum.inf" },
        ];
    };
}

buckets![
    0.0001 0.00025 0.0005 0.001 0.0015 0.0025 0.004 0.006 0.01 0.015 0.025 0.04 0.06
    0.1 0.15 0.25 0.4 0.6 1.0 1.5 2.5 5.0 10.0 30.0 60.0 300.0
];

fn bucket_index(seconds: f64) -> usize {
    BUCKETS.partition_point(|bucket| bucket.max_seconds < seconds)
}

/// The number and the sum of the durations in one bucket. `T` is a live [`Counter`], a series over
/// time or a plain number.
#[derive(Clone, Copy, Default)]
pub(super) struct BucketTotals<T> {
    pub count: T,
    pub sum_micros: T,
}

pub struct Histogram {
    /// One for each of [`BUCKETS`].
    buckets: Vec<BucketTotals<Counter>>,
    sum_micros: Counter,
}

impl Stats {
    pub fn histogram(&self, metric: Metric) -> Histogram {
        let counters = |bucket: &Bucket| BucketTotals {
            count: self.counter(metric, bucket.count_label),
            sum_micros: self.counter(metric, bucket.sum_label),
        };
        Histogram {
            buckets: BUCKETS.iter().map(counters).collect(),
            sum_micros: self.counter(metric, SUM_MICROS),
        }
    }
}

impl Histogram {
    pub fn record(&self, duration: Duration) {
        let micros = duration.as_micros() as u64;
        if let Some(bucket) = self.buckets.get(bucket_index(duration.as_secs_f64())) {
            bucket.count.add(1);
            bucket.sum_micros.add(micros);
        }
        self.sum_micros.add(micros);
    }

    /// Starts a timer that records when it is dropped, so that a request whose client gave up
    /// waiting counts too.
    pub fn timer(&self) -> Timer<'_> {
        Timer { histogram: self, started: Instant::now() }
    }

    /// How many durations this instance has recorded.
    pub fn count(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.count.total()).sum()
    }
}

pub struct Timer<'a> {
    histogram: &'a Histogram,
    started: Instant,
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.histogram.record(self.started.elapsed());
    }
}

/// Estimates the seconds within which `share` of the durations lie, from the totals of each of
/// [`BUCKETS`].
///
/// Durations are taken to be spread evenly within their bucket. In the highest bucket that has any,
/// that estimate could exceed the longest of them, so there it is their mean.
pub(super) fn percentile(totals: &[BucketTotals<f64>], share: f64) -> Option<f64> {
    let highest = totals.iter().rposition(|bucket| bucket.count > 0.0)?;
    // How many durations lie between the start of the present bucket and the percentile.
    let mut rank = share * totals.iter().map(|bucket| bucket.count).sum::<f64>();
    let mut min_seconds = 0.0;
    for (index, (total, bucket)) in totals.iter().zip(BUCKETS).enumerate() {
        if index == highest {
            // The count and the sum are separate counters, and a save can fall between the two.
            let mean_seconds = total.sum_micros / 1e6 / total.count;
            return Some(mean_seconds.clamp(min_seconds, bucket.max_seconds));
        }
        if total.count > 0.0 && rank <= total.count {
            return Some(min_seconds + (bucket.max_seconds - min_seconds) * rank / total.count);
        }
        rank -= total.count;
        min_seconds = bucket.max_seconds;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percentile_of(durations: &[f64], share: f64) -> Option<f64> {
        let mut totals = vec![BucketTotals::<f64>::default(); BUCKETS.len()];
        for seconds in durations {
            let bucket = &mut totals[bucket_index(*seconds)];
            bucket.count += 1.0;
            bucket.sum_micros += seconds * 1e6;
        }
        percentile(&totals, share)
    }

    #[test]
    fn a_percentile_lies_in_the_bucket_that_holds_its_rank_and_never_above_the_longest() {
        let mostly_quick = [[0.0007; 98].as_slice(), &[70.0, 82.0]].concat();
        assert!((0.0005..0.001).contains(&percentile_of(&mostly_quick, 0.5).unwrap()));
        assert_eq!(percentile_of(&mostly_quick, 0.99), Some(76.0));
        assert_eq!(percentile_of(&[400.0], 0.5), Some(400.0));
        assert_eq!(percentile_of(&[], 0.5), None);
    }

    #[test]
    fn a_count_without_its_sum_still_gives_a_percentile_within_its_bucket() {
        let mut totals = vec![BucketTotals::<f64>::default(); BUCKETS.len()];
        totals[bucket_index(7.0)].count = 3.0;
        assert_eq!(percentile(&totals, 0.5), Some(5.0));
    }
}
