//! Loads a cache's entries from Postgres, under the `LoadLimiter` that all caches share.

use std::{
    collections::{HashMap, HashSet},
    marker::PhantomData,
    sync::Arc,
    time::Duration,
};

use super::{
    Backend,
    counters::Counters,
    source::{CacheEntry, Source},
};
use crate::{
    common::error::Result,
    infra::batcher::{Batch, Batcher},
};

/// [`Source::BATCHES_LOADS`] says which kind a cache has.
pub(super) enum Loader<S: Source> {
    /// Each load runs a query of its own, at once.
    Direct(SourceQuery<S>),
    /// Loads that arrive together share a query.
    Batched(Arc<Batcher<SourceQuery<S>>>),
}

impl<S: Source> Loader<S> {
    pub fn new(backend: &Arc<Backend>, counters: &Arc<Counters>) -> Self {
        let query = SourceQuery {
            backend: backend.clone(),
            counters: counters.clone(),
            source: PhantomData,
        };
        if S::BATCHES_LOADS {
            Self::Batched(Batcher::new(&backend.tasks, query))
        } else {
            Self::Direct(query)
        }
    }

    /// Returns an entry for every key, also for those that do not exist.
    pub async fn load(&self, keys: &[String]) -> Result<Vec<CacheEntry<S::Value>>> {
        match self {
            Self::Direct(query) => query.load(keys).await,
            Self::Batched(batcher) => batcher.submit((), keys.to_vec()).await,
        }
    }
}

/// Runs [`Source::load`] once the load limiter allows it, and counts what it finds.
pub(super) struct SourceQuery<S> {
    backend: Arc<Backend>,
    counters: Arc<Counters>,
    source: PhantomData<S>,
}

impl<S: Source> SourceQuery<S> {
    async fn load(&self, keys: &[String]) -> Result<Vec<CacheEntry<S::Value>>> {
        let permit = self.backend.load_limiter.acquire().await;
        let permit = permit.inspect_err(|_| self.counters.shed.add(keys.len() as u64))?;
        let mut entries = S::load(&mut *self.backend.db.conn().await?, keys).await?;
        drop(permit);

        let loaded_keys: HashSet<_> = entries.iter().map(|entry| &entry.key).collect();
        let absent_keys = keys.iter().filter(|key| !loaded_keys.contains(key));
        let absent = Vec::from_iter(absent_keys.map(|key| CacheEntry::new(key, 0, None)));
        self.counters.loaded.add(keys.len() as u64);
        self.counters.absent.add(absent.len() as u64);
        entries.extend(absent);
        Ok(entries)
    }
}

impl<S: Source> Batch for SourceQuery<S> {
    type Key = ();
    type Request = Vec<String>;
    type Response = Vec<CacheEntry<S::Value>>;
    const MAX_SIZE: usize = 1_000;
    const PAUSE: Duration = Duration::from_millis(5);

    async fn run(&self, (): (), requests: Vec<Vec<String>>) -> Result<Vec<Self::Response>> {
        // Several readers may want the same key, and a source is asked for each key once.
        let distinct_keys: HashSet<_> = requests.iter().flatten().cloned().collect();
        let entries = self.load(&Vec::from_iter(distinct_keys)).await?;
        let by_key: HashMap<_, _> = entries.iter().map(|entry| (&entry.key, entry)).collect();
        let entry_for = |key: String| {
            let CacheEntry { version, value, .. } = by_key.get(&key)?;
            Some(CacheEntry { key, version: *version, value: value.clone() })
        };
        Ok(requests
            .into_iter()
            .map(|keys| keys.into_iter().filter_map(entry_for).collect())
            .collect())
    }
}
