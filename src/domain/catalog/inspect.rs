//! Inspects and manages the product cache and its Bloom filter, for the dashboard.

use super::{Catalog, FilterState};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::Sku,
    },
    domain::audit_log::{Action, Actor, Detail, Loggable, NoDetail},
};

impl Catalog {
    /// Describes the Bloom filter, or returns `None` while Redis has none.
    pub async fn filter_state(&self) -> Result<Option<FilterState>> {
        self.bloom.state().await
    }

    pub async fn rebuild_filter(&self, actor: &Actor) -> Result<()> {
        if self.bloom.rebuild().await? {
            return self.log(actor, Action::FilterRebuilt, "", NoDetail).await;
        }
        Err(UserErrorCode::InvalidState.because("The catalog is being changed. Try again.").into())
    }

    /// Removes a product from the cache. Returns whether Redis had an entry.
    pub async fn evict(&self, actor: &Actor, sku: &str) -> Result<bool> {
        let was_cached = self.cache.evict(&Sku::parse("sku", sku)?).await?;
        self.infra.caches.edition.advance();
        if was_cached {
            self.log(actor, Action::CacheKeyEvicted, sku, NoDetail).await?;
        }
        Ok(was_cached)
    }

    /// Warms the cache up at an admin's request, and returns how many products were loaded.
    pub async fn warm_up_now(&self, actor: &Actor) -> Result<usize> {
        let products = self.warm_up().await?;
        self.log(actor, Action::CacheWarmed, "", Detail::CacheWarmed { products }).await?;
        Ok(products)
    }

    /// Writes an audit entry outside any transaction, since the actions here change only Redis.
    async fn log(
        &self,
        actor: &Actor,
        action: Action,
        subject: &str,
        detail: impl Loggable,
    ) -> Result<()> {
        actor.log(&mut *self.infra.db.conn().await?, action, subject, detail).await
    }
}
