//! Running a sale: pausing, resuming, ending and adding stock, and putting a change into force.

use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use uuid::Uuid;

use super::{
    Sale, Seckills, row,
    sale::{Item, not_found},
};
use crate::{
    common::{
        error::{Result, UserErrorCode, check_range},
        ids::SaleId,
    },
    domain::{
        audit_log::{Action, Actor},
        catalog::stock::MAX_UNITS,
    },
    infra::db::{
        self, Tx,
        idempotency::{self, IdempotencyKey},
    },
};

/// Whether a change turns away buyers whom the sale would have admitted before.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    TurnsBuyersAway,
    TurnsNobodyAway,
}

impl Seckills {
    pub async fn set_paused(&self, actor: &Actor, id: SaleId, paused: bool) -> Result<Arc<Sale>> {
        let (mut tx, mut sale, _) = self.lock_unended(id).await?;
        let (action, effect) = match paused {
            true => (Action::SalePaused, Effect::TurnsBuyersAway),
            false => (Action::SaleResumed, Effect::TurnsNobodyAway),
        };
        if sale.paused != paused {
            sale.paused = paused;
            row::save(&mut tx, &mut sale).await?;
            actor.log(&mut tx, action, id, "").await?;
        }
        self.commit(tx, sale, effect).await
    }

    /// Those who are already admitted still get their orders. Ending twice changes nothing.
    pub async fn end(&self, actor: &Actor, id: SaleId) -> Result<Arc<Sale>> {
        let mut tx = self.infra.db.begin().await?;
        let mut sale = row::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        if !sale.has_ended(now) {
            sale.stopped = true;
            sale.ends_at = now.trunc_subsecs(3).max(sale.starts_at);
            row::save(&mut tx, &mut sale).await?;
            actor.log(&mut tx, Action::SaleEnded, id, "").await?;
        }
        self.commit(tx, sale, Effect::TurnsBuyersAway).await
    }

    /// Takes more units of one item from its product. The waitlist is served first.
    pub async fn add_stock(
        &self,
        actor: &Actor,
        id: SaleId,
        sku: Option<&str>,
        quantity: i32,
        idempotency_key: Option<&str>,
    ) -> Result<Arc<Sale>> {
        let key = |key| {
            IdempotencyKey::new(
                "idempotencyKey",
                key,
                [&actor.name, "seckillAddStock"],
                &(id, sku, quantity),
            )
        };
        let key = idempotency_key.map(key).transpose()?;
        let mut tx = self.infra.db.begin().await?;
        let mut sale = row::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        if let Some(key) = key {
            if key.first_use(&tx).await?.is_some() {
                return Ok(Arc::new(sale));
            }
            idempotency::store(&mut tx, key).await?;
        }
        check_unended(&sale, db::now(&tx).await?)?;
        check_range("quantity", quantity, 1..=MAX_UNITS - sale.total())?;
        let position = sale.find_item(sku)?;
        let item = sale.item_mut(position).ok_or_else(not_found)?;

        let sku_field = if sku.is_some() { "sku" } else { "id" };
        let own_field =
            |field: &str| if field.ends_with("sku") { sku_field } else { "quantity" }.to_owned();
        let added = [Item::new(item.sku.clone(), item.price, quantity)];
        self.reserve(&mut tx, &[], &added).await.map_err(|error| error.map_fields(own_field))?;
        item.total += quantity;
        let detail = format!("{quantity} more of {}, to {}.", item.sku, item.total);
        actor.log(&mut tx, Action::SaleRestocked, id, detail).await?;
        row::save(&mut tx, &mut sale).await?;
        self.commit(tx, sale, Effect::TurnsNobodyAway).await
    }

    /// Also returns Postgres's clock.
    pub(super) async fn lock_unended(&self, id: SaleId) -> Result<(Tx, Sale, DateTime<Utc>)> {
        let mut tx = self.infra.db.begin().await?;
        let sale = row::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        check_unended(&sale, now)?;
        Ok((tx, sale, now))
    }

    /// Commits, and has the change in force before the admin hears back.
    ///
    /// If Redis cannot be told, it may go on admitting buyers on the old terms. A change that
    /// turns buyers away then ends the sale's epoch, so that Postgres gives none of them an order.
    /// That also rejects those who were admitted just before, as the two cannot be told apart.
    pub(super) async fn commit(&self, tx: Tx, sale: Sale, effect: Effect) -> Result<Arc<Sale>> {
        tx.commit().await?;
        match self.sync(&sale).await {
            // The reconciler does this too, so a failure here only delays it.
            Ok(synced) => _ = tokio::join!(self.follow_up(&sale, synced, true), self.pin(&sale)),
            Err(error) => {
                tracing::warn!(sale = %sale.id, %error, "a change to a sale has not reached Redis yet");
                if effect == Effect::TurnsBuyersAway {
                    self.end_epoch(&sale).await?;
                }
            }
        }
        self.wake_reconciler();
        Ok(Arc::new(sale))
    }

    async fn end_epoch(&self, known: &Sale) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        // A later epoch was built from the changed row.
        let sale = row::lock(&mut tx, known.id).await?;
        if let Some(mut sale) = sale.filter(|sale| sale.epoch == known.epoch && !sale.closed) {
            sale.epoch = Uuid::new_v4();
            row::save(&mut tx, &mut sale).await?;
        }
        tx.commit().await
    }
}

fn check_unended(sale: &Sale, now: DateTime<Utc>) -> Result<()> {
    if sale.has_ended(now) {
        let message = "A sale that has ended cannot be changed.";
        return Err(UserErrorCode::InvalidState.because(message).at("id").into());
    }
    Ok(())
}
