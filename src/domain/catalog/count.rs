//! The arithmetic of a count: what a quantity as of some past moment means for the stock of now.
//!
//! The stock is the quantity, less the units paid for since, plus adjustments and restocks since.
//! All of those hold the product's lock until they commit. So under that lock each is either
//! visible here, or still to be applied to the result.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use diesel::sql_types::{BigInt, Text};

use super::{ProductRow, stock::MAX_UNITS};
use crate::{
    common::{error::Result, ids::Sku},
    infra::db::{Conn, Tx, prelude::*, schema::stock_counts, statement},
};

/// A count of some products, all as of one moment.
pub(super) struct Count {
    as_of: DateTime<Utc>,
    counted_later: HashSet<Sku>,
    change_since: HashMap<Sku, i64>,
    applied: Vec<(Sku, i32)>,
}

impl Count {
    /// Reads what has happened since `as_of`, which is exact if `conn` has locked the products.
    pub async fn load(conn: &mut Conn, as_of: DateTime<Utc>, mut skus: Vec<Sku>) -> Result<Self> {
        let later = stock_counts::table
            .filter(stock_counts::sku.eq_any(&skus).and(stock_counts::as_of.gt(as_of)));
        let counted_later =
            HashSet::from_iter(later.select(stock_counts::sku).load::<Sku>(conn).await?);
        skus.retain(|sku| !counted_later.contains(sku));

        let change_since = change_since(conn, as_of, skus).await?;
        Ok(Self { as_of, counted_later, change_since, applied: Vec::new() })
    }

    /// Sets the product's stock and returns true, unless the product has a later count.
    pub fn apply(&mut self, row: &mut ProductRow, quantity: i32) -> bool {
        if self.counted_later.contains(&row.sku) {
            return false;
        }
        let units = i64::from(quantity) + self.change_since.get(&row.sku).unwrap_or(&0);
        row.set_real_units(units.clamp((-MAX_UNITS).into(), MAX_UNITS.into()) as i32);
        self.applied.push((row.sku.clone(), quantity));
        true
    }

    /// Stores what was applied. No later count can need the adjustments that this one includes.
    pub async fn record(self, tx: &mut Tx) -> Result<()> {
        statement(
            "WITH counts AS (
                 INSERT INTO stock_counts (as_of, sku, quantity)
                 SELECT ?, * FROM unnest(?::text[], ?::integer[])
                 ON CONFLICT (sku) DO UPDATE SET quantity = excluded.quantity, as_of = excluded.as_of
                 RETURNING sku, as_of
             )
             DELETE FROM stock_adjustments USING counts
             WHERE stock_adjustments.sku = counts.sku AND at <= as_of",
        )
        .bind_next(self.as_of)
        .bind_next_each(self.applied.iter().map(|(sku, _)| sku.clone()))
        .bind_next_each(self.applied.iter().map(|(_, quantity)| *quantity))
        .execute(tx)
        .await?;
        Ok(())
    }
}

/// Sales are read from the orders, so that paying one writes nothing for the sake of counts.
async fn change_since(
    conn: &mut Conn,
    as_of: DateTime<Utc>,
    skus: Vec<Sku>,
) -> Result<HashMap<Sku, i64>> {
    if skus.is_empty() {
        return Ok(HashMap::new());
    }
    let changes: Vec<(Sku, i64)> = statement(
        "SELECT sku, sum(units) FROM (
             SELECT sku, -quantity AS units FROM orders JOIN order_lines ON order_id = id
             WHERE status = 'PAID' AND ended_at > ?
             UNION ALL
             SELECT sku, units FROM stock_adjustments WHERE at > ?
         ) AS changes
         WHERE sku = ANY (?) GROUP BY sku",
    )
    .bind_next(as_of)
    .bind_next(as_of)
    .bind_next(skus)
    .returns::<(Text, BigInt)>()
    .load(conn)
    .await?;
    Ok(HashMap::from_iter(changes))
}

/// Notes units that came or went other than by a sale, for a count that is older than they are.
pub(super) async fn note_adjustments(tx: &mut Tx, units: &[(Sku, i32)]) -> Result<()> {
    if units.is_empty() {
        return Ok(());
    }
    statement(
        "INSERT INTO stock_adjustments (sku, units) SELECT * FROM unnest(?::text[], ?::integer[])",
    )
    .bind_next_each(units.iter().map(|(sku, _)| sku.clone()))
    .bind_next_each(units.iter().map(|(_, units)| *units))
    .execute(tx)
    .await?;
    Ok(())
}

/// Stock that was set outright takes the place of a product's last count, as one of this moment.
pub(super) async fn supersede(tx: &mut Tx, rows: Vec<ProductRow>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    statement(
        "INSERT INTO stock_counts (as_of, sku, quantity)
         SELECT clock_timestamp(), * FROM unnest(?::text[], ?::integer[])
         ON CONFLICT (sku) DO UPDATE SET quantity = excluded.quantity, as_of = excluded.as_of",
    )
    .bind_next_each(rows.iter().map(|row| row.sku.clone()))
    .bind_next_each(rows.iter().map(|row| row.on_hand))
    .execute(tx)
    .await?;
    Ok(())
}
