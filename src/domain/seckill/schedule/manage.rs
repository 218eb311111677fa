//! Running a sale: pausing, resuming, ending and adding stock.

use std::sync::Arc;

use chrono::{SubsecRound, TimeDelta};

use super::log::SaleDetail;
use super::{check::check_unended, commit::EffectOnBuyers, edit::Reservation};
use crate::{
    common::{
        error::{Result, check_range},
        ids::SaleId,
    },
    domain::{
        audit_log::{Action, Actor, NoDetail},
        catalog::stock::MAX_UNITS,
        seckill::{
            Seckills,
            in_postgres::sales,
            sale::{Item, Sale, not_found, unknown_item},
        },
    },
    infra::db::{
        self, Tx,
        idempotency::{self, IdempotencyKey},
    },
};

/// More units for one item of a sale.
pub struct Restock<'a> {
    /// The SKU may be left out where the sale has one item.
    pub sku: Option<&'a str>,
    pub quantity: i32,
    pub idempotency_key: Option<&'a str>,
}

impl Seckills {
    /// Stops admitting buyers until the sale is resumed. Pausing twice changes nothing.
    pub async fn pause(&self, actor: &Actor, id: SaleId) -> Result<Arc<Sale>> {
        let mut tx = self.infra.db.begin().await?;
        let is_repeat = actor.is_repeating(&mut tx).await?;
        let mut sale = lock_unended(&mut tx, id).await?;
        if !sale.paused && !is_repeat {
            sale.paused = true;
            sales::save(&mut tx, &mut sale).await?;
            actor.log(&mut tx, Action::SalePaused, id, NoDetail).await?;
        }
        self.commit(tx, sale, EffectOnBuyers::TurnsBuyersAway).await
    }

    /// Resuming a sale that is not paused changes nothing.
    pub async fn resume(&self, actor: &Actor, id: SaleId) -> Result<Arc<Sale>> {
        let mut tx = self.infra.db.begin().await?;
        let is_repeat = actor.is_repeating(&mut tx).await?;
        let mut sale = lock_unended(&mut tx, id).await?;
        if sale.paused && !is_repeat {
            sale.paused = false;
            if sale.are_orders_stopped() {
                sale.orders_released_at = Some(db::now(&tx).await?);
            }
            sales::save(&mut tx, &mut sale).await?;
            actor.log(&mut tx, Action::SaleResumed, id, NoDetail).await?;
        }
        self.commit(tx, sale, EffectOnBuyers::TurnsNobodyAway).await
    }

    /// Ends the sale now. Buyers who are already admitted still get their orders, and a draw
    /// whose start has passed is still made. Ending twice changes nothing.
    pub async fn end(&self, actor: &Actor, id: SaleId) -> Result<Arc<Sale>> {
        let mut tx = self.infra.db.begin().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        if !sale.has_ended(now) {
            sale.stopped = true;
            // Only a sale that is called off ends at its very start.
            sale.ends_at = if now < sale.starts_at {
                sale.starts_at
            } else {
                now.trunc_subsecs(3).max(sale.starts_at + TimeDelta::milliseconds(1))
            };
            sales::save(&mut tx, &mut sale).await?;
            actor.log(&mut tx, Action::SaleEnded, id, NoDetail).await?;
        }
        self.commit(tx, sale, EffectOnBuyers::TurnsBuyersAway).await
    }

    /// Moves more units from a product's stock into its item in the sale. Waiters get them before
    /// new buyers do.
    pub async fn add_stock(
        &self,
        actor: &Actor,
        id: SaleId,
        restock: Restock<'_>,
    ) -> Result<Arc<Sale>> {
        let Restock { sku, quantity, idempotency_key } = restock;
        // The hash of this tuple's JSON is stored with the key, so the tuple must not change.
        let input = (id, sku, quantity);
        let key = idempotency_key
            .map(|key| {
                IdempotencyKey::new("idempotencyKey", key, [&actor.name, "seckillAddStock"], &input)
            })
            .transpose()?;

        let mut tx = self.infra.db.begin_edit().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        if let Some(key) = key {
            if key.first_use(&tx).await?.is_some() {
                return Ok(Arc::new(sale));
            }
            idempotency::store(&mut tx, key).await?;
        }
        let now = db::now(&tx).await?;
        check_unended(&sale, now)?;
        sale.fix_units_of_draw(now);
        check_range("quantity", quantity, 1..=MAX_UNITS - sale.total())?;
        let item = sale.position_of(sku).and_then(|position| sale.item_mut(position));
        let item = item.ok_or_else(|| unknown_item(sku))?;

        // `reserve` reports errors at fields such as `items.0.sku`, so map those to this mutation's
        // own arguments.
        let sku_argument = if sku.is_some() { "sku" } else { "id" };
        let argument_for = |field: &str| {
            String::from(if field.ends_with("sku") { sku_argument } else { "quantity" })
        };
        let added = [Item { total: quantity, ..item.clone() }];
        let reserved = self.reserve(&mut tx, Reservation { give_back: &[], take: &added }).await;
        reserved.map_err(|error| error.map_fields(argument_for))?;

        item.total += quantity;
        let detail =
            SaleDetail::Restocked { sku: item.sku.clone(), added: quantity, total: item.total };
        actor.log(&mut tx, Action::SaleRestocked, id, detail).await?;
        sales::save(&mut tx, &mut sale).await?;
        self.commit(tx, sale, EffectOnBuyers::TurnsNobodyAway).await
    }
}

async fn lock_unended(tx: &mut Tx, id: SaleId) -> Result<Sale> {
    let sale = sales::lock(tx, id).await?.ok_or_else(not_found)?;
    check_unended(&sale, db::now(tx).await?)?;
    Ok(sale)
}
