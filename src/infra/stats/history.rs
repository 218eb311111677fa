//! Reads saved statistics, of all instances together, as series over time.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{Array, BigInt, Integer, Text};

use super::{
    HOT_KEY, Label, Metric, Stats,
    histogram::{self, BUCKETS, BucketTotals},
    range::{Range, SAVE_EVERY, floor},
};
use crate::{
    common::{clock, error::Result},
    infra::db::{prelude::*, statement},
};

/// The time allowed for a save to commit. A history ends at the last save that is at least this
/// old.
const SAVE_COMMIT_MARGIN: TimeDelta = TimeDelta::milliseconds(300);

/// The counts of some metrics over a range.
pub struct History {
    pub range: Range,
    /// When the first point begins.
    pub start: DateTime<Utc>,
    /// How much of the last point has passed, since it is still filling.
    last_point_seconds: f64,
    by_metric: HashMap<String, Vec<LabelledSeries>>,
}

struct LabelledSeries {
    label: String,
    series: Series,
}

/// All saved rows of one counter. The two arrays have an item for each row.
#[derive(QueryableByName)]
struct CounterRows {
    #[diesel(sql_type = Text)]
    metric: String,
    #[diesel(sql_type = Text)]
    label: String,
    #[diesel(sql_type = Array<Integer>)]
    seconds_after_start: Vec<i32>,
    #[diesel(sql_type = Array<BigInt>)]
    counts: Vec<i64>,
}

/// A cache key that is read often.
#[derive(QueryableByName)]
pub struct HotKey {
    #[diesel(sql_type = Text)]
    pub key: String,
    #[diesel(sql_type = BigInt)]
    pub reads: i64,
}

/// A count for each point of a chart, where a point covers one [`Range::step`].
#[derive(Clone)]
pub struct Series(Vec<f64>);

impl Series {
    pub fn total(&self) -> i64 {
        self.0.iter().sum::<f64>() as i64
    }

    /// Each point's share of the same point of `whole`.
    pub fn shares_of(&self, whole: &Self) -> Vec<Option<f64>> {
        let share = |(part, whole): (&f64, &f64)| (*whole > 0.0).then(|| part / whole);
        self.0.iter().zip(&whole.0).map(share).collect()
    }
}

impl Stats {
    pub async fn history(&self, range: Range, metrics: &[Metric]) -> Result<History> {
        let last_save = floor(clock::now() - SAVE_COMMIT_MARGIN, SAVE_EVERY);
        // A save's rows are dated by the middle of the time that it covers.
        let last_point = floor(last_save - SAVE_EVERY / 2, range.step);
        let start = last_point + range.step - range.length;
        let counters: Vec<CounterRows> = statement(
            "SELECT metric, label,
                 array_agg(date_part('epoch', at - $start)::integer) AS seconds_after_start,
                 array_agg(value) AS counts
             FROM stats WHERE metric = ANY ($metrics) AND at >= $start GROUP BY metric, label",
        )
        .bind("start", start)
        .bind_each("metrics", metrics.iter().map(ToString::to_string))
        .load(&mut self.db.conn().await?)
        .await?;

        let mut by_metric = HashMap::<_, Vec<_>>::new();
        for CounterRows { metric, label, seconds_after_start, counts } in counters {
            let mut points = vec![0.0; range.points()];
            for (seconds, count) in seconds_after_start.into_iter().zip(counts) {
                let point = (i64::from(seconds) / range.step.num_seconds()) as usize;
                points[point.min(range.points() - 1)] += count as f64;
            }
            let series = Series(points);
            by_metric.entry(metric).or_default().push(LabelledSeries { label, series });
        }
        let last_point_seconds = (last_save - last_point).as_seconds_f64();
        Ok(History { range, start, last_point_seconds, by_metric })
    }

    /// The keys that were read most in the last five minutes. Each save keeps only its hottest
    /// keys, so a count is a lower bound.
    pub async fn hot_keys(&self, limit: i64) -> Result<Vec<HotKey>> {
        Ok(statement(
            "SELECT label AS key, sum(value)::bigint AS reads FROM stats
             WHERE metric = $metric AND at >= $since
             GROUP BY label ORDER BY reads DESC, label LIMIT $limit",
        )
        .bind("metric", HOT_KEY)
        .bind("since", clock::now() - Range::FIVE_MINUTES.length)
        .bind("limit", limit)
        .load(&mut self.db.conn().await?)
        .await?)
    }
}

impl History {
    /// These metrics added up, over all their labels.
    pub fn sum(&self, metrics: &[Metric]) -> Series {
        self.sum_where(metrics, |_| true)
    }

    /// These metrics added up, over these labels.
    pub fn sum_of(&self, metrics: &[Metric], labels: &[impl Label]) -> Series {
        self.sum_where(metrics, |label| labels.iter().any(|wanted| (*wanted).into() == label))
    }

    /// One counter's total over the whole range.
    pub fn total(&self, metric: Metric, label: impl Label) -> i64 {
        self.sum_of(&[metric], &[label]).total()
    }

    fn sum_where(&self, metrics: &[Metric], is_wanted: impl Fn(&str) -> bool) -> Series {
        let mut sum = vec![0.0; self.range.points()];
        let all = metrics.iter().filter_map(|metric| self.by_metric.get(&metric.to_string()));
        for wanted in all.flatten().filter(|labelled| is_wanted(&labelled.label)) {
            for (sum, count) in sum.iter_mut().zip(&wanted.series.0) {
                *sum += count;
            }
        }
        Series(sum)
    }

    /// The rate at each point. Every point has one; the `Option` is the form that charts take.
    pub fn per_second(&self, series: &Series) -> Vec<Option<f64>> {
        let widths = std::iter::repeat_n(self.range.step.as_seconds_f64(), series.0.len() - 1);
        let widths = widths.chain([self.last_point_seconds]);
        series.0.iter().zip(widths).map(|(count, seconds)| Some(count / seconds)).collect()
    }

    /// The rate per second over the last two points, of which the last may have only just begun.
    pub fn latest_rate(&self, series: &Series) -> f64 {
        let seconds = self.range.step.as_seconds_f64() + self.last_point_seconds;
        series.0.iter().rev().take(2).sum::<f64>() / seconds
    }

    /// How many durations a histogram has recorded at each point.
    pub fn recorded(&self, histogram: Metric) -> Series {
        let labels = Vec::from_iter(BUCKETS.iter().map(|bucket| bucket.count_label));
        self.sum_of(&[histogram], &labels)
    }

    /// A percentile in seconds, over the whole range.
    pub fn percentile(&self, histogram: Metric, share: f64) -> Option<f64> {
        let totals = self.buckets(histogram).map(|bucket| BucketTotals {
            count: bucket.count.total() as f64,
            sum_micros: bucket.sum_micros.total() as f64,
        });
        histogram::percentile(&Vec::from_iter(totals), share)
    }

    /// A percentile in seconds, for each point.
    pub fn percentiles(&self, histogram: Metric, share: f64) -> Vec<Option<f64>> {
        let buckets = Vec::from_iter(self.buckets(histogram));
        let percentile_at = |point: usize| {
            let totals = buckets.iter().map(|bucket| BucketTotals {
                count: bucket.count.0[point],
                sum_micros: bucket.sum_micros.0[point],
            });
            histogram::percentile(&Vec::from_iter(totals), share)
        };
        (0..self.range.points()).map(percentile_at).collect()
    }

    fn buckets(&self, histogram: Metric) -> impl Iterator<Item = BucketTotals<Series>> {
        BUCKETS.iter().map(move |bucket| BucketTotals {
            count: self.sum_of(&[histogram], &[bucket.count_label]),
            sum_micros: self.sum_of(&[histogram], &[bucket.sum_label]),
        })
    }
}
