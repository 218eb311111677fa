//! A sorted set in Redis that holds the deadlines of unpaid orders.
//!
//! It tells the expiry worker of a deadline that was set while it slept. The set is only a hint:
//! the worker also polls Postgres, so every error here is ignored.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::{common::ids::OrderId, infra::Infra};

pub struct DeadlineSet {
    infra: Arc<Infra>,
}

pub struct DeadlineUpdate {
    pub order_id: OrderId,
    /// This is `None` once the order has ended.
    pub deadline: Option<DateTime<Utc>>,
}

impl DeadlineSet {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
    }

    /// Applies the updates in order, in a background task.
    pub fn update(&self, updates: Vec<DeadlineUpdate>) {
        let key = self.key();
        let mut pipeline = redis::pipe();
        for DeadlineUpdate { order_id, deadline } in updates {
            match deadline {
                // The score is rounded up, so that the worker does not wake just too early.
                Some(deadline) => {
                    pipeline.zadd(&key, order_id.to_string(), deadline.timestamp_millis() + 1)
                }
                None => pipeline.zrem(&key, order_id.to_string()),
            };
        }
        let redis = self.infra.redis.clone();
        self.infra.tasks.spawn(async move {
            pipeline.exec_async(&mut redis.conn()).await.ok();
        });
    }

    pub async fn earliest(&self) -> Option<DateTime<Utc>> {
        let first = redis::Cmd::zrange_withscores(self.key(), 0, 0);
        let first: Vec<(String, f64)> =
            first.query_async(&mut self.infra.redis.conn()).await.ok()?;
        let (_order_id, deadline_ms) = first.first()?;
        DateTime::from_timestamp_millis(*deadline_ms as i64)
    }

    pub async fn forget_until(&self, time: DateTime<Utc>) {
        let forget = redis::Cmd::zrembyscore(self.key(), "-inf", time.timestamp_millis());
        forget.exec_async(&mut self.infra.redis.conn()).await.ok();
    }

    fn key(&self) -> String {
        self.infra.redis.key("order-deadlines")
    }
}
