//! Commits an admin's change, and syncs it to Redis before the request returns.
//!
//! If the sync fails, Redis may go on admitting buyers on the old terms. So for a change that turns
//! buyers away, such as a pause, the sale gets a new epoch, and Postgres gives those buyers no
//! order. This also rejects tickets that were queued just before the change, because they carry the
//! same epoch.

use std::sync::Arc;

use uuid::Uuid;

use crate::{
    common::error::Result,
    domain::seckill::{Seckills, in_postgres::sales, reconciler::VersionStatus, sale::Sale},
    infra::db::Tx,
};

/// Whether a change turns away buyers whom the sale would have admitted before.
#[derive(Clone, Copy, PartialEq)]
pub enum EffectOnBuyers {
    TurnsBuyersAway,
    TurnsNobodyAway,
}

impl Seckills {
    pub(super) async fn commit(
        &self,
        tx: Tx,
        sale: Sale,
        effect: EffectOnBuyers,
    ) -> Result<Arc<Sale>> {
        tx.commit().await?;
        match self.sync(&sale).await {
            Ok(synced) => {
                // The reconciler takes both steps too, so a failure here only delays them.
                _ = tokio::join!(
                    self.after_sync(&sale, synced, VersionStatus::Unreconciled),
                    self.pin_in_cache(&sale)
                );
            }
            Err(error) => {
                tracing::warn!(sale = %sale.id, %error, "a change to a sale has not reached Redis yet");
                if effect == EffectOnBuyers::TurnsBuyersAway {
                    self.replace_epoch(&sale).await?;
                }
            }
        }
        self.infra.caches.edition.advance();
        self.wake_reconciler();
        Ok(Arc::new(sale))
    }

    /// Gives the sale a new epoch, so that admissions from the present copy in Redis get no order.
    async fn replace_epoch(&self, changed: &Sale) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        // If the epoch has already changed, the new copy in Redis includes the change.
        if let Some(mut sale) = sales::lock(&mut tx, changed.id).await?
            && sale.epoch == changed.epoch
            && !sale.closed
        {
            sale.epoch = Uuid::new_v4();
            sales::save(&mut tx, &mut sale).await?;
        }
        tx.commit().await
    }
}
