//! Writes the catalog as a CSV file. Importing that file again changes nothing.

use std::collections::BTreeSet;

use super::Column;
use crate::{
    common::{error::Result, money::Money, spreadsheet::Sheet, time::in_utc},
    domain::catalog::{ProductRow, options},
    infra::db::{Db, prelude::*, schema::products},
};

/// Exports every product as of one moment, in SKU order. The `stock` column holds the units on
/// hand, reserved or not. A column beyond the basic ones is there only if a product uses it.
pub async fn export(db: &Db) -> Result<Vec<u8>> {
    let all = products::table.filter(products::deleted.eq(false)).order(products::sku);
    let rows: Vec<ProductRow> =
        all.select(ProductRow::as_select()).load(&mut db.conn().await?).await?;

    let mut columns = BTreeSet::from(Column::BASIC);
    let other_prices = rows.iter().flat_map(|row| row.other_prices.iter());
    columns.extend(other_prices.map(|price| Column::PriceIn(price.currency)));
    columns.extend(
        Column::FURTHER.into_iter().filter(|column| rows.iter().any(|row| uses(row, *column))),
    );

    let mut sheet = Sheet::continued();
    sheet.row(columns.iter().map(Column::to_string))?;
    for row in &rows {
        sheet.row(columns.iter().map(|column| cell(row, *column)))?;
    }
    sheet.finish()
}

fn uses(row: &ProductRow, column: Column) -> bool {
    match column {
        Column::TracksStock => !row.tracks_stock,
        _ => cell(row, column).is_some(),
    }
}

fn cell(row: &ProductRow, column: Column) -> Option<String> {
    let amount = |price: Money| price.decimal().to_string();
    let listing = &row.listing.0;
    match column {
        Column::Sku => Some(row.sku.to_string()),
        Column::Name => Some(row.name.clone()),
        Column::Price => Some(amount(row.price.of(row.currency))),
        Column::Stock => Some(row.on_hand.to_string()),
        Column::Active => Some(row.active.to_string()),
        Column::PriceIn(currency) => row.price_in(currency).map(amount),
        Column::Currency => None,
        Column::CompareAtPrice => Some(amount(listing.compare_at_price?.of(row.currency))),
        Column::ImageUrl => listing.image_url.clone(),
        Column::Url => listing.url.clone(),
        Column::Group => row.group.clone(),
        Column::Options => {
            (!listing.options.is_empty()).then(|| options::to_text(&listing.options))
        }
        Column::VisibleFrom => row.visible_from.map(in_utc),
        Column::TracksStock => Some(row.tracks_stock.to_string()),
        Column::MaxPerCustomer => row.max_per_customer.map(|units| units.to_string()),
        Column::LimitFrom => row.limit_from.map(in_utc),
    }
}
