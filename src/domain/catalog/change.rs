//! What an edit does to one product, whether it comes from a call or from a file.

use std::fmt::Display;

use super::ProductRow;
use crate::common::money::Currency;

/// A product before and after an edit.
pub(super) struct ProductChange {
    /// This is `None` if the SKU has never had a row. A deleted product still has one.
    pub old: Option<ProductRow>,
    pub new: ProductRow,
}

impl ProductChange {
    /// Gives `new` the next version, unless it is the same as `old`.
    pub fn new(old: Option<ProductRow>, mut new: ProductRow) -> Self {
        if old.as_ref() != Some(&new) {
            new.version += 1;
        }
        Self { old, new }
    }

    pub fn changes_anything(&self) -> bool {
        self.old.as_ref().is_none_or(|old| old.version != self.new.version)
    }

    /// Whether the product is new, or takes the SKU of a deleted one.
    pub fn is_creation(&self) -> bool {
        self.old.as_ref().is_none_or(|old| old.deleted)
    }

    /// Whether an existing product gets another name or price, or is offered in another way.
    pub fn changes_more_than_stock(&self) -> bool {
        let Some(old) = self.old.as_ref().filter(|old| !old.deleted) else { return false };
        old.name != self.new.name
            || old.price != self.new.price
            || old.active != self.new.active
            || old.sale_only != self.new.sale_only
    }

    pub fn rows_to_write<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<ProductRow> {
        let changed = changes.into_iter().filter(|change| change.changes_anything());
        changed.map(|change| change.new.clone()).collect()
    }

    /// The products that the search index must learn of: those that are new or renamed.
    pub fn rows_to_index<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<ProductRow> {
        let renamed =
            |change: &&Self| change.old.as_ref().is_none_or(|old| old.name != change.new.name);
        Self::rows_to_write(changes.into_iter().filter(renamed))
    }

    pub fn new_skus<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let created = changes.into_iter().filter(|change| change.is_creation());
        created.map(|change| change.new.sku.to_string()).collect()
    }

    /// The products that had a row before, and whose stock has been set to a new number.
    pub fn rows_with_stock_replaced<'a>(
        changes: impl IntoIterator<Item = &'a Self>,
    ) -> Vec<ProductRow> {
        let is_replaced = |change: &&Self| {
            change.old.as_ref().is_some_and(|old| old.deleted || old.on_hand != change.new.on_hand)
        };
        Self::rows_to_write(changes.into_iter().filter(is_replaced))
    }

    /// Describes the change, as in `MUG: price 9.50 → 12.50`.
    pub fn describe(&self, currency: Currency) -> String {
        let new = &self.new;
        let price = currency.decimal(new.price);
        let Some(old) = self.old.as_ref().filter(|old| !old.deleted) else {
            let stock = new.available();
            let inactive = if new.active { "" } else { ", not active" };
            let sale_only = if new.sale_only { ", seckills only" } else { "" };
            let ProductRow { sku, name, .. } = new;
            return format!("{sku}: new, {name} at {price}, stock {stock}{inactive}{sale_only}");
        };
        let differences = [
            difference("name", &old.name, &new.name),
            difference("price", currency.decimal(old.price).to_string(), price.to_string()),
            difference("stock", old.on_hand, new.on_hand),
            difference("shortfall", old.shortfall, new.shortfall),
            difference("active", old.active, new.active),
            difference("seckills only", old.sale_only, new.sale_only),
        ];
        let differences: Vec<_> = differences.into_iter().flatten().collect();
        format!("{}: {}", new.sku, differences.join(", "))
    }
}

fn difference<T: Display + PartialEq>(field: &str, old: T, new: T) -> Option<String> {
    (old != new).then(|| format!("{field} {old} → {new}"))
}
