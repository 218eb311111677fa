//! Products and their stock.
//!
//! Shoppers read products (`product`) through the cache, which `bloom` shields from made-up SKUs
//! and `cache_workers` keeps up to date. They list them through `storefront` and `search`.
//! Whatever changes a product locks its row in Postgres:
//!
//! - Orders and sales hold, release and sell units through `stock`.
//! - Admins edit products (`edit`), import them (`file`), and adjust or count their stock
//!   (`warehouse`, `count`). Each of these works out a `change`, and writes it through `save`.
//!   `details` and `listing` hold the optional fields, and `in_sales` what a seckill forbids.

mod bloom;
mod cache_workers;
mod change;
mod count;
mod details;
mod edit;
pub mod file;
mod in_sales;
mod inspect;
pub mod limit;
mod listing;
pub mod options;
mod patch;
mod product;
mod save;
mod search;
pub mod stock;
mod storefront;
mod warehouse;

use std::{
    collections::HashSet,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use self::{bloom::Bloom, product::ProductSource};
pub use self::{
    bloom::FilterState,
    details::DetailsEdit,
    edit::ProductEdit,
    patch::Patch,
    product::{Audience, Product, ProductRow},
    search::Shown,
    storefront::ProductQuery,
    warehouse::{CountResult, CountedStock},
};
use crate::{
    common::{error::Result, ids::Sku, money::Currency},
    infra::{
        Infra,
        cache::{Cache, CacheName, Found, KeyVersion, PageCache},
        stats::{CacheEvent, Metric},
    },
};

/// The most products that one call may save, count or look up.
const MAX_PRODUCTS_PER_CALL: usize = 1_000;

pub struct Catalog {
    infra: Arc<Infra>,
    pub currency: Currency,
    bloom: Arc<Bloom>,
    cache: Arc<Cache<ProductSource>>,
    pages: PageCache<ProductQuery, Arc<Product>>,
    /// SKUs whose stock has moved since their cache entries were last refreshed.
    moved_skus: Mutex<HashSet<String>>,
    refresh_wanted: Notify,
    warm_up_wanted: Notify,
    /// This is true until the first check of the Bloom filter, which then asks for a warm-up.
    is_starting: AtomicBool,
}

impl Catalog {
    pub fn new(infra: &Arc<Infra>, currency: Currency) -> Arc<Self> {
        let bloom = Arc::new(Bloom::new(infra));
        Arc::new(Self {
            infra: infra.clone(),
            currency,
            cache: Cache::new(&infra.caches, ProductSource { bloom: bloom.clone() }),
            pages: PageCache::new(&infra.caches, CacheName::ProductList),
            bloom,
            moved_skus: Mutex::default(),
            refresh_wanted: Notify::new(),
            warm_up_wanted: Notify::new(),
            is_starting: AtomicBool::new(true),
        })
    }

    /// Reads a product through the cache. Returns `None` unless an active one has exactly this SKU,
    /// and the audience may see it.
    pub async fn product(&self, audience: Audience, sku: &str) -> Result<Option<Arc<Product>>> {
        let product = if self.admit_read(sku) { self.cache.get(sku).await? } else { None };
        Ok(product.filter(|product| product.is_shown_to(audience)))
    }

    /// Reads the products among these SKUs that shoppers can see, through the cache.
    pub async fn products(&self, skus: impl IntoIterator<Item = &str>) -> Result<Found<Product>> {
        let skus: Vec<_> = skus.into_iter().filter(|sku| self.admit_read(sku)).collect();
        let mut found = self.cache.get_many(skus).await?;
        found.retain(|_, product| product.is_shown_to(Audience::Public));
        Ok(found)
    }

    /// Keeps a product's cache entry from expiring for a while.
    pub async fn pin(&self, sku: &str, duration: Duration) -> Result<()> {
        self.cache.pin(sku, duration).await
    }

    /// Compares these products' cache entries with Postgres, for `rushcart audit`.
    pub async fn wrong_entries(&self, skus: &[String]) -> Result<Vec<KeyVersion>> {
        self.cache.find_wrong(skus).await
    }

    /// Counts a read in the statistics. Returns false for text that cannot be a SKU, which is not
    /// worth asking any server about.
    pub fn admit_read(&self, sku: &str) -> bool {
        let is_sku = Sku::is_valid(sku);
        if is_sku {
            self.infra.stats.note_read(sku);
        } else {
            self.infra.stats.counter(Metric::Cache(CacheEvent::Invalid), "product").add(1);
        }
        is_sku
    }
}
