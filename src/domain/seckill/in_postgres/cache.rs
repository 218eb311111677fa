//! The cache of sales, in front of their rows.

use std::time::Duration;

use super::sales;
use crate::{
    common::error::Result,
    domain::seckill::sale::Sale,
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::Conn,
    },
};

pub struct SaleSource;

impl SaleSource {
    /// Builds a sale's cache entry; every write to the cache must use this. It omits the seed until
    /// that is public, because the result of a draw without a beacon follows from the seed alone.
    pub fn entry(sale: &Sale) -> CacheEntry<Sale> {
        let mut cached = sale.clone();
        if !cached.is_seed_public() {
            cached.seed = None;
        }
        CacheEntry::new(sale.id, sale.version, Some(cached))
    }
}

impl Source for SaleSource {
    type Value = Sale;
    const POLICY: Policy =
        Policy { name: CacheName::Seckill, ttl: Duration::from_secs(600), may_lag: false };
    /// While Redis is down, every reader of a list of sales loads them.
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<CacheEntry<Sale>>> {
        let ids = keys.iter().filter_map(|key| key.parse().ok()).collect();
        Ok(sales::load_all(conn, ids).await?.iter().map(Self::entry).collect())
    }
}
