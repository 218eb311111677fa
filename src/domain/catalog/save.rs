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
        let rows = Vec::from_iter(rows);
        self.write_rows(&mut tx, &rows).await?;
        tx.commit().await?;
        self.cache_rows(&rows).await;
        Ok(())
    }

    /// Writes rows that `tx` has locked or that are new. Pass them to [`Self::cache_rows`] after
    /// the commit.
    pub(super) async fn write_rows(&self, tx: &mut Tx, rows: &[&ProductRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        // `supplied` is the units on hand plus those sold. Sales go through `move_stock` and never
        // through here, so `supplied` changes by as much as `on_hand`.
        //
        // In a select list, the arrays are read side by side. In `FROM`, Postgres would first copy
        // each of them into a table of its own.
        statement(
            "INSERT INTO products (sku, name, price, currency, other_prices, listing, product_group,
                                   visible_from, tracks_stock, max_per_customer, limit_from,
                                   limited_at, active, deleted, sale_only, on_hand, reserved,
                                   shortfall, version, supplied)
             SELECT unnest($sku::text[]), unnest($name::text[]), unnest($price::bigint[]),
                    unnest($currency::text[]), unnest($other_prices::jsonb[]),
                    unnest($listing::jsonb[]), unnest($group::text[]),
                    unnest($visible_from::timestamptz[]), unnest($tracks_stock::boolean[]),
                    unnest($max_per_customer::integer[]), unnest($limit_from::timestamptz[]),
                    unnest($limited_at::timestamptz[]), unnest($active::boolean[]),
                    unnest($deleted::boolean[]), unnest($sale_only::boolean[]),
                    unnest($on_hand::integer[]), unnest($reserved::integer[]),
                    unnest($shortfall::integer[]), unnest($version::bigint[]),
                    unnest($on_hand::integer[])
             ON CONFLICT (sku) DO UPDATE SET
                 name = excluded.name,
                 price = excluded.price,
                 other_prices = excluded.other_prices,
                 listing = excluded.listing,
                 product_group = excluded.product_group,
                 visible_from = excluded.visible_from,
                 tracks_stock = excluded.tracks_stock,
                 max_per_customer = excluded.max_per_customer,
                 limit_from = excluded.limit_from,
                 limited_at = excluded.limited_at,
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
        .bind_each("currency", rows.iter().map(|row| row.currency))
        .bind_each("other_prices", rows.iter().map(|row| row.other_prices.clone()))
        .bind_each("listing", rows.iter().map(|row| row.listing.clone()))
        .bind_each("group", rows.iter().map(|row| row.group.clone()))
        .bind_each("visible_from", rows.iter().map(|row| row.visible_from))
        .bind_each("tracks_stock", rows.iter().map(|row| row.tracks_stock))
        .bind_each("max_per_customer", rows.iter().map(|row| row.max_per_customer))
        .bind_each("limit_from", rows.iter().map(|row| row.limit_from))
        .bind_each("limited_at", rows.iter().map(|row| row.limited_at))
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
    pub(super) async fn cache_rows(&self, rows: &[&ProductRow]) {
        for chunk in rows.chunks(PRODUCTS_PER_CACHE_WRITE) {
            let entries: Vec<_> = chunk.iter().map(|row| row.cache_entry()).collect();
            self.cache.put(&entries).await;
        }
        self.infra.caches.edition.advance();
    }
}
