//! Reads saved statistics, of all instances together, as series over time.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{Array, BigInt, Integer, Text};

use super::{
    BOUNDS, HOT_KEY, Label, Metric, Stats, histogram,
    save::{SAVE_EVERY, floor},
};
use crate::{
    common::{clock, error::Result},
    infra::db::{prelude::*, statement},
};

/// A second counts as complete only after this long, which gives its save time to commit.
const SAVE_TAKES: TimeDelta = TimeDelta::milliseconds(300);

/// A stretch of time up to now, and the width of its points.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub name: &'static str,
    pub words: &'static str,
    pub length: TimeDelta,
    pub step: TimeDelta,
}

impl Range {
    pub const FIVE_MINUTES: Self = Self::new("5m", "5 minutes", 5, 4);
    pub const QUARTER_HOUR: Self = Self::new("15m", "15 minutes", 15, 12);
    pub const DAY: Self = Self::new("24h", "24 hours", 24 * 60, 15 * 60);
    pub const WEEK: Self = Self::new("7d", "7 days", 7 * 24 * 60, 2 * 60 * 60);
    pub const ALL: [Self; 4] = [Self::FIVE_MINUTES, Self::QUARTER_HOUR, Self::DAY, Self::WEEK];

    const fn new(name: &'static str, words: &'static str, minutes: i64, step_s: i64) -> Self {
        Self { name, words, length: TimeDelta::minutes(minutes), step: TimeDelta::seconds(step_s) }
    }

    pub fn points(self) -> usize {
        (self.length.num_seconds() / self.step.num_seconds()) as usize
    }
}

pub struct History {
    pub range: Range,
    /// When the first point begins.
    pub start: DateTime<Utc>,
    /// How much of the last point has passed, since it is still filling.
    last_point_seconds: f64,
    by_metric: HashMap<String, Vec<(String, Series)>>,
}

/// A count for each point of a range.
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
        let end = floor(clock::now() - SAVE_TAKES, SAVE_EVERY);
        let last_point = floor(end - SAVE_EVERY / 2, range.step);
        let start = last_point + range.step - range.length;
        let rows: Vec<(String, String, Vec<i32>, Vec<i64>)> = statement(
            "SELECT metric, label, array_agg(date_part('epoch', at - ?)::integer), array_agg(value)
             FROM stats WHERE metric = ANY (?) AND at >= ? GROUP BY metric, label",
        )
        .bind_next(start)
        .bind_next_each(metrics.iter().map(ToString::to_string))
        .bind_next(start)
        .returns::<(Text, Text, Array<Integer>, Array<BigInt>)>()
        .load(&mut self.db.conn().await?)
        .await?;

        let mut by_metric = HashMap::<_, Vec<_>>::new();
        for (metric, label, seconds, counts) in rows {
            let mut points = vec![0.0; range.points()];
            for (second, count) in seconds.into_iter().zip(counts) {
                let point = (i64::from(second) / range.step.num_seconds()) as usize;
                points[point.min(range.points() - 1)] += count as f64;
            }
            by_metric.entry(metric).or_default().push((label, Series(points)));
        }
        let last_point_seconds = (end - last_point).as_seconds_f64();
        Ok(History { range, start, last_point_seconds, by_metric })
    }

    /// The keys that were read most in the last five minutes. Each save keeps only its hottest
    /// keys, so a count is a lower bound.
    pub async fn hottest_keys(&self, limit: i64) -> Result<Vec<(String, i64)>> {
        Ok(statement(
            "SELECT label, sum(value)::bigint FROM stats WHERE metric = ? AND at >= ?
             GROUP BY label ORDER BY 2 DESC, label LIMIT ?",
        )
        .bind_next(HOT_KEY)
        .bind_next(clock::now() - Range::FIVE_MINUTES.length)
        .bind_next(limit)
        .returns::<(Text, BigInt)>()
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

    pub fn total(&self, metric: Metric, label: impl Label) -> i64 {
        self.sum_of(&[metric], &[label]).total()
    }

    fn sum_where(&self, metrics: &[Metric], is_wanted: impl Fn(&str) -> bool) -> Series {
        let mut sum = vec![0.0; self.range.points()];
        let all = metrics.iter().filter_map(|metric| self.by_metric.get(&metric.to_string()));
        for (_, series) in all.flatten().filter(|(label, _)| is_wanted(label)) {
            sum.iter_mut().zip(&series.0).for_each(|(sum, count)| *sum += count);
        }
        Series(sum)
    }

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

    /// How many durations a histogram was given.
    pub fn recorded(&self, histogram: Metric) -> Series {
        self.sum_of(&[histogram], &BOUNDS.iter().map(|(label, _)| *label).collect::<Vec<_>>())
    }

    /// A percentile in seconds, over the whole range.
    pub fn percentile(&self, histogram: Metric, share: f64) -> Option<f64> {
        let totals =
            |(counts, sums): (Series, Series)| (counts.total() as f64, sums.total() as f64);
        histogram::percentile(&Vec::from_iter(self.buckets(histogram).map(totals)), share)
    }

    /// A percentile in seconds, for each point.
    pub fn percentiles(&self, histogram: Metric, share: f64) -> Vec<Option<f64>> {
        let buckets: Vec<_> = self.buckets(histogram).collect();
        let at = |point: usize| {
            Vec::from_iter(buckets.iter().map(|(counts, sums)| (counts.0[point], sums.0[point])))
        };
        (0..self.range.points()).map(|point| histogram::percentile(&at(point), share)).collect()
    }

    /// The counts and the sums of each bucket.
    fn buckets(&self, histogram: Metric) -> impl Iterator<Item = (Series, Series)> {
        BOUNDS.iter().zip(histogram::BUCKET_SUMS).map(move |((label, _), sum)| {
            (self.sum_of(&[histogram], &[*label]), self.sum_of(&[histogram], &[*sum]))
        })
    }
}
