//! What a feature declares in order to have a cache: a [`Source`] of values, with its [`Policy`].

use std::{sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use crate::{common::error::Result, infra::db::Conn};

/// Where a cache's values come from.
pub trait Source: Send + Sync + 'static {
    type Value: Serialize + DeserializeOwned + Send + Sync + 'static;
    const POLICY: Policy;
    /// Whether loads of different keys share a query, at the cost of a short wait. It suits a cache
    /// in which many users at once each miss a different key.
    const BATCHES_LOADS: bool = false;

    /// Loads these distinct keys from Postgres. A key that is missing from the result is cached as
    /// nonexistent.
    fn load(
        conn: &mut Conn,
        keys: &[String],
    ) -> impl Future<Output = Result<Vec<CacheEntry<Self::Value>>>> + Send;

    /// Drops keys that are known not to exist, to spare Postgres their load. It must keep every key
    /// that does exist.
    fn filter(&self, keys: Vec<String>) -> impl Future<Output = Vec<String>> + Send {
        std::future::ready(keys)
    }
}

pub struct Policy {
    pub name: CacheName,
    /// The longest that Redis keeps an entry.
    pub ttl: Duration,
    /// Whether a reader may see a value that is a second behind. If so, hot keys are also kept in
    /// this process; if not, a reader always sees their own writes.
    pub may_lag: bool,
}

/// Names a cache in Redis keys and in counters.
#[derive(
    Clone, Copy, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum CacheName {
    Product,
    ProductList,
    Cart,
    Session,
    OrderToken,
    Seckill,
    SeckillList,
    MergeOffer,
    ApiKey,
    DiscountCode,
    DiscountUses,
}

/// What Postgres holds for one key.
pub struct CacheEntry<V> {
    pub key: String,
    /// The version grows with every change in Postgres. An entry never replaces one with a higher
    /// version.
    pub version: i64,
    /// `None` records that the key does not exist.
    pub value: Option<Arc<V>>,
}

impl<V> CacheEntry<V> {
    pub fn new(key: impl ToString, version: i64, value: Option<V>) -> Self {
        Self { key: key.to_string(), version, value: value.map(Arc::new) }
    }
}

/// One version of a key's entry, without its value.
pub struct KeyVersion {
    pub key: String,
    pub version: i64,
}
