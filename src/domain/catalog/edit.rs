//! Creating, changing and deleting products.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
};

use rust_decimal::Decimal;

use super::{
    Catalog, MAX_PRODUCTS_PER_CALL, ProductRow, change::ProductChange, count, search, stock,
};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrors, check_count, check_range, check_text},
        ids::Sku,
        money::{Amount, Currency},
    },
    domain::audit_log::{Action, Actor, Detail, NewAuditEntry},
    infra::db::{Json, Tx},
};

const MAX_NAME_CHARS: usize = 255;

/// A product as an admin has asked to save it, not yet checked.
pub struct ProductEdit {
    pub sku: String,
    pub name: String,
    pub price: Decimal,
    /// The stock of a new product. It is ignored for an existing one, whose sold units would
    /// otherwise come back.
    pub initial_stock: Option<i32>,
    /// When `None`, a new product is active and an old one stays as it is.
    pub active: Option<bool>,
    /// When `None`, a new product can be ordered from a cart, and an old one stays as it is.
    pub sale_only: Option<bool>,
}

/// An edit that has been checked, from a [`ProductEdit`] or from a row of a file.
pub(super) struct CheckedEdit {
    pub sku: Sku,
    pub name: String,
    pub price: Amount,
    pub currency: Currency,
    pub initial_stock: Option<i32>,
    pub active: Option<bool>,
    pub sale_only: Option<bool>,
}

impl CheckedEdit {
    /// Returns the product's row after this edit, still at its old version. Editing a deleted
    /// product creates a new product with its SKU.
    pub fn applied_to(&self, old: Option<&ProductRow>) -> ProductRow {
        let existing = old.filter(|old| !old.deleted);
        // Unpaid orders may still hold units of a deleted product that had this SKU.
        let reserved = old.map_or(0, |old| old.reserved);
        let on_hand = match existing {
            Some(existing) => existing.on_hand,
            None => reserved.saturating_add(self.initial_stock.unwrap_or(0)),
        };
        ProductRow {
            sku: self.sku.clone(),
            name: self.name.clone(),
            price: self.price,
            currency: self.currency,
            other_prices: Json(existing.map(|old| old.other_prices.0.clone()).unwrap_or_default()),
            listing: Json(existing.map(|old| old.listing.0.clone()).unwrap_or_default()),
            group: existing.and_then(|old| old.group.clone()),
            visible_from: existing.and_then(|old| old.visible_from),
            tracks_stock: existing.is_none_or(|old| old.tracks_stock),
            max_per_customer: existing.and_then(|old| old.max_per_customer),
            limit_from: existing.and_then(|old| old.limit_from),
            active: self.active.or(existing.map(|old| old.active)).unwrap_or(true),
            deleted: false,
            sale_only: self.sale_only.or(existing.map(|old| old.sale_only)).unwrap_or(false),
            on_hand,
            reserved,
            shortfall: existing.map_or(0, |old| old.shortfall),
            version: old.map_or(0, |old| old.version),
        }
    }
}

impl Catalog {
    /// Saves all of the products or none, and returns them in the order given. A repeat changes
    /// nothing, and gets those that still exist, as they are now.
    pub async fn upsert(&self, actor: &Actor, edits: Vec<ProductEdit>) -> Result<Vec<ProductRow>> {
        let edits = self.check_edits(edits)?;
        let mut tx = self.infra.db.begin().await?;
        if actor.is_repeating(&mut tx).await? {
            drop(tx);
            let skus = Vec::from_iter(edits.iter().map(|edit| edit.sku.to_string()));
            return self.stock_levels(&skus).await;
        }
        let generation = self.bloom.lock_generation(&mut tx).await?;
        let skus = edits.iter().map(|edit| edit.sku.clone()).collect();
        let locked = stock::lock(&mut tx, skus).await?;
        self.apply_edits(actor, tx, generation, locked, edits).await
    }

    /// Saves one product, with an edit that depends on what it is now. `edit` is given the product,
    /// if it exists, and nobody else can change it until the edit is saved.
    pub async fn upsert_one(
        &self,
        actor: &Actor,
        sku: &str,
        edit: impl FnOnce(Option<&ProductRow>) -> Result<ProductEdit>,
    ) -> Result<ProductRow> {
        let mut tx = self.infra.db.begin().await?;
        let generation = self.bloom.lock_generation(&mut tx).await?;
        let locked = stock::lock(&mut tx, Vec::from_iter(Sku::parse("sku", sku))).await?;
        let existing = locked.get(sku).filter(|row| !row.deleted);
        let edits = self.check_edits(vec![edit(existing)?])?;
        let saved = self.apply_edits(actor, tx, generation, locked, edits).await?.pop();
        saved.ok_or_else(|| Error::internal("no product was saved"))
    }

    /// Applies the edits and commits. `tx` must have locked the catalog's `generation` and the
    /// products' existing rows. `locked` holds those rows.
    async fn apply_edits(
        &self,
        actor: &Actor,
        mut tx: Tx,
        generation: i64,
        mut locked: HashMap<Sku, ProductRow>,
        edits: Vec<CheckedEdit>,
    ) -> Result<Vec<ProductRow>> {
        let mut changes = Vec::new();
        for edit in edits {
            let old = locked.remove(&edit.sku);
            let new = edit.applied_to(old.as_ref());
            changes.push(ProductChange::new(old, new));
        }
        search::index(&mut tx, &ProductChange::rows_to_index(&changes)).await?;
        self.bloom.add(&mut tx, generation, &ProductChange::new_skus(&changes)).await?;
        count::record_as_counted_now(&mut tx, ProductChange::rows_with_stock_replaced(&changes))
            .await?;
        let changed = changes.iter().filter(|change| change.changes_anything());
        let log_entries = changed
            .map(|change| NewAuditEntry {
                subject: change.new.sku.to_string(),
                detail: Detail::ProductSaved { change: change.diff() },
            })
            .collect();
        actor.log_each(&mut tx, Action::ProductSaved, log_entries).await?;
        self.commit_rows(tx, &ProductChange::rows_to_write(&changes)).await?;
        Ok(changes.into_iter().map(|change| change.new).collect())
    }

    /// Deletes a product. Carts keep their lines, and unpaid orders keep their units.
    pub async fn delete(&self, actor: &Actor, sku: &str) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        if actor.is_repeating(&mut tx).await? {
            return Ok(());
        }
        let row = stock::lock_one(&mut tx, sku).await?;
        let detail = Detail::ProductDeleted { name: row.name.clone() };
        actor.log(&mut tx, Action::ProductDeleted, sku, detail).await?;
        self.commit_rows(tx, &[ProductRow { deleted: true, version: row.version + 1, ..row }]).await
    }

    /// Checks every edit, and reports all of their faults together.
    fn check_edits(&self, edits: Vec<ProductEdit>) -> Result<Vec<CheckedEdit>> {
        check_count("products", &edits, MAX_PRODUCTS_PER_CALL)?;
        let mut user_errors = UserErrors::default();
        let mut seen = HashSet::new();
        let mut checked = Vec::new();
        for (index, edit) in edits.into_iter().enumerate() {
            let ProductEdit { sku, name, price, initial_stock, active, sale_only } = edit;
            let field = |name| format!("products.{index}.{name}");
            let for_sku = |error: UserError| error.for_sku(&sku);

            let parsed_sku = user_errors.check(Sku::parse(&field("sku"), &sku).map_err(for_sku));
            if !seen.insert(sku.clone()) {
                let repeat = UserError::invalid(field("sku"), "This SKU is in the list twice.");
                user_errors.push(for_sku(repeat));
            }
            user_errors.check(check_name(field("name"), &name).map_err(for_sku));
            let price =
                user_errors.check(self.currency.price(field("price"), price).map_err(for_sku));
            let units = initial_stock.unwrap_or(0);
            let in_range = check_range(field("initialStock"), units, 0..=stock::MAX_UNITS);
            user_errors.check(in_range.map_err(for_sku));

            if let Some(sku) = parsed_sku
                && let Some(price) = price
            {
                checked.push(CheckedEdit {
                    sku,
                    name,
                    price,
                    currency: self.currency,
                    initial_stock,
                    active,
                    sale_only,
                });
            }
        }
        user_errors.finish()?;
        Ok(checked)
    }
}

pub(super) fn check_name(field: impl Display, name: &str) -> Result<(), UserError> {
    check_text(field, name, MAX_NAME_CHARS)
}
