//! Bounds what guests may store in Redis, so that their carts leave memory for seckills.
//!
//! Redis may refuse to say how full it is, and on a cluster a cart's script cannot reach a shared
//! counter. So each instance counts the bytes that it writes, and adds them to a shared total once
//! a second. That total is kept in buckets by time of expiry, and a bucket is dropped when its time
//! has passed. So bytes leave the total soon after they leave Redis.
//!
//! The bytes of each [`Source`] are counted in the same way, so that one script cannot use up the
//! budget of all.

use std::{collections::HashMap, mem::take, net::IpAddr, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::contents::Contents;
use crate::{
    common::{
        clock, digest,
        error::{Result, Server},
    },
    infra::{
        rate_limit::network_of,
        redis::{Memory, Redis, script},
    },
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
/// Attributes count as one more line for each this many bytes, which is about what a line takes.
const ATTRIBUTE_BYTES_PER_LINE: usize = 200;
/// From this share on, one source may have no more than [`MAX_SHARE_OF_SOURCE`].
const SOURCES_LIMITED_FROM: f64 = 0.5;
const MAX_SHARE_OF_SOURCE: f64 = 0.01;
/// An instance keeps the total of a source in memory only while it has this share or more. That
/// leaves at most a thousand sources to remember and to refresh.
const REMEMBER_SOURCE_FROM: f64 = MAX_SHARE_OF_SOURCE / 10.0;

/// Stands for the network that a cart was filled from, as one of 65,536 numbers.
///
/// Tens of thousands of networks share each number, so it identifies nobody, and the counts in
/// Redis have a bound. Few of those networks visit any one shop, and at most a hundred sources can
/// have used up their share, so a guest is very rarely refused for a stranger's carts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source(u16);

impl Source {
    pub(super) fn of(address: IpAddr) -> Self {
        let [high, low, ..] = digest::bytes(&[network_of(address).to_string().as_bytes()]);
        Self(u16::from_be_bytes([high, low]))
    }
}

/// Bytes that guests have stored, or have removed if they are negative.
pub(super) struct Charge {
    pub bytes: i64,
    /// This is `None` for a cart that has not grown since an earlier release or an undo stored it.
    pub source: Option<Source>,
    pub expires_at: DateTime<Utc>,
    /// How long data of this kind is kept, which decides the length of its buckets.
    pub lifetime: Duration,
}

pub struct GuestBudget {
    redis: Arc<Redis>,
    configured_bytes: Option<u64>,
    counts: Mutex<ByteCounts>,
}

#[derive(Default)]
struct ByteCounts {
    all: Tally,
    /// The sources that have unreported bytes, and the large ones.
    by_source: HashMap<Source, Tally>,
    /// Redis's memory use, or `None` if Redis has not reported it.
    memory: Option<Memory>,
}

/// Bytes by the end of their bucket, in Unix seconds.
type Buckets = HashMap<i64, i64>;

/// This instance's view of one total in Redis.
#[derive(Default)]
struct Tally {
    /// The bytes of all instances at the last report, plus those that this one has counted since.
    total: i64,
    unreported: Buckets,
}

impl Tally {
    fn add(&mut self, bucket_end: i64, bytes: i64) {
        *self.unreported.entry(bucket_end).or_default() += bytes;
        self.total += bytes;
    }

    /// Takes over the total that Redis has answered to a report.
    fn correct(&mut self, total_in_redis: i64) {
        self.total = total_in_redis + self.unreported.values().sum::<i64>();
    }

    fn share_of(&self, budget_bytes: u64) -> f64 {
        self.total as f64 / budget_bytes as f64
    }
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
        let ByteCounts { all: Tally { total, .. }, memory, .. } = *self.counts.lock();
        let half_of_redis = memory.map(|memory| memory.capacity_bytes.div_ceil(2));
        let budget_bytes = self.configured_bytes.or(half_of_redis).unwrap_or(FALLBACK_BYTES);
        let bytes = total.max(0) as u64;
        let share_by_count = bytes as f64 / budget_bytes as f64;
        let share_by_memory = memory.map_or(0.0, |memory| memory.share_used / MAX_SHARE_OF_REDIS);
        GuestUsage { bytes, budget_bytes, share: share_by_memory.max(share_by_count) }
    }

    /// Checks that the budget lets this source grow a cart to these contents.
    pub(super) fn check_room(&self, source: Source, cart: &Contents) -> Result<()> {
        let lines = cart.lines.len() + cart.attribute_bytes() / ATTRIBUTE_BYTES_PER_LINE;
        let GuestUsage { share, budget_bytes, .. } = self.usage();
        let limit = if lines > SMALL_CART_LINES { SMALL_CARTS_FROM } else { 1.0 };
        if share >= limit {
            return Err(Server::Redis.unavailable("guest carts have used their budget"));
        }
        let has_had_its_share = |tally: &Tally| tally.share_of(budget_bytes) >= MAX_SHARE_OF_SOURCE;
        if share >= SOURCES_LIMITED_FROM
            && self.counts.lock().by_source.get(&source).is_some_and(has_had_its_share)
        {
            return Err(
                Server::Redis.unavailable("an address has used its share of the guest budget")
            );
        }
        Ok(())
    }

    pub(super) fn count(&self, Charge { bytes, source, expires_at, lifetime }: Charge) {
        let bucket_seconds = (lifetime.as_secs() / BUCKETS_PER_LIFETIME).max(1) as i64;
        let bucket_end = (expires_at.timestamp() / bucket_seconds + 1) * bucket_seconds;
        let mut counts = self.counts.lock();
        counts.all.add(bucket_end, bytes);
        if let Some(source) = source {
            counts.by_source.entry(source).or_default().add(bucket_end, bytes);
        }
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
            self.report_all().await?;
            self.report_sources().await?;
            sleep(REPORT_EVERY).await;
        }
    }

    async fn report_all(&self) -> Result<()> {
        let changes = take(&mut self.counts.lock().all.unreported);
        let total = self.report(self.redis.key("guest-cart:bytes"), changes).await?;
        self.counts.lock().all.correct(total);
        Ok(())
    }

    /// Reports the sources that have written. It also asks about the large ones that have not,
    /// since their carts may have expired or been emptied through another instance.
    async fn report_sources(&self) -> Result<()> {
        let take_changes =
            |(source, tally): (&Source, &mut Tally)| (*source, take(&mut tally.unreported));
        let changes = Vec::from_iter(self.counts.lock().by_source.iter_mut().map(take_changes));
        let reports =
            changes.into_iter().map(|(source, changes)| self.report_source(source, changes));
        try_join_all(reports).await?;

        let budget_bytes = self.usage().budget_bytes;
        self.counts.lock().by_source.retain(|_, tally| {
            !tally.unreported.is_empty() || tally.share_of(budget_bytes) >= REMEMBER_SOURCE_FROM
        });
        Ok(())
    }

    async fn report_source(&self, source: Source, changes: Buckets) -> Result<()> {
        let key = self.redis.key(format_args!("guest-cart:bytes:{}", source.0));
        let total = self.report(key, changes).await?;
        self.counts.lock().by_source.entry(source).or_default().correct(total);
        Ok(())
    }

    /// Adds this instance's counts to a total in Redis, and returns that total. A report that fails
    /// is not sent again, since Redis may have counted it.
    async fn report(&self, key: String, changes: Buckets) -> Result<i64> {
        let total = REPORT
            .key(key)
            .arg(clock::now().timestamp())
            .arg(Vec::from_iter(changes))
            .invoke_async(&mut self.redis.conn())
            .await?;
        Ok(total)
    }
}
