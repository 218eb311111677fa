//! What an edit does to one product, whether it comes from the API, the dashboard or a file.

use std::collections::BTreeSet;

use super::ProductRow;
use crate::{
    common::money::Currency,
    domain::audit_log::{Diff, FieldDiff, ProductDiff},
};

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

    /// Whether anything but the stock of an existing product changes.
    pub fn changes_more_than_stock(&self) -> bool {
        let Some(old) = self.old.as_ref().filter(|old| !old.deleted) else { return false };
        let is_stock =
            |field: &FieldDiff| matches!(field, FieldDiff::Stock(_) | FieldDiff::Shortfall(_));
        self.changes_anything() && !field_diffs(old, &self.new).iter().all(is_stock)
    }

    pub fn changed_rows<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<&'a ProductRow> {
        let changed = changes.into_iter().filter(|change| change.changes_anything());
        changed.map(|change| &change.new).collect()
    }

    pub fn rows_to_write<'a>(changes: impl IntoIterator<Item = &'a Self>) -> Vec<ProductRow> {
        Self::changed_rows(changes).into_iter().cloned().collect()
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

    /// The products that had a row before, and are now hidden until another time or no longer
    /// track their stock. A seckill may forbid either.
    pub fn rows_hidden_or_untracked<'a>(
        changes: impl IntoIterator<Item = &'a Self>,
    ) -> Vec<ProductRow> {
        let may_conflict = |Self { old, new }: &&Self| {
            old.as_ref().is_some_and(|old| {
                (new.is_hidden() && new.visible_from != old.visible_from)
                    || (old.tracks_stock && !new.tracks_stock)
            })
        };
        Self::rows_to_write(changes.into_iter().filter(may_conflict))
    }

    pub fn diff(&self) -> ProductDiff {
        let new = &self.new;
        let sku = new.sku.clone();
        let Some(old) = self.old.as_ref().filter(|old| !old.deleted) else {
            let bare = ProductRow::new(sku.clone(), String::new(), new.price.of(new.currency));
            return ProductDiff::Created {
                sku,
                name: new.name.clone(),
                price: new.price,
                stock: new.unreserved(),
                active: new.active,
                sale_only: new.sale_only,
                details: detail_diffs(&bare, new),
            };
        };
        ProductDiff::Changed { sku, fields: field_diffs(old, new) }
    }
}

fn field_diffs(old: &ProductRow, new: &ProductRow) -> Vec<FieldDiff> {
    let fields = [
        Diff::between(&old.name, &new.name).map(FieldDiff::Name),
        Diff::between(&old.price, &new.price).map(FieldDiff::Price),
        Diff::between(&old.on_hand, &new.on_hand).map(FieldDiff::Stock),
        Diff::between(&old.shortfall, &new.shortfall).map(FieldDiff::Shortfall),
        Diff::between(&old.active, &new.active).map(FieldDiff::Active),
        Diff::between(&old.sale_only, &new.sale_only).map(FieldDiff::SaleOnly),
    ];
    fields.into_iter().flatten().chain(detail_diffs(old, new)).collect()
}

/// The differences in the optional fields.
fn detail_diffs(old: &ProductRow, new: &ProductRow) -> Vec<FieldDiff> {
    let prices = old.other_prices.iter().chain(new.other_prices.iter());
    let currencies = BTreeSet::from_iter(prices.map(|price| price.currency));
    let price_diff = |currency: Currency| {
        let amount = |row: &ProductRow| row.price_in(currency).map(|price| price.amount);
        let diff = Diff::between(&amount(old), &amount(new))?;
        Some(FieldDiff::PriceIn { currency, diff })
    };
    let others = [
        Diff::between(&old.listing.compare_at_price, &new.listing.compare_at_price)
            .map(FieldDiff::CompareAtPrice),
        Diff::between(&old.group, &new.group).map(FieldDiff::Group),
        Diff::between(&old.listing.options, &new.listing.options).map(FieldDiff::Options),
        Diff::between(&old.visible_from, &new.visible_from).map(FieldDiff::VisibleFrom),
        Diff::between(&old.tracks_stock, &new.tracks_stock).map(FieldDiff::TracksStock),
        Diff::between(&old.max_per_customer, &new.max_per_customer).map(FieldDiff::MaxPerCustomer),
        Diff::between(&old.limit_from, &new.limit_from).map(FieldDiff::LimitFrom),
        Diff::between(&old.listing.image_url, &new.listing.image_url).map(FieldDiff::ImageUrl),
        Diff::between(&old.listing.url, &new.listing.url).map(FieldDiff::Url),
    ];
    currencies.into_iter().map(price_diff).chain(others).flatten().collect()
}
