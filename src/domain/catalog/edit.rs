//! Creating, changing and deleting products.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
};

use rust_decimal::Decimal;

use super::{
    Catalog, DetailsEdit, MAX_PRODUCTS_PER_CALL, Patch, ProductRow, change::ProductChange, count,
    in_sales, search, stock,
};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrors, check_count, check_range, check_text},
        ids::Sku,
        money::{Amount, Currency, Money, PriceInput, PriceList},
    },
    domain::audit_log::{Action, Actor, Detail, NewAuditEntry},
    infra::db::Tx,
};

const MAX_NAME_CHARS: usize = 255;

/// A product as an admin has asked to save it, not yet checked.
#[derive(Default)]
pub struct ProductEdit {
    pub sku: String,
    pub name: String,
    pub price: Decimal,
    /// The prices in currencies other than the shop's own.
    pub other_prices: Patch<Vec<PriceInput>>,
    pub compare_at_price: Patch<Decimal>,
    /// The stock of a new product. It is ignored for an existing one, whose sold units would
    /// otherwise come back.
    pub initial_stock: Option<i32>,
    /// When `None`, a new product is active and an old one stays as it is.
    pub active: Option<bool>,
    /// When `None`, a new product can be ordered from a cart, and an old one stays as it is.
    pub sale_only: Option<bool>,
    pub details: DetailsEdit,
}

/// An edit that has been checked, from a [`ProductEdit`] or from a row of a file.
pub(super) struct CheckedEdit {
    pub sku: Sku,
    pub name: String,
    pub price: Money,
    pub other_prices: Patch<PriceList>,
    pub compare_at_price: Patch<Amount>,
    pub initial_stock: Option<i32>,
    pub active: Option<bool>,
    pub sale_only: Option<bool>,
    pub details: DetailsEdit,
}

impl ProductEdit {
    /// Reports all of the edit's faults together. `path` is its field path in the input.
    fn check(self, path: &str, currency: Currency) -> Result<CheckedEdit, Vec<UserError>> {
        let field = |name| format!("{path}.{name}");
        let mut errors = UserErrors::default();
        let sku = errors.check(Sku::parse(&field("sku"), &self.sku));
        errors.check(check_name(field("name"), &self.name));
        let price = errors.check(currency.price(field("price"), self.price));
        let units = self.initial_stock.unwrap_or(0);
        errors.check(check_range(field("initialStock"), units, 0..=stock::MAX_UNITS));
        let other_prices = self
            .other_prices
            .map(|prices| PriceList::check(&field("prices"), &prices, Some(currency), &mut errors));
        let compare_at_price = self.compare_at_price.map(|price| {
            errors.check(currency.price(field("compareAtPrice"), price)).unwrap_or_default()
        });
        self.details.check(path, &mut errors);

        let errors = errors.into_vec();
        match (sku, price) {
            (Some(sku), Some(price)) if errors.is_empty() => Ok(CheckedEdit {
                sku,
                name: self.name,
                price: price.of(currency),
                other_prices,
                compare_at_price,
                initial_stock: self.initial_stock,
                active: self.active,
                sale_only: self.sale_only,
                details: self.details,
            }),
            _ => Err(errors.into_iter().map(|error| error.for_sku(&self.sku)).collect()),
        }
    }
}

impl CheckedEdit {
    /// Returns the product's row after this edit, still at its old version. Editing a deleted
    /// product creates a new product with its SKU.
    pub fn applied_to(self, old: Option<&ProductRow>) -> ProductRow {
        let mut row = match old.filter(|old| !old.deleted) {
            Some(existing) => {
                ProductRow { name: self.name, price: self.price.amount, ..existing.clone() }
            }
            None => {
                // Unpaid orders may still hold units of a deleted product that had this SKU.
                let reserved = old.map_or(0, |old| old.reserved);
                ProductRow {
                    on_hand: reserved.saturating_add(self.initial_stock.unwrap_or(0)),
                    reserved,
                    version: old.map_or(0, |old| old.version),
                    ..ProductRow::new(self.sku, self.name, self.price)
                }
            }
        };
        row.active = self.active.unwrap_or(row.active);
        row.sale_only = self.sale_only.unwrap_or(row.sale_only);
        self.other_prices.apply_or(PriceList::default(), &mut row.other_prices.0);
        self.compare_at_price.apply_to(&mut row.listing.0.compare_at_price);
        self.details.apply_to(&mut row);
        row
    }
}

impl Catalog {
    /// Saves all of the products or none, and returns them in the order given. A repeat changes
    /// nothing, and gets those that still exist, as they are now.
    pub async fn upsert(&self, actor: &Actor, edits: Vec<ProductEdit>) -> Result<Vec<ProductRow>> {
        let edits = self.check_edits(edits)?;
        let mut tx = self.infra.db.begin_edit().await?;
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
        let mut tx = self.infra.db.begin_edit().await?;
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
        check_sales_allow(&mut tx, &changes).await?;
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
        let mut tx = self.infra.db.begin_edit().await?;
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
        let mut user_errors = Vec::new();
        let mut seen = HashSet::new();
        let mut checked = Vec::new();
        for (index, edit) in edits.into_iter().enumerate() {
            let path = format!("products.{index}");
            if !seen.insert(edit.sku.clone()) {
                let repeat =
                    UserError::invalid(format!("{path}.sku"), "This SKU is in the list twice.");
                user_errors.push(repeat.for_sku(&edit.sku));
            }
            match edit.check(&path, self.currency) {
                Ok(edit) => checked.push(edit),
                Err(faults) => user_errors.extend(faults),
            }
        }
        if user_errors.is_empty() { Ok(checked) } else { Err(Error::User(user_errors)) }
    }
}

/// Refuses the changes that a seckill forbids, and names each by its place in the input.
async fn check_sales_allow(tx: &mut Tx, changes: &[ProductChange]) -> Result<()> {
    let mut user_errors = UserErrors::default();
    let products = ProductChange::rows_hidden_or_untracked(changes);
    for conflict in in_sales::conflicts(tx, &products).await? {
        let is_at_fault =
            |change: &ProductChange| conflict.sku.as_deref() == Some(&*change.new.sku);
        let index = changes.iter().position(is_at_fault).unwrap_or_default();
        let field = format!("products.{index}.{}", conflict.field.as_deref().unwrap_or("sku"));
        user_errors.push(conflict.at(field));
    }
    user_errors.finish()
}

pub(super) fn check_name(field: impl Display, name: &str) -> Result<(), UserError> {
    check_text(field, name, MAX_NAME_CHARS)
}
