//! Recognises and reads the exports of other shop systems.
//!
//! A layout is a table of that system's titles, and a function that rewrites one of its rows into
//! what Rushcart's own columns would hold. To add one, write its file and list it in [`LAYOUTS`].

mod draft;
mod google;
mod magento;
mod prestashop;
mod shopify;
mod vendure;
mod woocommerce;

pub(super) use self::draft::{Draft, ExtraColumn, FurtherCell, Memory, Place};
use self::draft::{Extra, Parent};
use super::{column::Column, notes::Notes, title::position};

const LAYOUTS: [&Layout; 8] = [
    &shopify::EXPORT,
    &shopify::INVENTORY,
    &woocommerce::EXPORT,
    &magento::EXPORT,
    &prestashop::IMPORT_FILE,
    &prestashop::PRODUCT_LIST,
    &vendure::IMPORT_FILE,
    &google::FEED,
];

// The notes in a summary that more than one layout gives.
const PARENT: &str = "Rows passed over because they only group other products";
const NO_PRICE: &str = "Rows passed over because they have no price";
const SKU_FROM_ID: &str = "Products without a SKU, which got one made from their ID";
const NEGATIVE_STOCK: &str = "Products whose negative stock was read as 0";
const SALE_PRICE: &str = "Products whose sale price was not loaded";

/// The titles that one column has in a system's various versions, the preferred one first.
type Titles = &'static [&'static str];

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
    /// The system's titles for the columns that say how to read the others.
    extras: &'static [(Extra, Titles)],
    /// Looks at each row before any is adapted, for a system whose rows need what later ones say.
    pub survey: Option<fn(&Draft, &mut Memory)>,
    /// Rewrites one row, and may remember what later rows need of it.
    adapt: fn(&mut Draft, &mut Memory) -> Result<(), PassedOver>,
    /// The notes that apply if their column is read.
    notes_if_read: &'static [ColumnNote],
    /// The notes that apply if the file has their column, and it is not read.
    notes_if_ignored: &'static [ColumnNote],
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
        extras: &[],
        survey: None,
        adapt: |_, _| Ok(()),
        notes_if_read: &[],
        notes_if_ignored: &[],
        rounds_prices: false,
        may_lack_quoting: false,
    };

    /// Finds the layout that a header belongs to.
    pub fn of(titles: &[String]) -> Option<&'static Self> {
        // A file with Rushcart's own titles has no layout, unless the layout uses the same titles.
        let has_own_titles = Column::has_own_titles(titles);
        LAYOUTS.into_iter().find(|layout| {
            layout.recognised_by.iter().all(|wanted| position(titles, wanted).is_some())
                && (!has_own_titles || layout.uses_own_titles())
        })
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

    /// Finds those of the layout's extra columns that a header has.
    pub fn extras_in(&self, titles: &[String]) -> Vec<ExtraColumn> {
        let locate = |&(kind, wanted): &(Extra, Titles)| {
            Some(ExtraColumn { kind, index: position(titles, wanted)? })
        };
        self.extras.iter().filter_map(locate).collect()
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
            if position(header, note.titles).is_some() && !is_about_read_column(note) {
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
        if row.sku.is_empty() && !row.extra(Extra::Id).is_empty() {
            row.sku = format!("id-{}", row.extra(Extra::Id)).into();
            row.notes.push(SKU_FROM_ID);
        }
        if row.is_oversold() {
            row.stock = "0";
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
