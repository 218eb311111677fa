//! Writes statistics to Postgres, and keeps their table small.
//!
//! A row covers a few seconds at first. As rows age they are added into ever wider ones, so that
//! a week is about as quick to read as a quarter of an hour.

use std::{cmp::Reverse, mem, sync::Arc, time::Duration};

use chrono::{DateTime, DurationRound, TimeDelta, Utc};

use super::{HOT_KEY, Range, Stats};
use crate::{
    common::{clock, error::Result, time},
    infra::{
        db::{prelude::*, statement},
        tasks::Tasks,
    },
};

pub(super) const SAVE_EVERY: TimeDelta = TimeDelta::seconds(2);
const COMPACT_EVERY: Duration = Duration::from_secs(60);
const HOT_KEYS_SAVED: usize = 20;

/// The last multiple of `step` up to `time`.
pub(super) fn floor(time: DateTime<Utc>, step: TimeDelta) -> DateTime<Utc> {
    time.duration_trunc(step).unwrap_or(time)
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

    pub async fn save(self: Arc<Self>) -> Result<()> {
        let mut saved = self.saved.lock().await;
        let (totals, tallies) = (self.totals(), self.tallies.lock().clone());
        let mut hot = Vec::from_iter(mem::take(&mut *self.key_reads.lock()));
        hot.sort_unstable_by_key(|(_, reads)| Reverse(*reads));
        hot.truncate(HOT_KEYS_SAVED);

        let mut rows: Vec<(String, String, u64)> = Vec::new();
        rows.extend(totals.iter().filter_map(|(name @ (metric, label), total)| {
            let grown = total - saved.get(name).unwrap_or(&0);
            (grown > 0).then(|| (metric.to_string(), label.to_string(), grown))
        }));
        rows.extend(tallies.iter().map(|((id, label), n)| (id.to_string(), label.to_string(), *n)));
        rows.extend(hot.into_iter().map(|(key, reads)| (HOT_KEY.to_owned(), key, reads)));
        self.add_rows(rows).await?;

        *saved = totals;
        self.tallies.lock().retain(|name, count| {
            *count -= tallies.get(name).unwrap_or(&0);
            *count > 0
        });
        Ok(())
    }

    async fn add_rows(&self, mut rows: Vec<(String, String, u64)>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        // In name order, so that two instances never deadlock on each other's rows.
        rows.sort_unstable();
        statement(
            "INSERT INTO stats (at, metric, label, value)
             SELECT ?, * FROM unnest(?::text[], ?::text[], ?::bigint[])
             ON CONFLICT (metric, at, label) DO UPDATE SET value = stats.value + excluded.value",
        )
        .bind_next(floor(clock::now() - SAVE_EVERY / 2, Range::FIVE_MINUTES.step))
        .bind_next_each(rows.iter().map(|(metric, ..)| metric.clone()))
        .bind_next_each(rows.iter().map(|(_, label, _)| label.clone()))
        .bind_next_each(rows.iter().map(|(.., count)| *count as i64))
        .execute(&mut self.db.conn().await?)
        .await?;
        Ok(())
    }

    /// Merges rows that have aged out of one range into the wider steps of the next, and deletes
    /// old hot keys.
    async fn compact(self: Arc<Self>) -> Result<()> {
        for (left, next) in [(Range::QUARTER_HOUR, Range::DAY), (Range::DAY, Range::WEEK)] {
            statement(
                "WITH given AS (
                     SELECT ?::timestamptz AS before, make_interval(secs => ?) AS step, ? AS hot_key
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
            .bind_next(clock::now() - left.length - left.step)
            .bind_next(next.step.as_seconds_f64())
            .bind_next(HOT_KEY)
            .execute(&mut self.db.conn().await?)
            .await?;
        }
        Ok(())
    }
}
