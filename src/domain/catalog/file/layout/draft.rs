//! A row as text, which its layout may rewrite before it is checked.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
};

use crate::{
    common::attribute::Attribute,
    domain::catalog::{
        file::{cell, column::Column, table::Rows},
        options,
    },
};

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
    /// What the `Option` at the same position is called.
    OptionName,
    Size,
    Colour,
    Material,
    Pattern,
    AgeGroup,
    Gender,
    /// The pictures of the whole product.
    Picture,
    VariantPicture,
    /// The SKUs and options of a product's variants.
    Variants,
    /// Whether the product is shown in the storefront, apart from its status.
    Published,
    SalePrice,
    /// Whether the system counts the product's units.
    StockTracking,
    /// Whether the system's shop-wide setting overrides the row's `StockTracking`.
    DefaultStockTracking,
    /// Whether the system goes on selling the product once it has no units.
    Backorders,
    /// Whether the system's shop-wide setting overrides the row's `Backorders`.
    DefaultBackorders,
    /// How many of the last units the system does not sell.
    Threshold,
    /// Whether the system's shop-wide setting overrides the row's `Threshold`.
    DefaultThreshold,
    /// Whether the product can be bought, apart from any count of its units.
    InStock,
    /// The storefront or language that the row is for.
    StoreView,
}

/// Where a file has an extra column.
pub struct ExtraColumn {
    pub kind: Extra,
    pub index: usize,
}

/// Where a file has one of the columns beyond the basic ones.
pub struct Place {
    pub column: Column,
    pub index: usize,
    /// Whether this is the layout's own column, whose cells are in the other system's notation.
    pub is_foreign: bool,
}

/// A row's cell in one of the columns beyond the basic ones.
pub struct FurtherCell<'a> {
    pub place: &'a Place,
    pub text: Cow<'a, str>,
}

/// A system's own words for whether a product is on sale, in lower case.
pub struct StatusWords {
    pub active: &'static [&'static str],
    pub inactive: &'static [&'static str],
}

/// What a layout remembers from one row to another.
#[derive(Default)]
pub struct Memory {
    /// The products that later rows may be variants of. The key is what a variant's row uses to
    /// refer to its product, such as a handle or a SKU.
    pub parents: HashMap<String, Parent>,
    /// The variants that their product's row describes, by their own SKU.
    pub variants: HashMap<String, Variant>,
    /// For each group and each kind of option, the value that all its variants have, if they agree.
    pub shared_values: HashMap<String, Vec<Option<String>>>,
    pub seen_skus: HashSet<String>,
}

pub struct Variant {
    pub group: String,
    pub picture: String,
    pub is_product_inactive: bool,
    pub option_names: Vec<String>,
    pub option_values: Vec<String>,
}

#[derive(Default)]
pub struct Parent {
    pub name: String,
    pub active: Option<bool>,
    pub picture: String,
    pub option_names: Vec<String>,
    pub group: String,
    /// Whether the product has a stock that its variants may share.
    pub has_stock: bool,
}

/// A row's cells, each of which is blank if the file lacks its column.
pub struct Draft<'a> {
    pub sku: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub price: &'a str,
    pub stock: Cow<'a, str>,
    pub active: &'a str,
    pub further: Vec<FurtherCell<'a>>,
    pub has_price_column: bool,
    has_stock_column: bool,
    /// What the summary is to say of this product.
    pub notes: Vec<&'static str>,
    row: &'a Rows<'a>,
    extras: &'a [ExtraColumn],
}

impl<'a> Draft<'a> {
    pub(in super::super) fn new(
        row: &'a Rows<'a>,
        indexes: &BTreeMap<Column, usize>,
        further: &'a [Place],
        extras: &'a [ExtraColumn],
    ) -> Self {
        let cell = |column: Column| row.cell(indexes.get(&column).copied());
        let further_cell =
            |place: &'a Place| FurtherCell { place, text: row.cell(Some(place.index)).into() };
        Self {
            sku: cell(Column::Sku).into(),
            name: cell(Column::Name).into(),
            price: cell(Column::Price),
            stock: cell(Column::Stock).into(),
            active: cell(Column::Active),
            further: further.iter().map(further_cell).collect(),
            has_price_column: indexes.contains_key(&Column::Price),
            has_stock_column: indexes.contains_key(&Column::Stock),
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

    /// The system's own number for the product, without the `.0` that some tools add to it.
    pub fn id(&self) -> &'a str {
        let id = self.extra(Extra::Id);
        id.strip_suffix(".0").unwrap_or(id)
    }

    /// The row's cell in one of the columns beyond the basic ones, if that column is read.
    pub fn further(&self, column: Column) -> Option<&str> {
        self.further.iter().find(|cell| cell.place.column == column).map(|cell| &*cell.text)
    }

    /// Gives a cell the text that Rushcart's own file would have. A column that the user has chosen
    /// in place of the layout's stays as it is.
    pub fn rewrite(&mut self, column: Column, text: impl Into<Cow<'a, str>>) {
        let is_wanted =
            |cell: &&mut FurtherCell<'a>| cell.place.column == column && cell.place.is_foreign;
        if let Some(cell) = self.further.iter_mut().find(is_wanted) {
            cell.text = text.into();
        }
    }

    /// Uses the variant's own picture, or else its product's.
    pub fn set_picture(&mut self, of_variant: &str, of_product: &str) {
        let picture = if of_variant.is_empty() { of_product } else { of_variant };
        self.rewrite(Column::ImageUrl, picture.to_owned());
    }

    /// Pairs each value with the name at its position. A blank value is no option.
    pub fn set_options(&mut self, names: &[impl AsRef<str>], values: &[impl AsRef<str>]) {
        let mut options = Vec::new();
        for (index, value) in values.iter().map(|value| value.as_ref().trim()).enumerate() {
            let name =
                names.get(index).map(|name| name.as_ref().trim()).filter(|name| !name.is_empty());
            let key = name.map_or_else(|| format!("Option {}", index + 1), String::from);
            if !value.is_empty() {
                options.push(Attribute { key, value: value.into() });
            }
        }
        self.rewrite(Column::Options, options::to_text(&options));
    }

    /// `None` says that the file does not tell, as when a shop-wide setting decides.
    pub fn set_tracks_stock(&mut self, tracks_stock: Option<bool>) {
        let text = tracks_stock.map_or("", |tracks| if tracks { "true" } else { "false" });
        self.rewrite(Column::TracksStock, text);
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
        cell::yes_or_no(self.active).ok().flatten()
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

    /// Zeroes the stock of a product that the system no longer sells, whatever number it has.
    pub fn mark_sold_out(&mut self) {
        if matches!(cell::stock(&self.stock, self.price), Ok(Some(1..))) {
            self.notes
                .push("Products that are marked as sold out there, whose stock was read as 0");
        }
        if self.has_stock_column {
            self.stock = "0".into();
        }
    }

    /// Blanks a stock of 0 or less, for a product whose units the system does not count. Such a
    /// number does not mean that the product is sold out.
    pub fn forget_uncounted_stock(&mut self) {
        if self.is_oversold() || cell::stock(&self.stock, self.price) == Ok(Some(0)) {
            self.stock = "".into();
            self.notes.push("Products whose stock is not counted there, and was not loaded");
        }
    }
}

/// Undoes the escaping of a title that its system keeps as HTML.
pub fn unescape_html(text: &str) -> String {
    let text = text.replace("&quot;", "\"").replace("&#39;", "'").replace("&#039;", "'");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The first of some links with commas between them. A link may have commas of its own.
pub fn first_link(links: &str) -> &str {
    let ends = [", ", ",http"].into_iter().filter_map(|separator| links.find(separator));
    ends.min().and_then(|end| links.get(..end)).unwrap_or(links)
}
