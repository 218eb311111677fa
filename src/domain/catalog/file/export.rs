//! Writes the catalog as a CSV file or a workbook. Importing that file again changes nothing.

use std::collections::BTreeSet;

use super::Column;
use crate::{
    common::{
        error::Result,
        export_file::{self, Format},
        money::Money,
        spreadsheet::{Cell, guard_if_it_looks_guarded},
        time::in_utc,
    },
    domain::catalog::{ProductRow, options},
    infra::db::{Db, prelude::*, schema::products},
};

/// Exports every product as of one moment, in SKU order. The `stock` column holds the units on
/// hand, reserved or not. A column beyond the basic ones is there only if a product uses it.
pub async fn export(db: &Db, format: Format) -> Result<Vec<u8>> {
    let all = products::table.filter(products::deleted.eq(false)).order(products::sku);
    let rows: Vec<ProductRow> =
        all.select(ProductRow::as_select()).load(&mut db.conn().await?).await?;

    let mut columns = BTreeSet::from(Column::BASIC);
    let other_prices = rows.iter().flat_map(|row| row.other_prices.iter());
    columns.extend(other_prices.map(|price| Column::PriceIn(price.currency)));
    columns.extend(
        Column::FURTHER.into_iter().filter(|column| rows.iter().any(|row| uses(row, *column))),
    );

    let titles = Vec::from_iter(columns.iter().map(Column::to_string));
    let header = Vec::from_iter(titles.iter().map(String::as_str));
    let cells = |row| columns.iter().map(|column| for_import(cell(row, *column), format)).collect();
    export_file::at_once(format, &header, rows.iter().map(cells))
}

/// An import removes the apostrophes of a CSV export from a workbook too, which may have been saved
/// from one. So text that begins as if it had such an apostrophe needs another.
fn for_import(cell: Option<Cell>, format: Format) -> Cell {
    match cell {
        Some(Cell::Text(text)) if format == Format::Xlsx => guard_if_it_looks_guarded(text).into(),
        other => other.into(),
    }
}

fn uses(row: &ProductRow, column: Column) -> bool {
    match column {
        Column::TracksStock => !row.tracks_stock,
        _ => cell(row, column).is_some(),
    }
}

fn cell(row: &ProductRow, column: Column) -> Option<Cell> {
    let amount = |price: Money| Cell::from(price.decimal());
    // A time is text with its offset. A date cell has no zone, so an import could only guess one.
    let time = |at| Cell::from(in_utc(at));
    let listing = &row.listing.0;
    match column {
        Column::Sku => Some(row.sku.to_string().into()),
        Column::Name => Some(row.name.as_str().into()),
        Column::Price => Some(amount(row.price.of(row.currency))),
        Column::Stock => Some(row.on_hand.into()),
        Column::Active => Some(row.active.to_string().into()),
        Column::PriceIn(currency) => row.price_in(currency).map(amount),
        Column::Currency => None,
        Column::CompareAtPrice => Some(amount(listing.compare_at_price?.of(row.currency))),
        Column::ImageUrl => listing.image_url.as_deref().map(Cell::from),
        Column::Url => listing.url.as_deref().map(Cell::from),
        Column::Group => row.group.as_deref().map(Cell::from),
        Column::Options => {
            (!listing.options.is_empty()).then(|| options::to_text(&listing.options).into())
        }
        Column::VisibleFrom => row.visible_from.map(time),
        Column::TracksStock => Some(row.tracks_stock.to_string().into()),
        Column::MaxPerCustomer => row.max_per_customer.map(Cell::from),
        Column::LimitFrom => row.limit_from.map(time),
    }
}
