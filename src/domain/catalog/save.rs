//! Writes whole product rows to Postgres, and from there to the cache.

use super::{
    Catalog, ProductRow,
    cache_workers::{CatalogChanged, PRODUCTS_PER_CACHE_WRITE},
};
use crate::{
    common::error::Result,
    infra::db::{Tx, prelude::*, statement},
};

impl Catalog {
    /// Writes the rows, commits, and updates the cache.
    pub(super) async fn commit_rows(&self, mut tx: Tx, rows: &[ProductRow]) -> Result<()> {
        self.write_rows(&mut tx, rows).await?;
        tx.commit().await?;
        self.cache_rows(rows).await;
        Ok(())
    }

    /// Writes rows that `tx` has locked or that are new. Pass them to [`Self::cache_rows`] after
    /// the commit.
    pub(super) async fn write_rows(&self, tx: &mut Tx, rows: &[ProductRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        // `supplied` is the units on hand plus those sold. Sales go through `move_stock` and never
        // through here, so `supplied` changes by as much as `on_hand`.
        statement(
            "INSERT INTO products (sku, name, price, active, deleted, sale_only,
                                   on_hand, reserved, shortfall, version, supplied)
             SELECT new.*, new.on_hand
             FROM unnest(
                 $sku::text[], $name::text[], $price::bigint[], $active::boolean[],
                 $deleted::boolean[], $sale_only::boolean[], $on_hand::integer[],
                 $reserved::integer[], $shortfall::integer[], $version::bigint[]
             ) AS new (sku, name, price, active, deleted, sale_only, on_hand, reserved, shortfall, version)
             ON CONFLICT (sku) DO UPDATE SET
                 name = excluded.name,
                 price = excluded.price,
                 active = excluded.active,
                 deleted = excluded.deleted,
                 sale_only = excluded.sale_only,
                 on_hand = excluded.on_hand,
                 shortfall = excluded.shortfall,
                 version = excluded.version,
                 supplied = products.supplied + excluded.on_hand - products.on_hand,
                 updated_at = now()",
        )
        .bind_each("sku", rows.iter().map(|row| row.sku.clone()))
        .bind_each("name", rows.iter().map(|row| row.name.clone()))
        .bind_each("price", rows.iter().map(|row| row.price))
        .bind_each("active", rows.iter().map(|row| row.active))
        .bind_each("deleted", rows.iter().map(|row| row.deleted))
        .bind_each("sale_only", rows.iter().map(|row| row.sale_only))
        .bind_each("on_hand", rows.iter().map(|row| row.on_hand))
        .bind_each("reserved", rows.iter().map(|row| row.reserved))
        .bind_each("shortfall", rows.iter().map(|row| row.shortfall))
        .bind_each("version", rows.iter().map(|row| row.version))
        .execute(tx)
        .await?;
        let versions = rows.iter().map(|row| (row.sku.to_string(), row.version)).collect();
        self.infra.outbox.send(tx, &CatalogChanged { versions })
    }

    /// Writes committed rows to the cache.
    pub(super) async fn cache_rows(&self, rows: &[ProductRow]) {
        for chunk in rows.chunks(PRODUCTS_PER_CACHE_WRITE) {
            let entries: Vec<_> = chunk.iter().map(ProductRow::cache_entry).collect();
            self.cache.put(&entries).await;
        }
    }
}
