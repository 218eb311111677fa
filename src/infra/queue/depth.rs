//! Measures waiting work: how much of it there is, and the age of the oldest.

use std::{collections::BTreeMap, iter::Sum, time::Duration};

use chrono::{DateTime, Utc};
use diesel::sql_types::{BigInt, Nullable, Timestamptz};
use lapin::message::Delivery;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    common::{clock, error::Result, time},
    infra::db::{Db, prelude::*, statement},
};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct QueueDepth {
    pub count: i64,
    /// How long the oldest has waited.
    pub age: Duration,
}

impl QueueDepth {
    /// The depth of `count` items, of which the first has waited since `oldest`.
    pub fn since(count: i64, oldest: Option<DateTime<Utc>>) -> Self {
        let now = clock::now();
        Self { count, age: time::until(now, oldest.unwrap_or(now)) }
    }

    /// Runs a query of the form `SELECT count(*), min(a_time) FROM …`. Its columns must keep the
    /// names that Postgres gives them, `count` and `min`.
    pub async fn query(db: &Db, sql: &'static str) -> Result<Self> {
        #[derive(QueryableByName)]
        struct Row {
            #[diesel(sql_type = BigInt)]
            count: i64,
            #[diesel(sql_type = Nullable<Timestamptz>, column_name = min)]
            oldest: Option<DateTime<Utc>>,
        }

        let Row { count, oldest } = statement(sql).get_result::<Row>(&mut db.conn().await?).await?;
        Ok(Self::since(count, oldest))
    }

    pub async fn in_outbox(db: &Db) -> Result<Self> {
        Self::query(db, "SELECT count(*), min(created_at) FROM outbox").await
    }
}

impl Sum for QueueDepth {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            count: sum.count + part.count,
            age: sum.age.max(part.age),
        })
    }
}

/// The batch that each of this instance's consumers is working on. RabbitMQ does not report the age
/// of a queue's oldest message, but the consumers hold the oldest messages, so their batches give
/// that age.
#[derive(Default)]
pub struct InFlight {
    by_queue: Mutex<BTreeMap<&'static str, HeldBatch>>,
}

struct HeldBatch {
    size: i64,
    oldest_published_at: Option<DateTime<Utc>>,
}

impl InFlight {
    /// Counts `batch` as in flight until the guard is dropped.
    pub(super) fn track(&self, queue: &'static str, batch: &[Delivery]) -> InFlightGuard<'_> {
        let unix_times = batch.iter().filter_map(|message| *message.properties.timestamp());
        let oldest_published_at =
            unix_times.min().and_then(|seconds| DateTime::from_timestamp(seconds as i64, 0));
        let held = HeldBatch { size: batch.len() as i64, oldest_published_at };
        self.by_queue.lock().insert(queue, held);
        InFlightGuard { in_flight: self, queue }
    }

    /// What the consumers hold at this moment, by the name of the queue.
    pub fn now(&self) -> BTreeMap<&'static str, QueueDepth> {
        let by_queue = self.by_queue.lock();
        let depth = |held: &HeldBatch| QueueDepth::since(held.size, held.oldest_published_at);
        by_queue.iter().map(|(queue, held)| (*queue, depth(held))).collect()
    }
}

pub(super) struct InFlightGuard<'a> {
    in_flight: &'a InFlight,
    queue: &'static str,
}

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        self.in_flight.by_queue.lock().remove(self.queue);
    }
}
