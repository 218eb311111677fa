//! A row as text, which its layout may rewrite before it is checked.

use std::{borrow::Cow, collections::HashMap};

use crate::domain::catalog::file::{cell, column::Column, table::Rows};

/// A column that is not loaded, but says how to read the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    /// The system's own number for the product.
    Id,
    Type,
    /// The product of which the row is a variant.
    Parent,
    /// A variant's size, colour or the like. A layout may have several.
    Option,
    /// Whether the product is shown in the storefront, apart from its status.
    Published,
    SalePrice,
    /// Whether the system counts the product's units.
    StockTracking,
    /// Whether the system's shop-wide setting overrides the row's `StockTracking`.
    DefaultStockTracking,
    /// The storefront or language that the row is for.
    StoreView,
}

/// Where a file has an extra column.
pub struct ExtraColumn {
    pub kind: Extra,
    pub index: usize,
}

/// A system's own words for whether a product is on sale, in lower case.
pub struct StatusWords {
    pub active: &'static [&'static str],
    pub inactive: &'static [&'static str],
}

/// The products that later rows may be variants of. The key is what a variant's row uses to refer
/// to its product, such as a handle or a SKU.
pub type Parents = HashMap<String, Parent>;

#[derive(Default)]
pub struct Parent {
    pub name: String,
    pub active: Option<bool>,
}

/// A row's cells, each of which is blank if the file lacks its column.
pub struct Draft<'a> {
    pub sku: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub price: &'a str,
    pub stock: &'a str,
    pub active: &'a str,
    pub has_price_column: bool,
    /// What the summary is to say of this product.
    pub notes: Vec<&'static str>,
    row: &'a Rows<'a>,
    extras: &'a [ExtraColumn],
}

impl<'a> Draft<'a> {
    pub(in super::super) fn new(
        row: &'a Rows<'a>,
        indexes: &HashMap<Column, usize>,
        extras: &'a [ExtraColumn],
    ) -> Self {
        let cell = |column: Column| row.cell(indexes.get(&column).copied());
        Self {
            sku: cell(Column::Sku).into(),
            name: cell(Column::Name).into(),
            price: cell(Column::Price),
            stock: cell(Column::Stock),
            active: cell(Column::Active),
            has_price_column: indexes.contains_key(&Column::Price),
            notes: Vec::new(),
            row,
            extras,
        }
    }

    /// The row's cells in all the extra columns of this kind.
    pub fn extras(&self, kind: Extra) -> impl Iterator<Item = &'a str> + use<'a> {
        let row = self.row;
        let columns = self.extras.iter().filter(move |column| column.kind == kind);
        columns.map(move |column| row.cell(Some(column.index)))
    }

    /// The row's cell in the first extra column of this kind, or a blank one if there is none.
    pub fn extra(&self, kind: Extra) -> &'a str {
        self.extras(kind).next().unwrap_or_default()
    }

    /// Rewrites the `active` cell from the system's words to `true` or `false`, and returns its
    /// value if it has one.
    pub fn read_active(&mut self, words: StatusWords) -> Option<bool> {
        let word = cell::keyword(self.active);
        if words.active.contains(&word.as_str()) {
            self.active = "true";
        } else if words.inactive.contains(&word.as_str()) {
            self.active = "false";
        }
        cell::active(self.active).ok().flatten()
    }

    /// Names a variant after its product, as in `Trail Sock - L / Moss`.
    pub fn name_variant<'b>(&mut self, product: &str, options: impl IntoIterator<Item = &'b str>) {
        let options =
            Vec::from_iter(options.into_iter().map(str::trim).filter(|option| !option.is_empty()));
        self.name = if product.is_empty() || options.is_empty() {
            product.to_owned().into()
        } else {
            format!("{product} - {}", options.join(" / ")).into()
        };
    }

    /// Whether the stock is negative. Some exports put an apostrophe before the minus sign, so that
    /// a spreadsheet does not take it for a formula.
    pub fn is_oversold(&self) -> bool {
        let units = self.stock.trim_start_matches('\'').strip_prefix(['-', '−']);
        units.is_some_and(|units| units.starts_with(|digit: char| digit.is_ascii_digit()))
    }

    /// Blanks a stock of 0 or less, for a product whose units the system does not count. Such a
    /// number does not mean that the product is sold out.
    pub fn forget_uncounted_stock(&mut self) {
        if self.is_oversold() || cell::stock(self.stock, self.price) == Ok(Some(0)) {
            self.stock = "";
            self.notes.push("Products whose stock is not counted there, and was not loaded");
        }
    }
}
