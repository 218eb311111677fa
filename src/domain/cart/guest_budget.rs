//! Bounds what guests may store in Redis, so that their carts leave memory for seckills.
//!
//! Redis may refuse to say how full it is, and on a cluster a cart's script cannot reach a shared
//! counter. So each instance counts the bytes that it writes, and adds them to a shared total once
//! a second. That total is kept in buckets by time of expiry, and a bucket is dropped when its time
//! has passed. So bytes leave the total soon after they leave Redis.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    common::{
        clock,
        error::{Result, Server},
    },
    infra::redis::{Memory, Redis, script},
};

script!(REPORT = "guest_bytes.lua");

const REPORT_EVERY: Duration = Duration::from_secs(1);
/// The budget if neither a setting nor Redis gives a size.
const FALLBACK_BYTES: u64 = 100 << 20;
/// Once Redis is this full, whatever has filled it, the budget counts as used up.
const MAX_SHARE_OF_REDIS: f64 = 0.8;
/// A cart's lifetime is divided into this many buckets. Expired bytes stay in the total for at most
/// one bucket's length.
const BUCKETS_PER_LIFETIME: u64 = 100;

/// From this share of the budget on, the dashboard and `rushcart check` warn of it.
pub const WARN_FROM: f64 = 0.75;
/// From this share on, only small carts may grow, so that a bot fills the rest of the budget
/// slowly.
pub const SMALL_CARTS_FROM: f64 = 0.9;
const SMALL_CART_LINES: usize = 20;

pub struct GuestBudget {
    redis: Arc<Redis>,
    configured_bytes: Option<u64>,
    counts: Mutex<ByteCounts>,
}

#[derive(Default)]
struct ByteCounts {
    /// The bytes of all instances at the last report, plus those that this one has counted since.
    total: i64,
    /// The bytes counted since the last report, by the end of their bucket in Unix seconds.
    unreported: HashMap<i64, i64>,
    /// Redis's memory use, or `None` if Redis has not reported it.
    memory: Option<Memory>,
}

#[derive(Debug, Clone, Copy)]
pub struct GuestUsage {
    pub bytes: u64,
    pub budget_bytes: u64,
    /// The share of the budget that is used. From 1 on, no guest's cart can grow.
    pub share: f64,
}

impl GuestBudget {
    pub(super) fn new(redis: &Arc<Redis>, configured_bytes: Option<u64>) -> Arc<Self> {
        Arc::new(Self { redis: redis.clone(), configured_bytes, counts: Mutex::default() })
    }

    pub fn usage(&self) -> GuestUsage {
        let ByteCounts { total, memory, .. } = *self.counts.lock();
        let half_of_redis = memory.map(|memory| memory.capacity_bytes.div_ceil(2));
        let budget_bytes = self.configured_bytes.or(half_of_redis).unwrap_or(FALLBACK_BYTES);
        let bytes = total.max(0) as u64;
        let share_by_count = bytes as f64 / budget_bytes as f64;
        let share_by_memory = memory.map_or(0.0, |memory| memory.share_used / MAX_SHARE_OF_REDIS);
        GuestUsage { bytes, budget_bytes, share: share_by_memory.max(share_by_count) }
    }

    /// Checks that the budget lets a cart grow to this many lines.
    pub(super) fn check_room_for_lines(&self, lines: usize) -> Result<()> {
        let limit = if lines > SMALL_CART_LINES { SMALL_CARTS_FROM } else { 1.0 };
        if self.usage().share >= limit {
            return Err(Server::Redis.unavailable("guest carts have used their budget"));
        }
        Ok(())
    }

    /// Counts bytes that were stored, or that were removed if they are negative.
    pub(super) fn count(&self, bytes: i64, expires_at: DateTime<Utc>, lifetime: Duration) {
        let bucket_seconds = (lifetime.as_secs() / BUCKETS_PER_LIFETIME).max(1) as i64;
        let bucket_end = (expires_at.timestamp() / bucket_seconds + 1) * bucket_seconds;
        let mut counts = self.counts.lock();
        *counts.unreported.entry(bucket_end).or_default() += bytes;
        counts.total += bytes;
    }

    pub(super) async fn report_loop(self: Arc<Self>) -> Result<()> {
        let mut redis_tells_memory = true;
        loop {
            // A Redis that has refused is not asked again, as it logs each refusal.
            if redis_tells_memory {
                let memory = self.redis.memory().await?;
                self.counts.lock().memory = memory;
                redis_tells_memory = memory.is_some();
                if !redis_tells_memory && self.configured_bytes.is_none() {
                    tracing::warn!(
                        "Redis does not tell its size, so set RUSHCART_GUEST_BUDGET_MIB"
                    );
                }
            }
            self.report().await?;
            sleep(REPORT_EVERY).await;
        }
    }

    /// Sends this instance's counts and reads back the total. A report that fails is not sent
    /// again, since Redis may have counted it.
    async fn report(&self) -> Result<()> {
        let changes = Vec::from_iter(self.counts.lock().unreported.drain());
        let total: i64 = REPORT
            .key(self.redis.key("guest-cart:bytes"))
            .arg(clock::now().timestamp())
            .arg(changes)
            .invoke_async(&mut self.redis.conn())
            .await?;
        let mut counts = self.counts.lock();
        counts.total = total + counts.unreported.values().sum::<i64>();
        Ok(())
    }
}
