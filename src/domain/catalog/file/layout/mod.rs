//! Recognises and reads the exports of other shop systems.
//!
//! A layout is a table of that system's titles, and a function that rewrites one of its rows into
//! what Rushcart's own columns would hold. To add one, write its file and list it in [`LAYOUTS`].

mod draft;
mod etsy;
mod google;
mod magento;
mod prestashop;
mod shopify;
mod titles;
mod vendure;
mod woocommerce;

use std::collections::BTreeMap;

pub(super) use self::draft::{Draft, ExtraColumn, FurtherCell, Memory, Place};
use self::{
    draft::{Extra, Parent},
    titles::{Titles, find},
};
use super::{column::Column, notes::Notes, table::Rows};

const LAYOUTS: [&Layout; 10] = [
    &shopify::EXPORT,
    &shopify::INVENTORY,
    &woocommerce::EXPORT,
    &woocommerce::TRANSLATED,
    &magento::EXPORT,
    &prestashop::IMPORT_FILE,
    &prestashop::PRODUCT_LIST,
    &vendure::IMPORT_FILE,
    &etsy::LISTINGS,
    &google::FEED,
];

// The notes in a summary that more than one layout gives.
const PARENT: &str = "Rows passed over because they only group other products";
const NO_PRICE: &str = "Rows passed over because they have no price";
const SKU_FROM_ID: &str = "Products without a SKU, which got one made from their ID";
const NEGATIVE_STOCK: &str = "Products whose negative stock was read as 0";
const SALE_PRICE: &str = "Products whose sale price was not loaded";

/// The note that says why a row is not a product, and so is passed over.
type PassedOver = &'static str;

/// A note for the user about the column with one of these titles.
struct ColumnNote {
    titles: Titles,
    text: &'static str,
}

pub(super) struct Layout {
    /// How a summary names the layout, such as `a Shopify export`.
    pub name: &'static str,
    /// A header belongs to this layout if it has all of these columns.
    recognised_by: &'static [Titles],
    /// The system's titles for each of Rushcart's columns. One that is not listed is not read.
    columns: &'static [(Column, Titles)],
    /// Finds the column of stock in a header that has none of the titles for it.
    find_stock: fn(&[String]) -> Option<usize>,
    /// What the first columns are, for a layout that is recognised by its cells.
    first_titles: Titles,
    /// The system's titles for the columns that say how to read the others.
    extras: &'static [(Extra, Titles)],
    /// Looks at each row before any is adapted, for a system whose rows need what later ones say.
    pub survey: Option<fn(&mut Draft, &mut Memory)>,
    /// Rewrites one row, and may remember what later rows need of it.
    adapt: fn(&mut Draft, &mut Memory) -> Result<(), PassedOver>,
    /// The notes that apply if their column is read.
    notes_if_read: &'static [ColumnNote],
    /// The notes that apply if the file has their column, and it is not read.
    notes_if_ignored: &'static [ColumnNote],
    /// What follows the fault of a SKU that is on two lines.
    pub advice_on_repeats: &'static str,
    /// Whether the system stores more decimals than it charges, so that its prices must be rounded.
    pub rounds_prices: bool,
    /// Whether, in a file with tabs between the cells, a quote may be just a part of the text.
    pub may_lack_quoting: bool,
}

impl Layout {
    const DEFAULT: Self = Self {
        name: "",
        recognised_by: &[],
        columns: &[],
        find_stock: |_| None,
        first_titles: &[],
        extras: &[],
        survey: None,
        adapt: |_, _| Ok(()),
        notes_if_read: &[],
        notes_if_ignored: &[],
        advice_on_repeats: "",
        rounds_prices: false,
        may_lack_quoting: false,
    };

    /// Finds the layout that a header belongs to.
    pub fn of(titles: &[String]) -> Option<&'static Self> {
        // A file with Rushcart's own titles has no layout, unless the layout uses the same titles.
        let has_own_titles = Column::has_own_titles(titles);
        LAYOUTS.into_iter().find(|layout| {
            layout.recognised_by.iter().all(|wanted| find(titles, wanted).is_some())
                && (!has_own_titles || layout.uses_own_titles())
        })
    }

    /// Recognises a file whose titles are in an unknown language by the rows after the cursor.
    pub fn of_cells(titles: &[String], rows: Rows) -> Option<&'static Self> {
        let fits = !Column::has_own_titles(titles) && woocommerce::has_its_cells(rows);
        fits.then_some(&woocommerce::OTHER_LANGUAGE)
    }

    pub fn is_recognised_by_cells(&self) -> bool {
        !self.first_titles.is_empty()
    }

    /// Returns a header as the layout knows it. If its language is unknown, each column that the
    /// user has named gets the layout's title, so that the layout's rules apply to it.
    pub fn translate(&self, header: &[String], indexes: &BTreeMap<Column, usize>) -> Vec<String> {
        let mut header = header.to_vec();
        if !self.is_recognised_by_cells() {
            return header;
        }
        for (title, known) in header.iter_mut().zip(self.first_titles) {
            *title = (*known).into();
        }
        for (column, index) in indexes {
            if let Some(title) = header.get_mut(*index)
                && let Some(known) = self.titles_of(*column).first()
            {
                *title = titles::numbered(known, 1);
            }
        }
        header
    }

    fn uses_own_titles(&self) -> bool {
        Column::REQUIRED
            .iter()
            .all(|column| self.titles_of(*column).iter().any(|title| column.is_own_title(title)))
    }

    pub fn titles_of(&self, column: Column) -> Titles {
        let found = self.columns.iter().find(|(other, _)| *other == column);
        found.map_or(&[], |(_, titles)| titles)
    }

    /// Finds the column that the system has for one of Rushcart's.
    pub fn find(&self, column: Column, header: &[String]) -> Option<usize> {
        let untitled = || (self.find_stock)(header).filter(|_| column == Column::Stock);
        find(header, self.titles_of(column)).or_else(untitled)
    }

    /// Whether the column at `index` is one that the system has for this one of Rushcart's.
    pub fn has_at(&self, index: usize, column: Column, header: &[String]) -> bool {
        self.titles_of(column).iter().any(|title| find(header, &[title]) == Some(index))
    }

    /// Finds those of the layout's extra columns that a header has.
    pub fn extras_in(&self, header: &[String]) -> Vec<ExtraColumn> {
        let locate = |&(kind, wanted): &(Extra, Titles)| {
            titles::find_all(header, wanted)
                .into_iter()
                .map(move |index| ExtraColumn { kind, index })
        };
        self.extras.iter().flat_map(locate).collect()
    }

    /// The notes about a file with this header. `is_read` tells whether the column with a title is
    /// read.
    pub fn notes_on(&self, header: &[String], is_read: impl Fn(&str) -> bool) -> Notes {
        let is_about_read_column =
            |note: &ColumnNote| note.titles.iter().any(|title| is_read(title));
        let mut notes = Notes::default();
        for note in self.notes_if_read {
            if is_about_read_column(note) {
                notes.about_file(note.text);
            }
        }
        for note in self.notes_if_ignored {
            if find(header, note.titles).is_some() && !is_about_read_column(note) {
                notes.about_file(note.text);
            }
        }
        notes
    }

    /// Rewrites a row by the layout's own rules. Then it deals with what other systems allow and
    /// Rushcart does not, such as a product without a SKU or with negative stock.
    pub fn apply(&self, row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
        (self.adapt)(row, memory)?;
        if row.has_price_column && row.price.is_empty() {
            return Err(NO_PRICE);
        }
        if row.sku.is_empty() && !row.id().is_empty() {
            row.sku = format!("id-{}", row.id()).into();
            row.notes.push(SKU_FROM_ID);
        }
        if row.is_oversold() {
            row.stock = "0".into();
            row.notes.push(NEGATIVE_STOCK);
        }
        let has_sale_price =
            row.extra(Extra::SalePrice).contains(|digit| matches!(digit, '1'..='9'));
        if has_sale_price {
            row.notes.push(SALE_PRICE);
        }
        Ok(())
    }
}
