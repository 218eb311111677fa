//! Commits an admin's change, and has it in force before the admin hears back.
//!
//! If Redis cannot be told, it may go on admitting buyers on the old terms. A change that turns
//! buyers away then ends the sale's epoch, so that Postgres gives none of them an order. That also
//! rejects those who were admitted just before, as the two cannot be told apart.

use std::sync::Arc;

use uuid::Uuid;

use crate::{
    common::error::Result,
    domain::seckill::{Seckills, in_postgres::sales, reconciler::Version, sale::Sale},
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
                _ = tokio::join!(self.follow_up(&sale, synced, Version::New), self.pin(&sale));
            }
            Err(error) => {
                tracing::warn!(sale = %sale.id, %error, "a change to a sale has not reached Redis yet");
                if effect == EffectOnBuyers::TurnsBuyersAway {
                    self.end_epoch(&sale).await?;
                }
            }
        }
        self.wake_reconciler();
        Ok(Arc::new(sale))
    }

    async fn end_epoch(&self, changed: &Sale) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        // Any later epoch was built with the change, and can stay.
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
