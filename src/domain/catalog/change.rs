//! What an edit does to one product, whether it comes from the API, the dashboard or a file.

use super::ProductRow;
use crate::domain::audit_log::{Diff, FieldDiff, ProductDiff};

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

    /// Whether an existing product gets another name or price, or its `active` or `sale_only`
    /// changes.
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

    pub fn diff(&self) -> ProductDiff {
        let new = &self.new;
        let sku = new.sku.clone();
        let Some(old) = self.old.as_ref().filter(|old| !old.deleted) else {
            return ProductDiff::Created {
                sku,
                name: new.name.clone(),
                price: new.price,
                stock: new.available(),
                active: new.active,
                sale_only: new.sale_only,
            };
        };
        let fields = [
            Diff::between(&old.name, &new.name).map(FieldDiff::Name),
            Diff::between(&old.price, &new.price).map(FieldDiff::Price),
            Diff::between(&old.on_hand, &new.on_hand).map(FieldDiff::Stock),
            Diff::between(&old.shortfall, &new.shortfall).map(FieldDiff::Shortfall),
            Diff::between(&old.active, &new.active).map(FieldDiff::Active),
            Diff::between(&old.sale_only, &new.sale_only).map(FieldDiff::SaleOnly),
        ];
        ProductDiff::Changed { sku, fields: fields.into_iter().flatten().collect() }
    }
}
