//! A cached value as Redis holds it: the JSON array `[version, stale_at_ms, value, filled_at_ms]`,
//! where a null value records that the key does not exist.

use std::{sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use super::Policy;
use crate::{
    common::{clock, error::Result},
    infra::redis::{Redis, script},
};

script!(FILL = "fill.lua");

const NEGATIVE_TTL: Duration = Duration::from_secs(60);
/// Keys that were filled together must not expire together.
const JITTER: std::ops::RangeInclusive<f64> = 0.8..=1.0;
/// Once this share of its TTL has passed, a read of an entry causes a refresh.
const FRESH_SHARE: f64 = 0.8;

pub struct Entry<V> {
    pub key: String,
    /// Grows with every change in Postgres. An entry never replaces one with a higher version.
    pub version: i64,
    pub value: Option<Arc<V>>,
}

impl<V: Serialize> Entry<V> {
    pub fn new(key: impl ToString, version: i64, value: Option<V>) -> Self {
        Self { key: key.to_string(), version, value: value.map(Arc::new) }
    }

    /// Returns whether it was stored.
    pub(super) async fn fill(
        &self,
        redis: &Redis,
        redis_key: String,
        ttl: Duration,
        lock: Option<&str>,
    ) -> Result<bool> {
        let ttl = if self.value.is_some() { ttl } else { ttl.min(NEGATIVE_TTL) };
        let ttl = ttl.mul_f64(rand::random_range(JITTER));
        let now = clock::now();
        let stale_at = (now + ttl.mul_f64(FRESH_SHARE)).timestamp_millis();
        Ok(FILL
            .key(&redis_key)
            .key(lock_key(&redis_key))
            .arg(self.version)
            .arg(serde_json::to_string(&(
                self.version,
                stale_at,
                &self.value,
                now.timestamp_millis(),
            ))?)
            .arg(ttl.as_millis() as u64)
            .arg(lock.unwrap_or_default())
            .invoke_async(&mut redis.conn())
            .await?)
    }
}

pub(super) fn lock_key(redis_key: &str) -> String {
    format!("{redis_key}:lock")
}

pub(super) struct Cached<V> {
    pub version: i64,
    stale_at_ms: i64,
    pub value: Option<Arc<V>>,
}

impl<V> Cached<V> {
    /// An entry that cannot be read is a miss. So is one from before a fault of Redis, which may be
    /// out of date; where values may lag, that one is only stale.
    pub fn decode(text: &str, redis: &Redis, policy: &Policy) -> Option<Self>
    where
        V: DeserializeOwned,
    {
        let (version, stale_at_ms, value, filled_at_ms): (_, _, _, i64) =
            serde_json::from_str(text).ok()?;
        if filled_at_ms < redis.trusted_since_ms() {
            return policy.may_lag.then_some(Self { version, stale_at_ms: 0, value });
        }
        Some(Self { version, stale_at_ms, value })
    }

    pub fn is_stale(&self) -> bool {
        self.stale_at_ms <= clock::now().timestamp_millis()
    }
}
