//! Works out today's stock from a warehouse's count, which was taken at some past moment.
//!
//! The stock is the counted quantity, less the units paid for since, plus the adjustments and
//! restocks since. Payments, adjustments and restocks all lock the product's row, and so does a
//! count. So each of them either commits first and is included here, or commits later and changes
//! the counted stock. None is lost or applied twice.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use diesel::sql_types::{BigInt, Text};

use super::product::{MAX_UNITS, ProductRow};
use crate::{
    common::{error::Result, ids::Sku},
    infra::db::{Conn, Tx, prelude::*, schema::stock_counts, statement},
};

/// A number of units of one product. It is negative for units that went away.
#[derive(QueryableByName)]
pub(super) struct SkuUnits {
    #[diesel(sql_type = Text)]
    pub sku: Sku,
    #[diesel(sql_type = BigInt)]
    pub units: i64,
}

/// A count of some products, all as of one moment.
pub(super) struct Count {
    as_of: DateTime<Utc>,
    /// The products that have a more recent count, and so are not touched by this one.
    counted_later: HashSet<Sku>,
    /// By how many units each product's stock has changed since `as_of`.
    change_since: HashMap<Sku, i64>,
    /// The counted quantities that have been applied so far.
    applied: Vec<SkuUnits>,
}

impl Count {
    /// Reads what has happened to these products since `as_of`. The result is exact only if `conn`
    /// has locked them.
    pub async fn load(conn: &mut Conn, as_of: DateTime<Utc>, mut skus: Vec<Sku>) -> Result<Self> {
        let later = stock_counts::table
            .filter(stock_counts::sku.eq_any(&skus).and(stock_counts::as_of.gt(as_of)))
            .select(stock_counts::sku);
        let counted_later = HashSet::from_iter(later.load::<Sku>(conn).await?);
        skus.retain(|sku| !counted_later.contains(sku));

        let change_since = change_since(conn, as_of, skus).await?;
        Ok(Self { as_of, counted_later, change_since, applied: Vec::new() })
    }

    /// Whether the product tracks its stock, and has no more recent count than this one.
    pub fn applies_to(&self, row: &ProductRow) -> bool {
        row.tracks_stock && !self.counted_later.contains(&row.sku)
    }

    /// Sets the product's stock from its counted quantity. Returns false, and changes nothing, if
    /// the count does not apply to it.
    pub fn apply(&mut self, row: &mut ProductRow, quantity: i32) -> bool {
        if !self.applies_to(row) {
            return false;
        }
        let units = i64::from(quantity) + self.change_since.get(&row.sku).unwrap_or(&0);
        row.set_real_units(units.clamp((-MAX_UNITS).into(), MAX_UNITS.into()) as i32);
        self.applied.push(SkuUnits { sku: row.sku.clone(), units: quantity.into() });
        true
    }

    /// Stores the applied quantities as the products' latest counts. It also deletes the
    /// adjustments from before this count, since only an older count could need them, and older
    /// counts are now ignored.
    pub async fn record(self, tx: &mut Tx) -> Result<()> {
        statement(
            "WITH counts AS (
                 INSERT INTO stock_counts (as_of, sku, quantity)
                 SELECT $as_of, * FROM unnest($skus::text[], $quantities::bigint[])
                 ON CONFLICT (sku) DO UPDATE SET quantity = excluded.quantity, as_of = excluded.as_of
                 RETURNING sku, as_of
             )
             DELETE FROM stock_adjustments USING counts
             WHERE stock_adjustments.sku = counts.sku AND stock_adjustments.at <= counts.as_of",
        )
        .bind("as_of", self.as_of)
        .bind_each("skus", self.applied.iter().map(|counted| counted.sku.clone()))
        .bind_each("quantities", self.applied.iter().map(|counted| counted.units))
        .execute(tx)
        .await?;
        Ok(())
    }
}

/// Adds up each product's sales and adjustments since `as_of`. Sales are read from the orders, so
/// that a payment needs no extra write.
async fn change_since(
    conn: &mut Conn,
    as_of: DateTime<Utc>,
    skus: Vec<Sku>,
) -> Result<HashMap<Sku, i64>> {
    if skus.is_empty() {
        return Ok(HashMap::new());
    }
    let changes: Vec<SkuUnits> = statement(
        "SELECT sku, sum(units) AS units FROM (
             SELECT sku, -quantity AS units FROM orders JOIN order_lines ON order_id = id
             WHERE status = 'PAID' AND ended_at > $as_of AND holds_stock
             UNION ALL
             SELECT sku, units FROM stock_adjustments WHERE at > $as_of
         ) AS changes
         WHERE sku = ANY ($skus) GROUP BY sku",
    )
    .bind("as_of", as_of)
    .bind("skus", skus)
    .load(conn)
    .await?;
    Ok(changes.into_iter().map(|change| (change.sku, change.units)).collect())
}

/// Records units that came or went other than by a sale. A count that was taken before now, and is
/// reported later, must allow for them.
pub(super) fn record_adjustments(tx: &mut Tx, adjustments: &[SkuUnits]) {
    if adjustments.is_empty() {
        return;
    }
    let insert = statement(
        "INSERT INTO stock_adjustments (sku, units)
         SELECT * FROM unnest($skus::text[], $units::bigint[])",
    )
    .bind_each("skus", adjustments.iter().map(|adjustment| adjustment.sku.clone()))
    .bind_each("units", adjustments.iter().map(|adjustment| adjustment.units));
    tx.defer(insert);
}

/// Records each row's `on_hand` as a count taken now. It is for stock that an edit or an import has
/// set directly, which an older count must not overwrite.
pub(super) async fn record_as_counted_now(tx: &mut Tx, rows: Vec<ProductRow>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    statement(
        "INSERT INTO stock_counts (as_of, sku, quantity)
         SELECT clock_timestamp(), * FROM unnest($skus::text[], $quantities::integer[])
         ON CONFLICT (sku) DO UPDATE SET quantity = excluded.quantity, as_of = excluded.as_of",
    )
    .bind_each("skus", rows.iter().map(|row| row.sku.clone()))
    .bind_each("quantities", rows.iter().map(|row| row.on_hand))
    .execute(tx)
    .await?;
    Ok(())
}
