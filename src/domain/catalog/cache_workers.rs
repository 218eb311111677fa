//! The workers that keep the product cache warm and up to date.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    Catalog,
    bloom::{self, FilterCheck},
    stock::Moves,
};
use crate::{
    common::error::Result,
    infra::{
        cache::KeyVersion,
        db::{Tx, prelude::*, schema::products},
        queue::{Message, Queue},
        stats::{CacheEvent, Metric},
    },
};

/// A popular product's stock moves with every order, so its cache entry is refreshed at most this
/// often.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
const WARM_UP_PRODUCTS: i64 = 2_000;
/// How many products are sent to Redis at once. More would delay shoppers' commands.
pub(super) const PRODUCTS_PER_CACHE_WRITE: usize = 500;

/// The message that has the cache entries of changed products checked, in case the instance died
/// between its commit and its write to the cache.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CatalogChanged {
    /// Each product's SKU, with the version that its row has reached.
    pub versions: Vec<(String, i64)>,
}

impl Message for CatalogChanged {
    const QUEUE: Queue = Queue::CatalogChanges;
}

impl Catalog {
    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::repair);
    }

    /// Starts the workers that every instance needs in order to serve products.
    pub fn start_cache_workers(self: &Arc<Self>) {
        let tasks = &self.infra.tasks;
        tasks.every("stock refresh", REFRESH_EVERY, self, Self::refresh_moved);
        tasks.every("bloom filter", bloom::CHECK_EVERY, self, Self::check_filter);
        tasks.every("cache warm-up", REFRESH_EVERY, self, Self::warm_up_when_wanted);
    }

    /// Loads the products that were last ordered or changed into the cache, and returns how many.
    pub async fn warm_up(&self) -> Result<usize> {
        self.infra.redis.ping().await?;
        let recent = products::table
            .filter(products::active.and(products::deleted.eq(false)))
            .order(products::updated_at.desc())
            .limit(WARM_UP_PRODUCTS)
            .select(products::sku);
        let skus: Vec<String> = recent.load(&mut self.infra.db.conn().await?).await?;
        for chunk in skus.chunks(PRODUCTS_PER_CACHE_WRITE) {
            self.cache.refresh(chunk).await?;
        }
        let warmed = self.infra.stats.counter(Metric::Cache(CacheEvent::Warmed), "product");
        warmed.add(skus.len() as u64);
        Ok(skus.len())
    }

    /// Moves stock, and queues a refresh of the products' cache entries with the same commit. The
    /// refresh then follows even if this instance dies, or never learns that it has committed.
    /// Orders need only [`Self::move_stock`], because their own message has that effect.
    pub async fn move_stock_and_queue_refresh(
        self: &Arc<Self>,
        tx: &mut Tx,
        moves: Moves,
    ) -> Result<()> {
        let moved = self.move_stock_now(tx, moves).await?;
        let versions = Vec::from_iter(moved.into_iter().map(|moved| (moved.sku, moved.version)));
        if !versions.is_empty() {
            self.infra.outbox.send(tx, &CatalogChanged { versions })?;
        }
        Ok(())
    }

    /// Asks for these products' cache entries to be refreshed within a second.
    pub fn note_moved(&self, skus: impl IntoIterator<Item = impl ToString>) {
        self.moved_skus.lock().extend(skus.into_iter().map(|sku| sku.to_string()));
        self.refresh_wanted.notify_one();
    }

    async fn refresh_moved(self: Arc<Self>) -> Result<()> {
        self.refresh_wanted.notified().await;
        let skus: Vec<_> = self.moved_skus.lock().drain().collect();
        for chunk in skus.chunks(PRODUCTS_PER_CACHE_WRITE) {
            if let Err(error) = self.cache.refresh(chunk).await {
                // The SKUs are put back, so that the next round tries again.
                self.note_moved(&skus);
                return Err(error);
            }
        }
        Ok(())
    }

    async fn warm_up_when_wanted(self: Arc<Self>) -> Result<()> {
        self.warm_up_wanted.notified().await;
        self.warm_up().await.inspect_err(|_| self.warm_up_wanted.notify_one())?;
        Ok(())
    }

    /// Checks the Bloom filter, and asks for a warm-up if the cache is likely to be cold.
    async fn check_filter(self: Arc<Self>) -> Result<()> {
        // A filter that was missing shows that Redis has lost its data.
        let has_lost_data = self.bloom.check().await? == FilterCheck::WasMissing;
        // While the shop was stopped, entries may have expired or have missed its last orders.
        let is_starting = self.is_starting.swap(false, Ordering::Relaxed);
        if has_lost_data || is_starting {
            self.warm_up_wanted.notify_one();
        }
        Ok(())
    }

    async fn repair(self: Arc<Self>, messages: Vec<CatalogChanged>) -> Result<()> {
        let versions = messages.into_iter().flat_map(|message| message.versions);
        let mut wanted: Vec<_> =
            versions.map(|(key, version)| KeyVersion { key, version }).collect();
        while !wanted.is_empty() {
            let chunk = wanted.split_off(wanted.len().saturating_sub(PRODUCTS_PER_CACHE_WRITE));
            self.cache.catch_up(chunk).await?;
        }
        Ok(())
    }
}
