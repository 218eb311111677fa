//! The read-through cache. All cached types share its stampede protection, load limit and counters.
//!
//! A read tries this process's memory (where the policy allows), then Redis, then the source's
//! filter, and only then Postgres.
//!
//! - `source` is what a feature declares in order to have a cache.
//! - `stored` is the form in which Redis holds an entry.
//! - `single_flight` and `flights` make all who miss a key share one load.
//! - `loader` asks Postgres, and `limiter` bounds the loads of all caches together.
//! - `compare` finds the entries that have fallen behind Postgres.
//!
//! Lists have no keys that a change could name, so `pages` keeps them in memory for a moment. It
//! builds on `recent`, which also serves whole answers.

mod compare;
mod counters;
mod flights;
mod limiter;
mod loader;
mod pages;
mod recent;
mod single_flight;
mod source;
mod stored;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::try_join_all};
use serde::de::DeserializeOwned;

use self::{counters::Counters, flights::Flights, loader::Loader, stored::StoredEntry};
pub use self::{
    limiter::LoadLimiter,
    pages::PageCache,
    recent::{Askers, Edition, Freshness, Recent, Weigh},
    source::{CacheEntry, CacheName, KeyVersion, Policy, Source},
};
use crate::{
    common::error::Result,
    infra::{db::Db, redis::Redis, stats::Stats, tasks::Tasks},
};

/// How long this process keeps a value in its own memory, if [`Policy::may_lag`] is set. A recent
/// answer may add its own age, and the two together must stay within a second.
const LOCAL_TTL: Duration = Duration::from_secs(1).saturating_sub(recent::MAX_AGE);
const MAX_LOCAL_KEYS: u64 = 10_000;

/// What all caches share.
pub struct Backend {
    pub db: Db,
    pub redis: Arc<Redis>,
    pub stats: Arc<Stats>,
    pub tasks: Tasks,
    pub load_limiter: Arc<LoadLimiter>,
    pub edition: Edition,
    /// How long a request waits for a server.
    pub timeout: Duration,
}

/// The values that exist, by key.
pub type Found<V> = HashMap<String, Arc<V>>;

pub struct Cache<S: Source> {
    backend: Arc<Backend>,
    source: S,
    /// This process's copies of hot keys. Only a cache whose values may lag has them.
    local: Option<moka::sync::Cache<String, LocalCopy<S::Value>>>,
    flights: Flights<S::Value>,
    loader: Loader<S>,
    counters: Arc<Counters>,
}

/// `None` records that the key does not exist.
type LocalCopy<V> = Option<Arc<V>>;

impl<S: Source> Cache<S> {
    pub fn new(backend: &Arc<Backend>, source: S) -> Arc<Self> {
        let local = S::POLICY.may_lag.then(|| {
            moka::sync::Cache::builder()
                .time_to_live(LOCAL_TTL)
                .max_capacity(MAX_LOCAL_KEYS)
                .build()
        });
        let counters = Arc::new(Counters::new(&backend.stats, S::POLICY.name));
        Arc::new(Self {
            backend: backend.clone(),
            source,
            local,
            flights: Flights::new(),
            loader: Loader::new(backend, &counters),
            counters,
        })
    }

    pub async fn get(self: &Arc<Self>, key: &str) -> Result<Option<Arc<S::Value>>> {
        if let Some(value) = self.get_local(key) {
            return Ok(value);
        }
        let mut found = self.get_from_servers(vec![key.to_owned()], Found::new()).boxed().await?;
        Ok(found.remove(key))
    }

    /// Returns the values of the keys that exist. However many keys there are, it reads Redis with
    /// one command, and loads the misses together.
    pub async fn get_many(
        self: &Arc<Self>,
        keys: impl IntoIterator<Item = &str>,
    ) -> Result<Found<S::Value>> {
        let mut found = Found::new();
        let mut not_local = Vec::new();
        for key in keys {
            match self.get_local(key) {
                Some(value) => found.extend(value.map(|value| (key.to_owned(), value))),
                None => not_local.push(key.to_owned()),
            }
        }
        if not_local.is_empty() {
            return Ok(found);
        }
        self.get_from_servers(not_local, found).boxed().await
    }

    /// Writes entries to Redis just after their change has committed. If this write fails, the old
    /// entry stays until it expires or [`Self::catch_up`] replaces it.
    pub async fn put(&self, entries: &[CacheEntry<S::Value>]) {
        if let Err(error) = self.fill(entries, None).await {
            tracing::debug!(cache = %S::POLICY.name, %error, "a write-through was lost");
        }
    }

    /// Loads these keys again, whatever Redis holds.
    pub async fn refresh(&self, keys: &[String]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        self.fill(&self.loader.load(keys).await?, None).await
    }

    /// Loads the key if need be, and keeps it in Redis for at least `min_ttl`.
    pub async fn pin(&self, key: &str, min_ttl: Duration) -> Result<()> {
        let redis_key = self.redis_key(key);
        let mut conn = self.backend.redis.conn();
        if !redis::Cmd::exists(&redis_key).query_async::<bool>(&mut conn).await? {
            self.refresh(&[key.to_owned()]).await?;
            self.counters.preloaded.add(1);
        }
        let mut extend = redis::Cmd::pexpire(&redis_key, min_ttl.as_millis() as i64);
        Ok(extend.arg("GT").exec_async(&mut conn).await?)
    }

    /// Drops the key's entry, and returns whether Redis had one. Other instances may keep their
    /// local copies for half a second more.
    pub async fn evict(&self, key: &str) -> Result<bool> {
        self.forget_locally(key);
        Ok(redis::Cmd::del(self.redis_key(key)).query_async(&mut self.backend.redis.conn()).await?)
    }

    fn get_local(&self, key: &str) -> Option<LocalCopy<S::Value>> {
        self.local.as_ref()?.get(key).inspect(|_| self.counters.local_hit.add(1))
    }

    fn keep_locally(&self, key: &str, value: &LocalCopy<S::Value>) {
        if let Some(local) = &self.local {
            local.insert(key.to_owned(), value.clone());
        }
    }

    fn forget_locally(&self, key: &str) {
        if let Some(local) = &self.local {
            local.invalidate(key);
        }
    }

    /// Adds the values of `keys` to `found`. It reads Redis first, and loads the misses from
    /// Postgres.
    async fn get_from_servers(
        self: &Arc<Self>,
        keys: Vec<String>,
        mut found: Found<S::Value>,
    ) -> Result<Found<S::Value>> {
        let Ok(stored) = self.read::<S::Value>(&keys).await else {
            self.counters.miss.add(keys.len() as u64);
            found.extend(self.load_without_redis(keys).await?);
            return Ok(found);
        };
        let mut missing_keys = Vec::new();
        let mut stale_keys = Vec::new();
        for (key, stored) in keys.into_iter().zip(stored) {
            let Some(stored) = stored else {
                missing_keys.push(key);
                continue;
            };
            self.counters.count_hit(&stored);
            self.keep_locally(&key, &stored.value);
            if stored.is_stale() {
                stale_keys.push(key.clone());
            }
            found.extend(stored.value.map(|value| (key, value)));
        }
        self.refresh_in_background(stale_keys);
        if !missing_keys.is_empty() {
            let missing_count = missing_keys.len();
            let possible_keys = self.source.filter(missing_keys).await;
            self.counters.filtered.add((missing_count - possible_keys.len()) as u64);
            self.counters.miss.add(possible_keys.len() as u64);
            found.extend(self.load_shared(possible_keys).await?);
        }
        Ok(found)
    }

    /// The braces are a hash tag, which keeps an entry and its lock on one shard of a cluster.
    fn redis_key(&self, key: &str) -> String {
        self.backend.redis.key(format_args!("cache:{{{}:{key}}}", S::POLICY.name))
    }

    /// Reads the keys' entries from Redis, in the order of `keys`. A miss is `None`.
    async fn read<V: DeserializeOwned>(
        &self,
        keys: &[String],
    ) -> Result<Vec<Option<StoredEntry<V>>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let redis_keys: Vec<_> = keys.iter().map(|key| self.redis_key(key)).collect();
        let texts: Vec<Option<String>> =
            redis::cmd("MGET").arg(redis_keys).query_async(&mut self.backend.redis.conn()).await?;
        Ok(texts.iter().map(|text| self.decode(text.as_deref()?)).collect())
    }

    fn decode<V: DeserializeOwned>(&self, text: &str) -> Option<StoredEntry<V>> {
        StoredEntry::decode(text, &self.backend.redis, &S::POLICY)
    }

    /// Stores each entry unless Redis has a newer one, and releases the locks that `lock_owner`
    /// holds on their keys.
    async fn fill(&self, entries: &[CacheEntry<S::Value>], lock_owner: Option<&str>) -> Result<()> {
        let fills = entries.iter().map(|entry| {
            let redis_key = self.redis_key(&entry.key);
            stored::fill(&self.backend.redis, redis_key, entry, S::POLICY.ttl, lock_owner)
        });
        let filled = try_join_all(fills).boxed().await;
        for entry in entries {
            self.forget_locally(&entry.key);
        }
        let outdated = filled?.into_iter().filter(|was_stored| !was_stored).count();
        self.counters.outdated_fill.add(outdated as u64);
        Ok(())
    }
}
