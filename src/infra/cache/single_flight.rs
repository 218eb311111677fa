//! Single flight: one load for each key, however many readers miss it.
//!
//! Within an instance, `flights` picks the leader. Between instances, a lock in Redis picks the one
//! that asks Postgres.

use std::{mem, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::{Cache, CacheEntry, Found, Source, flights::Joined, stored::lock_key};
use crate::{
    common::{clock, error::Result},
    infra::{redis::script, trace::Span},
};

script!(LOCK = "lock.lua");

/// How often to poll for an entry that another instance is loading.
const POLL_EVERY: Duration = Duration::from_millis(15);

/// What came of trying to take a key's load lock.
enum LoadLock<V> {
    /// This instance must load the key.
    Ours,
    /// Another instance is loading the key, and Redis has no entry yet.
    Theirs,
    /// Redis has a fresh entry, or a stale one that another instance is refreshing.
    NotNeeded { value: Option<Arc<V>> },
}

impl<S: Source> Cache<S> {
    /// Loads keys that Redis lacks, sharing each load with any other readers that missed the key.
    ///
    /// The result is not copied to `Cache::local`, since a newer version may have been written
    /// during the load. The next reader gets whichever version Redis kept.
    pub(super) async fn load_shared(
        self: &Arc<Self>,
        keys: Vec<String>,
    ) -> Result<Found<S::Value>> {
        let _span = Span::named("Wait for a cache load");
        let joined = self.join_or_lead(keys);
        self.counters.shared.add(joined.followed);
        joined.found().await
    }

    /// Loads keys while Redis is down.
    ///
    /// A shared load may have begun before the reader's own write, and so return the old value.
    /// While Redis is up that is harmless, because the reader finds the written-through entry and
    /// never joins the load. While Redis is down, loads are shared only if `Policy::may_lag` is
    /// set.
    pub(super) async fn load_without_redis(
        self: &Arc<Self>,
        keys: Vec<String>,
    ) -> Result<Found<S::Value>> {
        if !S::POLICY.may_lag {
            return Ok(existing_values(self.loader.load(&keys).await?).collect());
        }
        let found = self.load_shared(keys.clone()).await?;
        for key in &keys {
            self.keep_locally(key, &found.get(key).cloned());
        }
        Ok(found)
    }

    pub(super) fn refresh_in_background(self: &Arc<Self>, stale_keys: Vec<String>) {
        if stale_keys.is_empty() {
            return;
        }
        let stale_count = stale_keys.len() as u64;
        let joined = self.join_or_lead(stale_keys);
        self.counters.refreshed.add(stale_count - joined.followed);
    }

    fn join_or_lead(self: &Arc<Self>, keys: Vec<String>) -> Joined<S::Value> {
        self.flights.join_or_lead(keys, |led_keys| self.clone().lead(led_keys))
    }

    /// Loads the keys whose locks this instance gets, and polls for those that others are loading.
    async fn lead(self: Arc<Self>, mut waiting: Vec<String>) -> Result<Found<S::Value>> {
        let lock_owner = Uuid::new_v4().to_string();
        let stop_waiting_at = Instant::now() + self.lock_ttl();
        let mut found = Found::new();
        while !waiting.is_empty() {
            let keys = mem::take(&mut waiting);
            let mut ours = Vec::new();
            let locks = try_join_all(keys.iter().map(|key| self.try_lock(key, &lock_owner))).await;
            match locks {
                Ok(locks) if Instant::now() < stop_waiting_at => {
                    for (key, lock) in keys.into_iter().zip(locks) {
                        match lock {
                            LoadLock::Ours => ours.push(key),
                            LoadLock::Theirs => waiting.push(key),
                            LoadLock::NotNeeded { value } => {
                                self.counters.shared.add(1);
                                found.extend(value.map(|value| (key, value)));
                            }
                        }
                    }
                }
                // Redis is down, or another instance takes too long, so load without the locks.
                _ => ours = keys,
            }
            if !ours.is_empty() {
                let entries = self.loader.load(&ours).await?;
                // A failed write to Redis is ignored, since the readers can still be answered.
                self.fill(&entries, Some(&lock_owner)).await.ok();
                found.extend(existing_values(entries));
            } else if !waiting.is_empty() {
                sleep(POLL_EVERY).await;
            }
        }
        Ok(found)
    }

    /// How long a load lock lasts: half of a request's timeout. If the lock's holder crashes, a
    /// waiting reader has the other half to load the key itself.
    fn lock_ttl(&self) -> Duration {
        self.backend.timeout / 2
    }

    async fn try_lock(&self, key: &str, lock_owner: &str) -> Result<LoadLock<S::Value>> {
        let redis_key = self.redis_key(key);
        let (text, has_lock): (Option<String>, bool) = LOCK
            .key(&redis_key)
            .key(lock_key(&redis_key))
            .arg(lock_owner)
            .arg(self.lock_ttl().as_millis() as u64)
            .arg(clock::now().timestamp_millis())
            .invoke_async(&mut self.backend.redis.conn())
            .await?;
        if has_lock {
            return Ok(LoadLock::Ours);
        }
        let Some(text) = text else { return Ok(LoadLock::Theirs) };
        Ok(match self.decode(&text) {
            Some(stored) => LoadLock::NotNeeded { value: stored.value },
            // The entry cannot be decoded, but `lock.lua` may count it as fresh and give nobody the
            // lock. So load it without the lock.
            None => LoadLock::Ours,
        })
    }
}

/// The items of a [`Found`]: each entry that has a value, by its key.
fn existing_values<V>(entries: Vec<CacheEntry<V>>) -> impl Iterator<Item = (String, Arc<V>)> {
    entries.into_iter().filter_map(|entry| Some((entry.key, entry.value?)))
}
