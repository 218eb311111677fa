//! Creating, changing and deleting products.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
};

use rust_decimal::Decimal;

use super::{
    Catalog, ProductRow,
    cache_workers::{CHUNK, CatalogChanged},
    change::Change,
    count, search, stock,
};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrors, check_count, check_range, check_text},
        ids::Sku,
        money::Amount,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{Tx, prelude::*, statement},
};

pub(super) const MAX_PER_CALL: usize = 1_000;
const MAX_NAME_CHARS: usize = 255;

pub struct ProductEdit {
    pub sku: String,
    pub name: String,
    pub price: Decimal,
    /// Used only for a new product, so that saving one never undoes sales.
    pub initial_stock: Option<i32>,
    /// When `None`, a new product is active and an old one stays as it is.
    pub active: Option<bool>,
    /// When `None`, a new product is on open sale and an old one stays as it is.
    pub sale_only: Option<bool>,
}

/// An edit that has been checked, from a call or from a file.
pub(super) struct Edit {
    pub sku: Sku,
    pub name: String,
    pub price: Amount,
    pub stock: Option<i32>,
    pub active: Option<bool>,
    pub sale_only: Option<bool>,
}

impl Edit {
    pub fn applied_to(&self, old: Option<&ProductRow>) -> ProductRow {
        let living = old.filter(|old| !old.deleted);
        // Unpaid orders may still hold units of a deleted product that had this SKU.
        let reserved = old.map_or(0, |old| old.reserved);
        ProductRow {
            sku: self.sku.clone(),
            name: self.name.clone(),
            price: self.price,
            active: self.active.or(living.map(|old| old.active)).unwrap_or(true),
            deleted: false,
            sale_only: self.sale_only.or(living.map(|old| old.sale_only)).unwrap_or(false),
            on_hand: living
                .map_or(reserved.saturating_add(self.stock.unwrap_or(0)), |old| old.on_hand),
            reserved,
            shortfall: living.map_or(0, |old| old.shortfall),
            version: old.map_or(0, |old| old.version),
        }
    }
}

impl Catalog {
    /// Saves all of the products or none, and returns them in the order given.
    pub async fn upsert(&self, actor: &Actor, edits: Vec<ProductEdit>) -> Result<Vec<ProductRow>> {
        let edits = self.check(edits)?;
        let mut tx = self.infra.db.begin().await?;
        let generation = self.bloom.lock_generation(&mut tx).await?;
        let skus = edits.iter().map(|edit| edit.sku.clone()).collect();
        let locked = stock::lock(&mut tx, skus).await?;
        self.apply_edits(actor, tx, generation, locked, edits).await
    }

    /// `edit` is given the product, if there is one, and nobody can change that until it is saved.
    pub async fn upsert_one(
        &self,
        actor: &Actor,
        sku: &str,
        edit: impl FnOnce(Option<&ProductRow>) -> Result<ProductEdit>,
    ) -> Result<ProductRow> {
        let mut tx = self.infra.db.begin().await?;
        let generation = self.bloom.lock_generation(&mut tx).await?;
        let locked = stock::lock(&mut tx, Vec::from_iter(Sku::parse("sku", sku))).await?;
        let edits = self.check(vec![edit(locked.get(sku).filter(|row| !row.deleted))?])?;
        let saved = self.apply_edits(actor, tx, generation, locked, edits).await?.pop();
        saved.ok_or_else(|| Error::internal("no product was saved"))
    }

    async fn apply_edits(
        &self,
        actor: &Actor,
        mut tx: Tx,
        generation: i64,
        mut locked: HashMap<Sku, ProductRow>,
        edits: Vec<Edit>,
    ) -> Result<Vec<ProductRow>> {
        let mut changes = Vec::new();
        for edit in edits {
            let old = locked.remove(&edit.sku);
            let new = edit.applied_to(old.as_ref());
            changes.push(Change::new(old, new));
        }
        search::index(&mut tx, &Change::to_index(&changes)).await?;
        self.bloom.add(&mut tx, generation, &Change::new_skus(&changes)).await?;
        count::supersede(&mut tx, Change::with_stock_replaced(&changes)).await?;
        let real = changes.iter().filter(|change| change.is_real());
        let entries = real
            .map(|change| (change.new.sku.to_string(), change.describe(self.currency)))
            .collect();
        actor.log_each(&mut tx, Action::ProductSaved, entries).await?;
        self.save(tx, &Change::to_write(&changes)).await?;
        Ok(changes.into_iter().map(|change| change.new).collect())
    }

    /// Carts keep their lines, and unpaid orders keep their units.
    pub async fn delete(&self, actor: &Actor, sku: &str) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        let row = stock::lock_one(&mut tx, sku).await?;
        actor.log(&mut tx, Action::ProductDeleted, sku, &row.name).await?;
        self.save(tx, &[ProductRow { deleted: true, version: row.version + 1, ..row }]).await
    }

    /// Writes rows, commits, and updates the cache.
    pub(super) async fn save(&self, mut tx: Tx, rows: &[ProductRow]) -> Result<()> {
        self.write(&mut tx, rows).await?;
        tx.commit().await?;
        self.write_through(rows).await;
        Ok(())
    }

    /// Writes rows that `tx` has locked or that are new.
    pub(super) async fn write(&self, tx: &mut Tx, rows: &[ProductRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        statement(
            "INSERT INTO products (sku, name, price, active, deleted, on_hand, reserved, version,
                                   sale_only, shortfall, supplied)
             SELECT *, on_hand FROM unnest(?::text[], ?::text[], ?::bigint[], ?::boolean[],
                                           ?::boolean[], ?::integer[], ?::integer[], ?::bigint[],
                                           ?::boolean[], ?::integer[])
                 AS new (sku, name, price, active, deleted, on_hand)
             ON CONFLICT (sku) DO UPDATE SET
                 name = excluded.name, price = excluded.price, active = excluded.active,
                 deleted = excluded.deleted, on_hand = excluded.on_hand, version = excluded.version,
                 sale_only = excluded.sale_only, shortfall = excluded.shortfall,
                 supplied = products.supplied + excluded.on_hand - products.on_hand, updated_at = now()",
        )
        .bind_next_each(rows.iter().map(|row| row.sku.clone()))
        .bind_next_each(rows.iter().map(|row| row.name.clone()))
        .bind_next_each(rows.iter().map(|row| row.price))
        .bind_next_each(rows.iter().map(|row| row.active))
        .bind_next_each(rows.iter().map(|row| row.deleted))
        .bind_next_each(rows.iter().map(|row| row.on_hand))
        .bind_next_each(rows.iter().map(|row| row.reserved))
        .bind_next_each(rows.iter().map(|row| row.version))
.bind_next_each(rows.iter().map(|row| row.sale_only))
.bind_next_each(rows.iter().map(|row| row.shortfall))
        .execute(tx)
        .await?;
        let versions = rows.iter().map(|row| (row.sku.to_string(), row.version)).collect();
        self.infra.outbox.send(tx, &CatalogChanged { versions })
    }

    pub(super) async fn write_through(&self, rows: &[ProductRow]) {
        for chunk in rows.chunks(CHUNK) {
            self.cache.put(&chunk.iter().map(ProductRow::entry).collect::<Vec<_>>()).await;
        }
    }

    fn check(&self, edits: Vec<ProductEdit>) -> Result<Vec<Edit>> {
        check_count("products", &edits, MAX_PER_CALL)?;
        let (mut user_errors, mut seen, mut checked) =
            (UserErrors::default(), HashSet::new(), Vec::new());
        for (index, edit) in edits.into_iter().enumerate() {
            let ProductEdit { sku, name, price, initial_stock: stock, active, sale_only } = edit;
            let field = |name| format!("products.{index}.{name}");
            let repeated = || UserError::invalid(field("sku"), "This SKU is in the list twice.");
            let price = self.currency.price(field("price"), price);
            let parsed = Sku::parse(&field("sku"), &sku);
            let checks = [
                parsed.clone().map(drop),
                seen.insert(sku.clone()).then_some(()).ok_or_else(repeated),
                check_name(field("name"), &name),
                price.clone().map(drop),
                check_range(field("initialStock"), stock.unwrap_or(0), 0..=stock::MAX_UNITS),
            ];
            for error in checks.into_iter().filter_map(Result::err) {
                user_errors.push(error.for_sku(&sku));
            }
            if let (Ok(sku), Ok(price)) = (parsed, price) {
                checked.push(Edit { sku, name, price, stock, active, sale_only });
            }
        }
        user_errors.finish().map(|()| checked)
    }
}

pub(super) fn check_name(field: impl Display, name: &str) -> Result<(), UserError> {
    check_text(field, name, MAX_NAME_CHARS)
}
