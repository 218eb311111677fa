//! Single flight: one load for each key, however many readers miss it.
//!
//! Within an instance, `flights` picks the leader. Between instances, a lock in Redis picks the one
//! that asks Postgres.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::{
    Cache, Entry, Found, Source,
    flights::Joined,
    stored::{Cached, lock_key},
};
use crate::{
    common::{clock, error::Result},
    infra::redis::script,
};

script!(LOCK = "lock.lua");

/// How often to poll for an entry that another instance is loading.
const POLL_EVERY: Duration = Duration::from_millis(15);

impl<S: Source> Cache<S> {
    /// The result is not kept in this process, since a newer version may have overtaken the load.
    /// The next reader gets whichever Redis kept.
    pub(super) async fn load_shared(
        self: &Arc<Self>,
        keys: Vec<String>,
    ) -> Result<Found<S::Value>> {
        let joined = self.join_or_lead(keys);
        self.counters.shared.add(joined.followed);
        joined.found().await
    }

    /// A shared load may have begun before the reader's own write. With Redis that is harmless,
    /// because the reader finds the write-through first. Without it, only values that may lag can
    /// share a load.
    pub(super) async fn load_without_redis(
        self: &Arc<Self>,
        keys: Vec<String>,
    ) -> Result<Found<S::Value>> {
        if S::POLICY.may_lag {
            let found = self.load_shared(keys.clone()).await?;
            keys.iter().for_each(|key| self.keep_locally(key, &found.get(key).cloned()));
            return Ok(found);
        }
        Ok(self.query(&keys).await?.into_iter().filter_map(existing).collect())
    }

    pub(super) fn refresh_in_background(self: &Arc<Self>, stale: Vec<String>) {
        if !stale.is_empty() {
            let count = stale.len() as u64;
            self.counters.refreshed.add(count - self.join_or_lead(stale).followed);
        }
    }

    /// Asks Postgres, and returns an entry for every key.
    pub(super) async fn query(&self, keys: &[String]) -> Result<Vec<Entry<S::Value>>> {
        let mut entries = if S::BATCHES_LOADS {
            self.batched_loader.submit((), keys.to_vec()).await?
        } else {
            self.loader.load(keys).await?
        };
        let loaded: HashSet<_> = entries.iter().map(|entry| &entry.key).collect();
        let absent = keys.iter().filter(|key| !loaded.contains(key));
        let absent: Vec<_> = absent.map(|key| Entry::new(key, 0, None)).collect();
        self.counters.loaded.add(keys.len() as u64);
        self.counters.absent.add(absent.len() as u64);
        entries.extend(absent);
        Ok(entries)
    }

    fn join_or_lead(self: &Arc<Self>, keys: Vec<String>) -> Joined<S::Value> {
        self.flights.join_or_lead(keys, |led_keys| self.clone().lead(led_keys))
    }

    async fn lead(self: Arc<Self>, mut waiting: Vec<String>) -> Result<Found<S::Value>> {
        let owner = Uuid::new_v4().to_string();
        let give_up = Instant::now() + self.lock_time();
        let mut found = Found::new();
        while !waiting.is_empty() {
            let mut ours = Vec::new();
            let locks = try_join_all(waiting.iter().map(|key| self.lock(key, &owner))).await;
            match locks {
                Ok(locks) if Instant::now() < give_up => {
                    for (key, lock) in std::mem::take(&mut waiting).into_iter().zip(locks) {
                        match lock {
                            Lock::Ours => ours.push(key),
                            Lock::Theirs => waiting.push(key),
                            Lock::NotNeeded(value) => {
                                self.counters.shared.add(1);
                                found.extend(value.map(|value| (key, value)));
                            }
                        }
                    }
                }
                _ => ours = std::mem::take(&mut waiting),
            }
            if ours.is_empty() {
                if !waiting.is_empty() {
                    sleep(POLL_EVERY).await;
                }
                continue;
            }
            let entries = self.query(&ours).await?;
            // The readers have their answer whether or not Redis takes it.
            self.fill(&entries, Some(&owner)).await.ok();
            found.extend(entries.into_iter().filter_map(existing));
        }
        Ok(found)
    }

    /// Half of a request's timeout, which leaves the other half to take over from a crashed leader.
    fn lock_time(&self) -> Duration {
        self.backend.timeout / 2
    }

    async fn lock(&self, key: &str, owner: &str) -> Result<Lock<S::Value>> {
        let redis_key = self.redis_key(key);
        let (text, ours): (Option<String>, bool) = LOCK
            .key(&redis_key)
            .key(lock_key(&redis_key))
            .arg(owner)
            .arg(self.lock_time().as_millis() as u64)
            .arg(clock::now().timestamp_millis())
            .invoke_async(&mut self.backend.redis.conn())
            .await?;
        let cached = text.map(|text| Cached::decode(&text, &self.backend.redis, &S::POLICY));
        Ok(match cached {
            Some(Some(cached)) if !ours => Lock::NotNeeded(cached.value),
            None if !ours => Lock::Theirs,
            _ => Lock::Ours,
        })
    }
}

enum Lock<V> {
    Ours,
    Theirs,
    /// Redis has a fresh entry, or a stale one that another instance is refreshing.
    NotNeeded(Option<Arc<V>>),
}

fn existing<V>(entry: Entry<V>) -> Option<(String, Arc<V>)> {
    Some((entry.key, entry.value?))
}
