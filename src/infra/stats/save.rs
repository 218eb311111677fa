//! Writes statistics to Postgres, and keeps their table small.
//!
//! A row covers a few seconds at first. As rows age they are added into ever wider ones, so that
//! a week is about as quick to read as a quarter of an hour.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use chrono::TimeDelta;

use super::{
    CounterName, HOT_KEY, Progress, Stats,
    range::{Range, SAVE_EVERY, floor},
};
use crate::{
    common::{clock, error::Result, time},
    infra::{
        db::{prelude::*, statement},
        tasks::Tasks,
    },
};

const COMPACT_EVERY: Duration = Duration::from_secs(60);
const HOT_KEYS_SAVED: usize = 20;

/// What a save adds to one row. Increments sort by the row's name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Increment {
    metric: String,
    label: String,
    count: u64,
}

impl Increment {
    fn new(name: &CounterName, count: u64) -> Self {
        Self { metric: name.metric.to_string(), label: name.label.to_owned(), count }
    }
}

impl Stats {
    pub fn start(self: &Arc<Self>, tasks: &Tasks) {
        // Saves are aligned to the clock, so that each row gets the same number of them and a
        // steady rate draws a flat line.
        tasks.every("statistics", Duration::ZERO, self, |stats| async move {
            let now = clock::now();
            tokio::time::sleep(time::until(floor(now, SAVE_EVERY) + SAVE_EVERY, now)).await;
            stats.save().await
        });
        tasks.every("statistics compaction", COMPACT_EVERY, self, Self::compact);
    }

    /// Saves what was counted since the last save. If that fails, the next save makes up for it,
    /// except for the hot keys.
    pub async fn save(self: Arc<Self>) -> Result<()> {
        let mut progress = self.progress.lock().await;
        let Progress { saved_totals, unsaved_attempts } = &mut *progress;
        let totals = self.totals();
        self.sale_attempts.move_into(unsaved_attempts);

        let mut increments = self.take_hot_keys();
        for (name, total) in &totals {
            let growth = total - saved_totals.get(name).unwrap_or(&0);
            if growth > 0 {
                increments.push(Increment::new(name, growth));
            }
        }
        increments
            .extend(unsaved_attempts.iter().map(|(name, count)| Increment::new(name, *count)));
        self.add_to_rows(increments).await?;

        *saved_totals = totals;
        unsaved_attempts.clear();
        Ok(())
    }

    /// Gives the keys that were read most since the last call, and forgets all reads.
    fn take_hot_keys(&self) -> Vec<Increment> {
        let mut key_reads = HashMap::new();
        self.key_reads.move_into(&mut key_reads);
        let mut key_reads = Vec::from_iter(key_reads);
        key_reads.sort_unstable_by_key(|(_, reads)| Reverse(*reads));
        key_reads
            .into_iter()
            .take(HOT_KEYS_SAVED)
            .map(|(key, reads)| Increment { metric: HOT_KEY.to_owned(), label: key, count: reads })
            .collect()
    }

    async fn add_to_rows(&self, mut increments: Vec<Increment>) -> Result<()> {
        if increments.is_empty() {
            return Ok(());
        }
        // All instances lock rows in the order of their names, so that two never deadlock.
        increments.sort_unstable();
        // The counts are dated by the middle of the time since the last save.
        let at = floor(clock::now() - SAVE_EVERY / 2, Range::FIVE_MINUTES.step);
        statement(
            "INSERT INTO stats (at, metric, label, value)
             SELECT $at, * FROM unnest($metrics::text[], $labels::text[], $counts::bigint[])
             ON CONFLICT (metric, at, label) DO UPDATE SET value = stats.value + excluded.value",
        )
        .bind("at", at)
        .bind_each("metrics", increments.iter().map(|increment| increment.metric.clone()))
        .bind_each("labels", increments.iter().map(|increment| increment.label.clone()))
        .bind_each("counts", increments.iter().map(|increment| increment.count as i64))
        .execute(&mut self.db.conn().await?)
        .await?;
        Ok(())
    }

    async fn compact(self: Arc<Self>) -> Result<()> {
        self.widen_rows_older_than(Range::QUARTER_HOUR, Range::DAY.step).await?;
        self.widen_rows_older_than(Range::DAY, Range::WEEK.step).await
    }

    /// Merges the rows that are older than `range` into one row for each `new_step`, and deletes
    /// hot-key rows of that age. If another instance holds the advisory lock, the CTE `given` is
    /// empty and the statement does nothing.
    async fn widen_rows_older_than(&self, range: Range, new_step: TimeDelta) -> Result<()> {
        statement(
            "WITH given AS (
                 SELECT $before::timestamptz AS before, make_interval(secs => $step_seconds) AS step,
                     $hot_key AS hot_key
                 WHERE pg_try_advisory_xact_lock(hashtext('rushcart statistics'))
             ), old AS (
                 DELETE FROM stats USING given
                 WHERE at < before AND (at <> date_bin(step, at, 'epoch') OR metric = hot_key)
                 RETURNING metric, label, date_bin(step, at, 'epoch') AS at, value
             )
             INSERT INTO stats (metric, label, at, value)
             SELECT metric, label, at, sum(value) FROM old, given WHERE metric <> hot_key
             GROUP BY metric, label, at
             ON CONFLICT (metric, at, label) DO UPDATE SET value = stats.value + excluded.value",
        )
        .bind("before", clock::now() - range.length - range.step)
        .bind("step_seconds", new_step.as_seconds_f64())
        .bind("hot_key", HOT_KEY)
        .execute(&mut self.db.conn().await?)
        .await?;
        Ok(())
    }
}
