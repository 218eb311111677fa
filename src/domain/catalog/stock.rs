//! Locks products, and moves their units as orders and sales hold, release and sell them.
//!
//! Products are always locked in SKU order, and after any cart, order or seckill row, so that
//! transactions cannot deadlock.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

pub use super::product::MAX_UNITS;
use super::{
    Catalog, ProductRow,
    count::{self, SkuUnits},
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::Sku,
    },
    infra::db::{Locking, Statement, Tx, prelude::*, schema::products, statement},
};

/// What happens to some units of a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Move {
    /// Available units are reserved for an unpaid order or a sale.
    Hold,
    /// Reserved units become available again.
    Release,
    /// Reserved units are paid for.
    SellHeld,
    /// Units that were not reserved are paid for, as by a late payment.
    SellAvailable,
    /// Units that were sold come back with a refund.
    Restock,
}

/// Any number of moves, added up by SKU, for [`Catalog::move_stock`] to apply in one statement.
#[derive(Default)]
pub struct Moves {
    by_sku: BTreeMap<Sku, StockDelta>,
}

/// What is added to each of a product's columns. `supplied` is the units on hand plus those sold,
/// so a sale leaves it unchanged.
#[derive(Default)]
struct StockDelta {
    on_hand: i32,
    reserved: i32,
    supplied: i32,
}

impl Moves {
    pub fn add(&mut self, how: Move, sku: &Sku, units: i32) {
        let delta = self.by_sku.entry(sku.clone()).or_default();
        match how {
            Move::Hold => delta.reserved += units,
            Move::Release => delta.reserved -= units,
            Move::SellHeld => {
                delta.on_hand -= units;
                delta.reserved -= units;
            }
            Move::SellAvailable => delta.on_hand -= units,
            Move::Restock => {
                delta.on_hand += units;
                delta.supplied += units;
            }
        }
    }

    /// The statement that applies the moves, and returns each [`MovedProduct`]. Released and
    /// restocked units reduce the product's shortfall first, and only the rest become available.
    fn update(&self) -> Statement {
        let deltas = &self.by_sku;
        // Every new value is worked out from the locked row. The UPDATE's own snapshot may hold an
        // older version of the row, and Postgres would check the constraints against that first.
        statement(
            "WITH locked AS (
                 SELECT sku, shortfall,
                        products.on_hand + moves.on_hand AS on_hand,
                        products.reserved + moves.reserved AS reserved,
                        products.supplied + moves.supplied AS supplied,
                        least(shortfall, greatest(moves.on_hand - moves.reserved, 0)) AS made_up
                 FROM products
                 JOIN unnest($skus::text[], $on_hand::integer[], $reserved::integer[], $supplied::integer[])
                     AS moves (sku, on_hand, reserved, supplied) USING (sku)
                 ORDER BY products.sku FOR NO KEY UPDATE OF products
             )
             UPDATE products SET
                 on_hand = locked.on_hand - made_up,
                 reserved = locked.reserved,
                 supplied = locked.supplied - made_up,
                 shortfall = locked.shortfall - made_up,
                 version = version + 1,
                 updated_at = now()
             FROM locked WHERE products.sku = locked.sku
             RETURNING products.sku, products.version",
        )
        .bind_each("skus", deltas.keys().cloned())
        .bind_each("on_hand", deltas.values().map(|delta| delta.on_hand))
        .bind_each("reserved", deltas.values().map(|delta| delta.reserved))
        .bind_each("supplied", deltas.values().map(|delta| delta.supplied))
    }
}

/// A product whose units have moved, and the version that its row has reached.
#[derive(QueryableByName)]
#[diesel(table_name = products)]
pub struct MovedProduct {
    pub sku: String,
    pub version: i64,
}

/// Locks the rows of these SKUs, those of deleted products included.
pub async fn lock(tx: &mut Tx, skus: Vec<Sku>) -> Result<HashMap<Sku, ProductRow>> {
    lock_with(tx, skus, Locking::Wait).await
}

/// Like [`lock`], but can skip the rows that are locked elsewhere.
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

/// Locks one product, and answers NOT_FOUND if it does not exist or is deleted.
pub async fn lock_one(tx: &mut Tx, sku: &str) -> Result<ProductRow> {
    let row = lock(tx, Vec::from_iter(Sku::parse("sku", sku))).await?.remove(sku);
    let missing = || {
        UserErrorCode::NotFound.because("No product has this SKU.").at("sku").for_sku(sku).into()
    };
    row.filter(|row| !row.deleted).ok_or_else(missing)
}

/// The refusal for more units of a product than are available.
pub fn shortage(sku: &str, name: &str, available: i32) -> UserError {
    let message = match available {
        0 => format!("{name} is out of stock."),
        _ => format!("Only {available} of {name} can be ordered now."),
    };
    UserErrorCode::InsufficientStock.because(message).for_sku(sku).with_available(available)
}

/// The refusal for a product that cannot be ordered from a cart.
pub fn seckills_only(name: &str) -> UserError {
    UserErrorCode::ProductUnavailable.because(format!("{name} is sold only in flash sales."))
}

impl Catalog {
    /// Applies the moves with the deferred writes of `tx`, so that a popular product's row is not
    /// kept locked for a round trip of their own. A constraint in Postgres fails the transaction if
    /// they would oversell, so lock the products and check them before holding units.
    pub fn move_stock(self: &Arc<Self>, tx: &mut Tx, moves: Moves) {
        if !moves.by_sku.is_empty() {
            tx.defer(moves.update());
            self.follow_up_moves(tx, moves);
        }
    }

    /// Like [`Self::move_stock`], but applies the moves at once.
    pub(super) async fn move_stock_now(
        self: &Arc<Self>,
        tx: &mut Tx,
        moves: Moves,
    ) -> Result<Vec<MovedProduct>> {
        if moves.by_sku.is_empty() {
            return Ok(Vec::new());
        }
        let moved = moves.update().load(tx).await?;
        self.follow_up_moves(tx, moves);
        Ok(moved)
    }

    /// Records the restocks among the moves, and has the products cached again after the commit.
    fn follow_up_moves(self: &Arc<Self>, tx: &mut Tx, moves: Moves) {
        let restocks: Vec<_> = (moves.by_sku.iter())
            .filter(|(_, delta)| delta.supplied != 0)
            .map(|(sku, delta)| SkuUnits { sku: sku.clone(), units: delta.supplied.into() })
            .collect();
        count::record_adjustments(tx, &restocks);
        let catalog = self.clone();
        tx.after_commit(move || catalog.note_moved(moves.by_sku.into_keys()));
    }
}
