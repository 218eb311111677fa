//! The worker that gives back the stock of unpaid orders.
//!
//! Postgres says what is due, and when the next order will be. A sorted set in Redis tells of the
//! deadlines that were set since, so that the worker is on time without polling Postgres hard;
//! without Redis it asks every few seconds.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types;

use super::{Orders, lifecycle::Trigger, query};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::OrderId,
        time,
    },
    infra::{
        db::{Locking, Tx, prelude::*, statement},
        stats::Metric,
    },
};

const BATCH: usize = 500;
const POLL_REDIS_EVERY: Duration = Duration::from_millis(250);
const POLL_POSTGRES_EVERY: Duration = Duration::from_secs(3);
/// A past deadline is removed from Redis after this long, which allows for clocks that differ.
const FORGET_AFTER: TimeDelta = TimeDelta::seconds(3);

impl Orders {
    /// Writes each order's deadline to the sorted set, or removes it if the order has ended.
    pub(super) fn schedule(self: &Arc<Self>, deadlines: Vec<(OrderId, Option<DateTime<Utc>>)>) {
        let (key, mut pipeline) = (self.deadlines_key(), redis::pipe());
        for (id, deadline) in deadlines {
            match deadline {
                Some(deadline) => {
                    pipeline.zadd(&key, id.to_string(), deadline.timestamp_millis() + 1)
                }
                None => pipeline.zrem(&key, id.to_string()),
            };
        }
        let redis = self.infra.redis.clone();
        self.infra.tasks.spawn(async move {
            // An order that misses the set is found by the poll.
            pipeline.exec_async(&mut redis.conn()).await.ok();
        });
    }

    pub(super) async fn expiry_loop(self: Arc<Self>) -> Result<()> {
        loop {
            // Ask before expiring, so that no deadline falls between the batches and this answer.
            let next = Instant::now() + self.until_next_deadline().await?.min(POLL_POSTGRES_EVERY);
            let long_past = (clock::now() - FORGET_AFTER).timestamp_millis();
            while self.expire_batch().await? {}
            let forget = redis::Cmd::zrembyscore(self.deadlines_key(), "-inf", long_past);
            forget.exec_async(&mut self.infra.redis.conn()).await.ok();
            self.wait_for_deadline(next).await;
        }
    }

    /// Zero while an order is overdue, so that an order that a batch found locked is retried soon.
    async fn until_next_deadline(&self) -> Result<Duration> {
        let next: Option<(DateTime<Utc>, DateTime<Utc>)> = statement(
            "SELECT expires_at, now() FROM orders
             WHERE status = 'PENDING_PAYMENT'
               AND NOT EXISTS (SELECT FROM stuck_orders WHERE order_id = orders.id AND retry_at > now())
             ORDER BY expires_at LIMIT 1",
        )
        .returns::<(sql_types::Timestamptz, sql_types::Timestamptz)>()
        .get_result(&mut self.infra.db.conn().await?)
        .await
        .optional()?;
        Ok(next.map_or(Duration::MAX, |(deadline, now)| time::until(deadline, now)))
    }

    async fn wait_for_deadline(&self, at_the_latest: Instant) {
        loop {
            let first = redis::Cmd::zrange_withscores(self.deadlines_key(), 0, 0);
            let first: Vec<(String, f64)> =
                first.query_async(&mut self.infra.redis.conn()).await.unwrap_or_default();
            let due = first.first().and_then(|(_, ms)| DateTime::from_timestamp_millis(*ms as i64));
            let wait = due.map_or(Duration::MAX, |due| time::until(due, clock::now()));
            let wait = wait.min(at_the_latest.saturating_duration_since(Instant::now()));
            // An order that is already due may be locked or stuck, so always sleep a little.
            tokio::time::sleep(wait.clamp(POLL_REDIS_EVERY / 5, POLL_REDIS_EVERY)).await;
            if wait <= POLL_REDIS_EVERY {
                return;
            }
        }
    }

    /// Returns whether there may be more to do at once.
    async fn expire_batch(self: &Arc<Self>) -> Result<bool> {
        let due: Vec<OrderId> = statement(
            "SELECT id FROM orders
             WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()
               AND NOT EXISTS (SELECT FROM stuck_orders WHERE order_id = orders.id AND retry_at > now())
             ORDER BY expires_at LIMIT ? FOR NO KEY UPDATE SKIP LOCKED",
        )
        .bind_next(BATCH as i64)
        .returns::<sql_types::Uuid>()
        .load(&mut self.infra.db.conn().await?)
        .await?;
        // A batch that fails is halved until the order at fault stands alone.
        let (mut batches, mut expired) = (vec![due.as_slice()], 0);
        while let Some(batch) = batches.pop().filter(|batch| !batch.is_empty()) {
            let expire =
                self.infra.db.without_long_waits(|tx, locking| self.expire(tx, locking, batch));
            match (expire.await, batch) {
                (Ok(count), _) => expired += count,
                (Err(outage), _) if outage.is_unavailable() => return Err(outage),
                (Err(fault), [id]) => self.mark_stuck(*id, &fault).await?,
                (Err(_), _) => batches.extend(batch.chunks(batch.len().div_ceil(2))),
            }
        }
        Ok(due.len() == BATCH && expired > 0)
    }

    /// Returns how many it expired. The others have ended, or are left for the next round.
    async fn expire(
        self: &Arc<Self>,
        mut tx: Tx,
        locking: Locking,
        ids: &[OrderId],
    ) -> Result<usize> {
        let locked: Vec<OrderId> = statement(
            "SELECT id FROM orders WHERE id = ANY (?) AND status = 'PENDING_PAYMENT' AND expires_at <= now()
             FOR NO KEY UPDATE SKIP LOCKED",
        )
        .bind_next(ids.to_vec())
        .returns::<sql_types::Uuid>()
        .load(&mut tx)
        .await?;
        let (mut overdue, now) = query::load(&tx, &locked).await?;
        let blocked = self.blocked(&mut tx, &overdue, locking).await?;
        overdue.retain(|order| !blocked.contains(&order.id));
        self.trigger(&mut tx, &mut overdue, Trigger::Deadline, now).await?;
        statement("DELETE FROM stuck_orders WHERE order_id = ANY (?)")
            .bind_next_each(overdue.iter().map(|order| order.id))
            .execute(&mut tx)
            .await?;
        tx.commit().await?;

        let (lag, now) = (self.infra.stats.histogram(Metric::ExpiryLag), clock::now());
        overdue.iter().for_each(|order| lag.record(time::until(now, order.expires_at)));
        Ok(overdue.len())
    }

    async fn mark_stuck(&self, id: OrderId, fault: &Error) -> Result<()> {
        tracing::error!(order = %id, %fault, "an overdue order cannot be expired");
        statement(
            "INSERT INTO stuck_orders (order_id, reason, retry_at) VALUES (?, ?, now() + '30 seconds')
             ON CONFLICT (order_id) DO UPDATE SET reason = excluded.reason, retry_at = excluded.retry_at",
        )
        .bind_next(id)
        .bind_next(fault.to_string())
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }

    fn deadlines_key(&self) -> String {
        self.infra.redis.key("order-deadlines")
    }
}
