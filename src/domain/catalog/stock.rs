//! Exact stock, in Postgres.
//!
//! Rows are always locked in SKU order, and after any cart, order or seckill row, so that
//! transactions cannot deadlock.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{Catalog, ProductRow, count};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::Sku,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{
        Locking, Tx,
        idempotency::{self, IdempotencyKey},
        prelude::*,
        schema::products,
        statement,
    },
};

pub const MAX_UNITS: i32 = 1_000_000_000;

/// What happens to some units of a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Hold,
    Release,
    SellHeld,
    SellAvailable,
    /// Units that were sold come back with a refund.
    Restock,
}

/// Moves, added up by SKU: the change of `on_hand`, of `reserved` and of `supplied`.
#[derive(Default)]
pub struct Moves(BTreeMap<Sku, (i32, i32, i32)>);

impl Moves {
    pub fn one(how: Move, sku: &Sku, units: i32) -> Self {
        let mut moves = Self::default();
        moves.add(how, sku, units);
        moves
    }

    pub fn add(&mut self, how: Move, sku: &Sku, units: i32) {
        let (on_hand, reserved, supplied) = self.0.entry(sku.clone()).or_default();
        match how {
            Move::Hold => *reserved += units,
            Move::Release => *reserved -= units,
            Move::SellHeld => (*on_hand, *reserved) = (*on_hand - units, *reserved - units),
            Move::SellAvailable => *on_hand -= units,
            Move::Restock => (*on_hand, *supplied) = (*on_hand + units, *supplied + units),
        }
    }
}

/// Locks the rows of these SKUs, those of deleted products included.
pub async fn lock(tx: &mut Tx, skus: Vec<Sku>) -> Result<HashMap<Sku, ProductRow>> {
    lock_with(tx, skus, Locking::Wait).await
}

pub async fn lock_with(
    tx: &mut Tx,
    skus: Vec<Sku>,
    locking: Locking,
) -> Result<HashMap<Sku, ProductRow>> {
    let rows = products::table.filter(products::sku.eq_any(skus)).order(products::sku);
    let rows = rows.select(ProductRow::as_select()).for_no_key_update();
    let rows = match locking {
        Locking::Wait => rows.load(tx).await?,
        Locking::Skip => rows.skip_locked().load(tx).await?,
    };
    Ok(rows.into_iter().map(|row: ProductRow| (row.sku.clone(), row)).collect())
}

/// Locks a product that must exist.
pub async fn lock_one(tx: &mut Tx, sku: &str) -> Result<ProductRow> {
    let row = lock(tx, Vec::from_iter(Sku::parse("sku", sku))).await?.remove(sku);
    let missing = || {
        UserErrorCode::NotFound.because("No product has this SKU.").at("sku").for_sku(sku).into()
    };
    row.filter(|row| !row.deleted).ok_or_else(missing)
}

pub fn shortage(sku: &str, name: &str, available: i32) -> UserError {
    let message = match available {
        0 => format!("{name} is out of stock."),
        _ => format!("Only {available} of {name} can be ordered now."),
    };
    UserErrorCode::InsufficientStock.because(message).for_sku(sku).with_available(available)
}

pub fn seckills_only(name: &str) -> UserError {
    UserErrorCode::ProductUnavailable.because(format!("{name} is sold only in flash sales."))
}

impl Catalog {
    /// Postgres's constraint refuses a move that would oversell, so check before you hold.
    /// Units that come free make up for a shortfall before any is available.
    pub async fn move_stock(self: &Arc<Self>, tx: &mut Tx, moves: Moves) -> Result<()> {
        if moves.0.is_empty() {
            return Ok(());
        }
        let skus: Vec<_> = moves.0.keys().cloned().collect();
        // Every new value comes from the locked row. Postgres checks constraints before it notices
        // that the statement's own snapshot has an older one.
        statement(
            "WITH locked AS (
                 SELECT sku, shortfall, products.on_hand + moves.on_hand AS on_hand,
                        products.reserved + moves.reserved AS reserved,
                        products.supplied + moves.supplied AS supplied,
                        least(shortfall, greatest(moves.on_hand - moves.reserved, 0)) AS made_up
                 FROM products JOIN unnest(?::text[], ?::integer[], ?::integer[], ?::integer[])
                     AS moves (sku, on_hand, reserved, supplied) USING (sku)
                 ORDER BY products.sku FOR NO KEY UPDATE OF products
             )
             UPDATE products SET
                 on_hand = locked.on_hand - made_up, reserved = locked.reserved,
                 supplied = locked.supplied - made_up, shortfall = locked.shortfall - made_up,
                 version = version + 1, updated_at = now()
             FROM locked WHERE products.sku = locked.sku",
        )
        .bind_next(skus.clone())
        .bind_next_each(moves.0.values().map(|(on_hand, ..)| *on_hand))
        .bind_next_each(moves.0.values().map(|(_, reserved, _)| *reserved))
        .bind_next_each(moves.0.values().map(|(.., supplied)| *supplied))
        .execute(tx)
        .await?;
        let restocked = moves.0.into_iter().map(|(sku, (.., supplied))| (sku, supplied));
        count::note_adjustments(tx, &Vec::from_iter(restocked.filter(|(_, units)| *units != 0)))
            .await?;
        let catalog = self.clone();
        tx.after_commit(move || catalog.note_moved(skus));
        Ok(())
    }

    pub async fn stock_level(&self, sku: &str) -> Result<Option<ProductRow>> {
        Ok(self.stock_levels(&[sku.to_owned()]).await?.pop())
    }

    /// Adds units that arrived, or takes away units that were lost.
    pub async fn adjust_stock(
        &self,
        actor: &Actor,
        sku: &str,
        delta: i32,
        idempotency_key: Option<&str>,
    ) -> Result<ProductRow> {
        let key = |key| {
            IdempotencyKey::new("idempotencyKey", key, [&actor.name, "stockAdjust"], &(sku, delta))
        };
        let key = idempotency_key.map(key).transpose()?;
        let mut tx = self.infra.db.begin().await?;
        let mut row = lock_one(&mut tx, sku).await?;
        if let Some(key) = key {
            if key.first_use(&tx).await?.is_some() {
                return Ok(row);
            }
            idempotency::store(&mut tx, key).await?;
        }
        let available = row.available();
        if delta < -available {
            let message =
                format!("Only {available} units are not reserved, so no more can be taken away.");
            let error = UserErrorCode::InsufficientStock.because(message).with_available(available);
            return Err(error.at("delta").for_sku(sku).into());
        }
        row.set_real_units(row.real_units().saturating_add(delta));
        if delta > 0 && row.on_hand > MAX_UNITS {
            let message = format!("A product can have at most {MAX_UNITS} units.");
            return Err(UserErrorCode::LimitExceeded
                .because(message)
                .at("delta")
                .for_sku(sku)
                .into());
        }
        if delta != 0 {
            let detail = format!("By {delta:+}, to {} on hand.", row.on_hand);
            actor.log(&mut tx, Action::StockAdjusted, sku, detail).await?;
            count::note_adjustments(&mut tx, &[(row.sku.clone(), delta)]).await?;
        }
        row.version += 1;
        self.save(tx, std::slice::from_ref(&row)).await?;
        Ok(row)
    }
}
