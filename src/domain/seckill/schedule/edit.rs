//! Creating a sale and changing its terms.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    Sale, Seckills, Terms,
    manage::Effect,
    row,
    sale::{Head, Item, not_found},
    terms::unavailable,
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors},
        ids::{SaleId, new_id},
    },
    domain::{
        audit_log::Actor,
        catalog::stock::{self, Move, Moves},
    },
    infra::db::{
        self, Tx,
        idempotency::{self, IdempotencyKey},
    },
};

/// The terms that may still change once people have taken part on the strength of the others.
const CHANGEABLE_WHEN_OPEN: [&str; 3] = ["name", "endsAt", "paymentWindowSeconds"];

impl Seckills {
    /// Reserves the units of each item, and loads the sale into Redis.
    pub async fn create(
        &self,
        actor: &Actor,
        terms: Terms,
        idempotency_key: Option<&str>,
    ) -> Result<Arc<Sale>> {
        let key = |key| {
            IdempotencyKey::new("idempotencyKey", key, [&actor.name, "seckillCreate"], &terms)
        };
        let key = idempotency_key.map(key).transpose()?;

        let (mut tx, id) = (self.infra.db.begin().await?, new_id());
        if let Some(key) = key {
            key.lock(&mut tx).await?;
            if let Some(first) = key.first_use(&tx).await? {
                let sale = row::load(&mut tx, Vec::from_iter(first.seckill_id)).await?.pop();
                return Ok(Arc::new(sale.ok_or_else(not_found)?));
            }
            idempotency::store(&mut tx, IdempotencyKey { seckill_id: Some(id), ..key }).await?;
        }
        let (head, now) = (
            Head { id, epoch: Uuid::new_v4(), version: 1, ..Head::default() },
            db::now(&tx).await?,
        );
        let sale = terms.apply(head, self.orders.currency, self.shop_window(), now)?;
        self.check_can_open(&sale, now)?;
        self.reserve(&mut tx, &[], &sale.items).await?;
        row::insert(&mut tx, &sale).await?;

        self.log_creation(&mut tx, actor, &sale).await?;
        self.commit(tx, sale, Effect::TurnsNobodyAway).await
    }

    /// `edit` is given the sale's present terms. An edit that changes nothing does nothing.
    pub async fn update(
        &self,
        actor: &Actor,
        id: SaleId,
        edit: impl FnOnce(&mut Terms),
    ) -> Result<Arc<Sale>> {
        let (mut tx, old, now) = self.lock_unended(id).await?;
        let currency = self.orders.currency;
        let mut terms = Terms::of(&old, currency);
        let before = terms.describe();
        edit(&mut terms);
        let mut sale = terms.apply(old.head.clone(), currency, self.shop_window(), now)?;
        let mut changes: Vec<_> =
            before.into_iter().zip(Terms::of(&sale, currency).describe()).collect();
        changes.retain(|(before, after)| before != after);
        let changed = |term| changes.iter().any(|((name, _), _)| *name == term);

        if old.has_opened(now) {
            check_changeable(changes.iter().map(|((term, _), _)| *term))?;
        } else if !changes.is_empty() {
            self.check_can_open(&sale, now)?;
            // Whomever Redis admits on the old terms gets no order.
            sale.epoch = Uuid::new_v4();
        }
        if changed("items") {
            self.reserve(&mut tx, &old.items, &sale.items).await?;
        } else {
            sale.items.clone_from(&old.items);
        }
        if !changes.is_empty() {
            row::save(&mut tx, &mut sale).await?;
            self.log_update(&mut tx, actor, &old, &sale).await?;
        }
        let effect = if sale.ends_at < old.ends_at {
            Effect::TurnsBuyersAway
        } else {
            Effect::TurnsNobodyAway
        };
        self.commit(tx, sale, effect).await
    }

    /// Gives the units of `old` back to their products, and takes those of `new`.
    pub(super) async fn reserve(&self, tx: &mut Tx, old: &[Item], new: &[Item]) -> Result<()> {
        let products =
            stock::lock(tx, old.iter().chain(new).map(|item| item.sku.clone()).collect()).await?;
        let (mut moves, mut errors) = (Moves::default(), UserErrors::default());
        old.iter().for_each(|item| moves.add(Move::Release, &item.sku, item.total));
        for (index, Item { sku, total, .. }) in new.iter().enumerate() {
            let Some(product) = products.get(sku).filter(|product| product.is_on_sale()) else {
                errors.push(unavailable(sku).at(format_args!("items.{index}.sku")));
                continue;
            };
            let released = old.iter().find(|item| item.sku == *sku).map_or(0, |item| item.total);
            let available = product.available() + released;
            if available < *total {
                errors.push(
                    stock::shortage(sku, &product.name, available)
                        .at(format_args!("items.{index}.quantity")),
                );
            }
            moves.add(Move::Hold, sku, *total);
        }
        errors.finish()?;
        self.catalog.move_stock(tx, moves).await
    }

    /// Refuses a sale in which nobody could take part.
    fn check_can_open(&self, sale: &Sale, now: DateTime<Utc>) -> Result<(), UserError> {
        if sale.is_draw() && sale.starts_at <= now {
            return Err(UserError::invalid(
                "startsAt",
                "startsAt is the time of the draw, so it must be in the future.",
            ));
        }
        if (sale.pass_required || sale.early_access_at.is_some()) && !self.passes.are_set_up() {
            let field = if sale.pass_required { "passRequired" } else { "earlyAccessAt" };
            let message = "Passes need the setting RUSHCART_PASS_SECRET.";
            return Err(UserErrorCode::InvalidState.because(message).at(field));
        }
        Ok(())
    }

    fn shop_window(&self) -> i32 {
        i32::try_from(self.orders.time_to_pay.as_secs()).unwrap_or(i32::MAX)
    }
}

fn check_changeable<'a>(changed: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut errors = UserErrors::default();
    for term in changed.filter(|term| !CHANGEABLE_WHEN_OPEN.contains(term)) {
        let message = format!("{term} cannot change once the sale has opened.");
        errors.push(UserErrorCode::InvalidState.because(message).at(term));
    }
    errors.finish()
}
