//! A cache of a public list's pages, in this process's memory alone.

use std::{hash::Hash, sync::Arc};

use super::{
    Backend, CacheName,
    counters::Counters,
    recent::{Askers, Freshness, Recent, Weigh},
};
use crate::{
    common::error::{Error, Result},
    infra::{db::page::Page, stats::Counter},
};

/// `Query` is all that decides what a page holds.
pub struct PageCache<Query, Item> {
    recent: Recent<Query, Arc<Page<Item>>, Error>,
    loaded: Counter,
}

impl<Item: Weigh> Weigh for Arc<Page<Item>> {
    fn bytes(&self) -> usize {
        self.items.iter().map(Weigh::bytes).sum()
    }
}

impl<Query: Hash + Eq + Clone + Weigh, Item: Clone + Weigh> PageCache<Query, Item> {
    pub fn new(backend: &Backend, name: CacheName) -> Self {
        let Counters { local_hit, miss, loaded, .. } = Counters::new(&backend.stats, name);
        let askers = Askers { made: miss, shared: local_hit };
        Self { recent: Recent::new(&backend.edition, askers), loaded }
    }

    /// Returns a page that may be half a second old, and runs `load` only if there is none.
    pub async fn get(
        &self,
        query: &Query,
        load: impl Future<Output = Result<Page<Item>>>,
    ) -> Result<Page<Item>> {
        let make = async {
            let page = load.await?;
            self.loaded.add(1);
            Ok(Arc::new(page))
        };
        self.recent.get_or_make(query, Freshness::Recent, make).await.map(Arc::unwrap_or_clone)
    }
}
