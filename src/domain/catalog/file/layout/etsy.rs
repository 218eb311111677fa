//! Etsy's download of the listings that are for sale, with English or French titles.
//!
//! A listing has one row, however many variations it has. That row has all their SKUs in one cell,
//! and one price and one quantity for them all.

use super::{Column, Draft, Extra, Layout, Memory, PassedOver, Titles, draft::unescape_html};

const TITLE: Titles = &["TITLE", "TITRE"];
const CURRENCY: Titles = &["CURRENCY_CODE", "CODE_DEVISE"];
const QUANTITY: Titles = &["QUANTITY", "QUANTITÉ"];
const VARIATIONS: Titles = &["VARIATION {n} VALUES", "VALEURS VARIATION {n}"];

const NO_SKU: &str = "Listings passed over because they have no SKU";
const SEVERAL_SKUS: &str =
    "Listings passed over because their stock cannot be split among their several SKUs";
const ONE_SKU: &str = "Listings whose variations share one SKU, and were loaded as one product";

pub const LISTINGS: Layout = Layout {
    name: "an Etsy export",
    recognised_by: &[TITLE, CURRENCY, QUANTITY, &["IMAGE1", VARIATIONS[0], VARIATIONS[1]]],
    columns: &[
        (Column::Sku, &["SKU", "RÉFÉRENCE"]),
        (Column::Name, TITLE),
        (Column::Price, &["PRICE", "PRIX"]),
        (Column::Stock, QUANTITY),
        (Column::Currency, CURRENCY),
        (Column::ImageUrl, &["IMAGE1"]),
    ],
    extras: &[(Extra::Option, VARIATIONS)],
    adapt,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, _: &mut Memory) -> Result<(), PassedOver> {
    // The file has no id from which a SKU could be made, and a title changes too often.
    if row.sku.is_empty() {
        return Err(NO_SKU);
    }
    if row.sku.contains(',') {
        return Err(SEVERAL_SKUS);
    }
    if row.extras(Extra::Option).any(|values| values.contains(',')) {
        row.notes.push(ONE_SKU);
    }
    row.name = unescape_html(&row.name).into();
    Ok(())
}
