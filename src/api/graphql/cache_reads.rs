//! Notes what a public query reads from the caches. Each caller who shares its answer counts as
//! having read the same from memory, so that the dashboard's hit rates and hottest products still
//! say what shoppers ask for.

use std::sync::Arc;

use async_graphql::Context;
use parking_lot::Mutex;

use crate::{
    domain::shop::Shop,
    infra::{
        cache::CacheName,
        stats::{CacheEvent, Metric},
    },
};

pub enum CacheRead {
    Product { sku: String },
    Of(CacheName),
}

/// Only a public query has this in its context.
#[derive(Default)]
pub struct CacheReads(Mutex<Vec<CacheRead>>);

impl CacheReads {
    pub fn note(ctx: &Context<'_>, read: impl FnOnce() -> CacheRead) {
        if let Some(reads) = ctx.data_opt::<Arc<Self>>() {
            reads.0.lock().push(read());
        }
    }

    pub fn take(&self) -> Vec<CacheRead> {
        std::mem::take(&mut self.0.lock())
    }
}

impl CacheRead {
    pub fn count_again(&self, shop: &Shop) {
        let cache = match self {
            Self::Product { sku } if shop.catalog.admit_read(sku) => CacheName::Product,
            Self::Product { .. } => return,
            Self::Of(cache) => *cache,
        };
        shop.stats.counter(Metric::Cache(CacheEvent::LocalHit), cache).add(1);
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Product { sku } => size_of::<Self>() + sku.len(),
            Self::Of(_) => size_of::<Self>(),
        }
    }
}
