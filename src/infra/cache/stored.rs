//! A cache entry as Redis holds it.
//!
//! It is the JSON array `[version, stale_at_ms, value, filled_at_ms, release]`, so that the scripts
//! can read the first two numbers without parsing the value. A null value records that the key does
//! not exist.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use super::source::{CacheEntry, Policy};
use crate::{
    common::{clock, error::Result},
    infra::redis::{Redis, script},
};

script!(FILL = "fill.lua");

/// An entry is a miss for every release but the one that wrote it. Another release's value might
/// parse and still be wrong, as when it lacks an optional field. So a cached type may change freely
/// between minor versions, but not in a patch release.
const RELEASE: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
/// The longest that Redis remembers that a key does not exist.
const NEGATIVE_TTL: Duration = Duration::from_secs(60);
/// Each TTL is multiplied by a random factor, so that keys that were filled together do not expire
/// together.
const TTL_JITTER: RangeInclusive<f64> = 0.8..=1.0;
/// Once this share of its TTL has passed, a read of an entry causes a refresh.
const FRESH_SHARE: f64 = 0.8;

/// Stores `entry` unless Redis has a newer one, and returns whether it did. If `lock_owner` still
/// holds the key's load lock, the lock is released.
pub(super) async fn fill<V: Serialize>(
    redis: &Redis,
    redis_key: String,
    entry: &CacheEntry<V>,
    ttl: Duration,
    lock_owner: Option<&str>,
) -> Result<bool> {
    let ttl = if entry.value.is_some() { ttl } else { ttl.min(NEGATIVE_TTL) };
    let ttl = ttl.mul_f64(rand::random_range(TTL_JITTER));
    let now = clock::now();
    let filled_at_ms = now.timestamp_millis();
    let stale_at_ms = (now + ttl.mul_f64(FRESH_SHARE)).timestamp_millis();
    let array = (entry.version, stale_at_ms, &entry.value, filled_at_ms, RELEASE);
    let text = serde_json::to_string(&array)?;
    Ok(FILL
        .key(&redis_key)
        .key(lock_key(&redis_key))
        .arg(entry.version)
        .arg(text)
        .arg(ttl.as_millis() as u64)
        .arg(lock_owner.unwrap_or_default())
        .invoke_async(&mut redis.conn())
        .await?)
}

/// The key of the lock that an instance holds while it loads the entry at `redis_key`.
pub(super) fn lock_key(redis_key: &str) -> String {
    format!("{redis_key}:lock")
}

/// An entry that was read from Redis.
pub(super) struct StoredEntry<V> {
    pub version: i64,
    stale_at_ms: i64,
    pub value: Option<Arc<V>>,
}

impl<V> StoredEntry<V> {
    /// Parses an entry. Returns `None`, a miss, if it is malformed or another release wrote it.
    ///
    /// An entry that was written before [`Redis::trusted_since_ms`] may be out of date, so it is a
    /// miss too. If [`Policy::may_lag`] is set, such an entry is returned as stale instead.
    pub fn decode(text: &str, redis: &Redis, policy: &Policy) -> Option<Self>
    where
        V: DeserializeOwned,
    {
        let (version, stale_at_ms, value, filled_at_ms, release): (_, _, _, i64, &str) =
            serde_json::from_str(text).ok()?;
        if release != RELEASE {
            return None;
        }
        if filled_at_ms < redis.trusted_since_ms() {
            return policy.may_lag.then_some(Self { version, stale_at_ms: 0, value });
        }
        Some(Self { version, stale_at_ms, value })
    }

    /// Whether the entry is due to be loaded again. It still answers reads meanwhile.
    pub fn is_stale(&self) -> bool {
        self.stale_at_ms <= clock::now().timestamp_millis()
    }
}
