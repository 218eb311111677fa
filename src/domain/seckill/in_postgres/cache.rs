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
    /// Every sale enters the cache through this function. Whoever can read Redis must not foresee a
    /// draw, so the seed is left out until it is public.
    pub fn entry(sale: &Sale) -> CacheEntry<Sale> {
        let mut public = sale.clone();
        if public.awaits_draw() {
            public.seed = None;
        }
        CacheEntry::new(sale.id, sale.version, Some(public))
    }
}

impl Source for SaleSource {
    type Value = Sale;
    const POLICY: Policy =
        Policy { name: CacheName::Seckill, ttl: Duration::from_secs(600), may_lag: false };

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<CacheEntry<Sale>>> {
        let ids = keys.iter().filter_map(|key| key.parse().ok()).collect();
        Ok(sales::load_all(conn, ids).await?.iter().map(Self::entry).collect())
    }
}
