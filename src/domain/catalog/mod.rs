//! Products and their stock.
//!
//! Shoppers read products through the cache. Whatever moves stock locks the rows in Postgres.

mod bloom;
mod cache_workers;
mod change;
mod count;
mod edit;
pub mod file;
mod inspect;
mod product;
mod search;
pub mod stock;
mod warehouse;

use std::{
    collections::HashSet,
    sync::{Arc, atomic::AtomicBool},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use self::{bloom::Bloom, product::Products};
pub use self::{
    edit::ProductEdit,
    inspect::FilterState,
    product::{Product, ProductRow},
    search::Shown,
    warehouse::CountResult,
};
use crate::{
    common::{error::Result, ids::Sku, money::Currency},
    infra::{
        Infra,
        cache::{Cache, Found},
        stats::{CacheEvent, Metric},
    },
};

pub struct Catalog {
    infra: Arc<Infra>,
    pub currency: Currency,
    bloom: Arc<Bloom>,
    cache: Arc<Cache<Products>>,
    /// SKUs whose stock has moved since their cache entries were last refreshed.
    moved: Mutex<HashSet<String>>,
    has_moved: Notify,
    is_cold: Notify,
    is_starting: AtomicBool,
}

impl Catalog {
    pub fn new(infra: &Arc<Infra>, currency: Currency) -> Arc<Self> {
        let bloom = Arc::new(Bloom::new(infra));
        Arc::new(Self {
            infra: infra.clone(),
            currency,
            cache: Cache::new(&infra.caches, Products(bloom.clone())),
            bloom,
            moved: Mutex::default(),
            has_moved: Notify::new(),
            is_cold: Notify::new(),
            is_starting: AtomicBool::new(true),
        })
    }

    /// `None` unless an active product has exactly this SKU.
    pub async fn product(&self, sku: &str) -> Result<Option<Arc<Product>>> {
        if self.is_worth_asking(sku) { self.cache.get(sku).await } else { Ok(None) }
    }

    pub async fn products(&self, skus: impl IntoIterator<Item = &str>) -> Result<Found<Product>> {
        let skus: Vec<_> = skus.into_iter().filter(|sku| self.is_worth_asking(sku)).collect();
        self.cache.get_many(skus).await
    }

    /// Keeps a product's cache entry from expiring for a while.
    pub async fn pin(&self, sku: &str, time: std::time::Duration) -> Result<()> {
        self.cache.pin(sku, time).await
    }

    pub async fn wrong_entries(&self, skus: &[String]) -> Result<Vec<(String, i64)>> {
        self.cache.wrong_entries(skus).await
    }

    fn is_worth_asking(&self, sku: &str) -> bool {
        let is_sku = Sku::is_valid(sku);
        if is_sku {
            self.infra.stats.note_read(sku);
        } else {
            self.infra.stats.counter(Metric::Cache(CacheEvent::Invalid), "product").add(1);
        }
        is_sku
    }
}
