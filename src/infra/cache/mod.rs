//! The read-through cache. Everything that is cached gets the same defences and counters.
//!
//! A read tries this process's memory (where the policy allows), then Redis, then the source's
//! filter, and only then Postgres. `stored` is what Redis holds, `single_flight` makes many readers
//! share one load, `loader` asks Postgres, and `limiter` bounds all loads together.

mod compare;
mod counters;
mod flights;
mod limiter;
mod loader;
mod single_flight;
mod stored;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::try_join_all};
use serde::{Serialize, de::DeserializeOwned};

use self::{counters::Counters, flights::Flights, loader::Loader, stored::Cached};
pub use self::{limiter::LoadLimiter, stored::Entry};
use crate::{
    common::error::Result,
    infra::{
        batcher::Batcher,
        db::{Conn, Db},
        redis::Redis,
        stats::Stats,
        tasks::Tasks,
    },
};

const LOCAL_TTL: Duration = Duration::from_secs(1);
const LOCAL_CAPACITY: u64 = 10_000;

/// Names a cache in Redis keys and in counters.
#[derive(
    Clone, Copy, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum CacheName {
    Product,
    Cart,
    Session,
    Seckill,
    MergeOffer,
    ApiKey,
}

/// What all caches share.
pub struct Backend {
    pub db: Db,
    pub redis: Arc<Redis>,
    pub stats: Arc<Stats>,
    pub tasks: Tasks,
    pub load_limiter: Arc<LoadLimiter>,
    /// How long a request waits for a server.
    pub timeout: Duration,
}

pub struct Policy {
    pub name: CacheName,
    /// The longest that Redis keeps an entry.
    pub ttl: Duration,
    /// Whether a reader may see a value that is a second behind. If so, hot keys are also kept in
    /// this process; if not, a reader always sees their own writes.
    pub may_lag: bool,
}

/// Where a cache's values come from.
pub trait Source: Send + Sync + 'static {
    type Value: Serialize + DeserializeOwned + Send + Sync + 'static;
    const POLICY: Policy;
    /// Whether loads of different keys share a query, at the cost of a short wait. It suits a cache
    /// that each member of a crowd misses once, with a key of their own.
    const BATCHES_LOADS: bool = false;

    /// Loads these keys from Postgres. A key that is left out does not exist.
    fn load(
        conn: &mut Conn,
        keys: &[String],
    ) -> impl Future<Output = Result<Vec<Entry<Self::Value>>>> + Send;

    /// The keys that may exist. It must keep every key that does.
    fn filter(&self, keys: Vec<String>) -> impl Future<Output = Vec<String>> + Send {
        std::future::ready(keys)
    }
}

/// The values that exist, by key.
pub type Found<V> = HashMap<String, Arc<V>>;

pub struct Cache<S: Source> {
    backend: Arc<Backend>,
    source: S,
    local: Option<moka::sync::Cache<String, Option<Arc<S::Value>>>>,
    flights: Flights<S::Value>,
    loader: Loader<S>,
    batched_loader: Arc<Batcher<Loader<S>>>,
    counters: Counters,
}

impl<S: Source> Cache<S> {
    pub fn new(backend: &Arc<Backend>, source: S) -> Arc<Self> {
        let local =
            || moka::sync::Cache::builder().time_to_live(LOCAL_TTL).max_capacity(LOCAL_CAPACITY);
        let counters = Counters::new(&backend.stats, S::POLICY.name);
        let loader = || Loader::new(backend, &counters.shed);
        Arc::new(Self {
            backend: backend.clone(),
            source,
            local: S::POLICY.may_lag.then(|| local().build()),
            flights: Flights::new(),
            loader: loader(),
            batched_loader: Batcher::new(&backend.tasks, loader()),
            counters,
        })
    }

    pub async fn get(self: &Arc<Self>, key: &str) -> Result<Option<Arc<S::Value>>> {
        if let Some(value) = self.get_local(key) {
            return Ok(value);
        }
        Ok(self.get_shared(vec![key.to_owned()], Found::new()).boxed().await?.remove(key))
    }

    /// However many keys there are, this is one Redis command and at most one query.
    pub async fn get_many(
        self: &Arc<Self>,
        keys: impl IntoIterator<Item = &str>,
    ) -> Result<Found<S::Value>> {
        let (mut found, mut rest) = (Found::new(), Vec::new());
        for key in keys {
            match self.get_local(key) {
                Some(value) => found.extend(value.map(|value| (key.to_owned(), value))),
                None => rest.push(key.to_owned()),
            }
        }
        if rest.is_empty() { Ok(found) } else { self.get_shared(rest, found).boxed().await }
    }

    /// Writes through what was just committed. If Redis misses it, the entry lags until
    /// [`Self::repair`] or its TTL.
    pub async fn put(&self, entries: &[Entry<S::Value>]) {
        if let Err(error) = self.fill(entries, None).await {
            tracing::debug!(cache = %S::POLICY.name, %error, "a write-through was lost");
        }
    }

    /// Loads these keys again, whatever Redis holds.
    pub async fn refresh(&self, keys: &[String]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        self.fill(&self.query(keys).await?, None).await
    }

    /// Makes sure that each key's entry has at least the given version.
    pub async fn repair(&self, versions: Vec<(String, i64)>) -> Result<()> {
        let (keys, versions): (Vec<_>, Vec<_>) = versions.into_iter().unzip();
        let stored = self.read(&keys).await?;
        let behind: Vec<_> = (keys.into_iter().zip(versions).zip(stored))
            .filter(|((_, version), cached)| {
                cached.as_ref().is_none_or(|cached| cached.version < *version)
            })
            .map(|((key, _), _)| key)
            .collect();
        self.counters.repaired.add(behind.len() as u64);
        self.refresh(&behind).await
    }

    /// Loads the key if need be, and keeps it in Redis for at least `time`.
    pub async fn pin(&self, key: &str, time: Duration) -> Result<()> {
        let (redis_key, mut conn) = (self.redis_key(key), self.backend.redis.conn());
        if !redis::Cmd::exists(&redis_key).query_async::<bool>(&mut conn).await? {
            self.refresh(&[key.to_owned()]).await?;
            self.counters.preloaded.add(1);
        }
        let mut extend = redis::Cmd::pexpire(&redis_key, time.as_millis() as i64);
        Ok(extend.arg("GT").exec_async(&mut conn).await?)
    }

    /// Returns whether Redis had an entry. Other instances may keep theirs for a second more.
    pub async fn evict(&self, key: &str) -> Result<bool> {
        self.local.iter().for_each(|local| local.invalidate(key));
        Ok(redis::Cmd::del(self.redis_key(key)).query_async(&mut self.backend.redis.conn()).await?)
    }

    fn get_local(&self, key: &str) -> Option<Option<Arc<S::Value>>> {
        self.local.as_ref()?.get(key).inspect(|_| self.counters.local_hit.add(1))
    }

    fn keep_locally(&self, key: &str, value: &Option<Arc<S::Value>>) {
        if let Some(local) = &self.local {
            local.insert(key.to_owned(), value.clone());
        }
    }

    async fn get_shared(
        self: &Arc<Self>,
        keys: Vec<String>,
        mut found: Found<S::Value>,
    ) -> Result<Found<S::Value>> {
        let Ok(stored) = self.read(&keys).await else {
            self.counters.miss.add(keys.len() as u64);
            found.extend(self.load_without_redis(keys).await?);
            return Ok(found);
        };
        let (mut missing, mut stale) = (Vec::new(), Vec::new());
        for (key, cached) in keys.into_iter().zip(stored) {
            let Some(cached) = cached else {
                missing.push(key);
                continue;
            };
            self.counters.count_hit(&cached);
            self.keep_locally(&key, &cached.value);
            if cached.is_stale() {
                stale.push(key.clone());
            }
            found.extend(cached.value.map(|value| (key, value)));
        }
        self.refresh_in_background(stale);
        if !missing.is_empty() {
            let asked = missing.len();
            let possible = self.source.filter(missing).await;
            self.counters.filtered.add((asked - possible.len()) as u64);
            self.counters.miss.add(possible.len() as u64);
            found.extend(self.load_shared(possible).await?);
        }
        Ok(found)
    }

    fn redis_key(&self, key: &str) -> String {
        self.backend.redis.key(format_args!("cache:{{{}:{key}}}", S::POLICY.name))
    }

    async fn read(&self, keys: &[String]) -> Result<Vec<Option<Cached<S::Value>>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let redis_keys: Vec<_> = keys.iter().map(|key| self.redis_key(key)).collect();
        let texts: Vec<Option<String>> =
            redis::cmd("MGET").arg(redis_keys).query_async(&mut self.backend.redis.conn()).await?;
        Ok(texts
            .iter()
            .map(|text| Cached::decode(text.as_deref()?, &self.backend.redis, &S::POLICY))
            .collect())
    }

    /// Stores each entry unless Redis has a newer one, and releases its lock if `lock` holds it.
    async fn fill(&self, entries: &[Entry<S::Value>], lock: Option<&str>) -> Result<()> {
        let fills = entries.iter().map(|entry| {
            entry.fill(&self.backend.redis, self.redis_key(&entry.key), S::POLICY.ttl, lock)
        });
        let filled = try_join_all(fills).boxed().await;
        if let Some(local) = &self.local {
            entries.iter().for_each(|entry| local.invalidate(&entry.key));
        }
        let outdated = filled?.into_iter().filter(|stored| !stored).count();
        self.counters.outdated_fill.add(outdated as u64);
        Ok(())
    }
}
