//! Writes the catalog as a CSV file or a workbook. Importing that file again changes nothing.

use std::collections::BTreeSet;

use diesel::sql_types::{Array, BigInt, Bool, Text};
use futures_util::{StreamExt, TryStreamExt, future::ready, stream};

use super::Column;
use crate::{
    common::{
        error::Result,
        export_file::{self, ExportFile, Format, Row},
        ids::Sku,
        money::{Currency, Money},
        spreadsheet::{Cell, guard_if_it_looks_guarded},
        time::in_utc,
    },
    domain::catalog::{ProductRow, options},
    infra::db::{Db, Tx, prelude::*, schema::products, statement},
};

const PRODUCTS_AT_ONCE: i64 = 2_000;

/// Exports every product as of one moment, in SKU order. The `stock` column holds the units on
/// hand, reserved or not. A column beyond the basic ones is there only if a product uses it.
///
/// The file keeps a transaction open until it has been read, so it is not for downloads.
pub async fn export(db: &Db, format: Format) -> Result<ExportFile> {
    let mut tx = db.begin().await?;
    statement("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        .execute(&mut tx)
        .await?;
    // The transaction locks no row, and the reader may be a person with a pager.
    statement("SET LOCAL idle_in_transaction_session_timeout = 0").execute(&mut tx).await?;
    let survey = Survey::take(&mut tx).await?;

    let columns = survey.columns();
    let titles = Vec::from_iter(columns.iter().map(Column::to_string));
    let header = Vec::from_iter(titles.iter().map(String::as_str));
    let cells = move |row: &ProductRow| -> Row {
        columns.iter().map(|column| for_import(cell(row, *column), format)).collect()
    };
    let batches = stream::try_unfold(Cursor { tx, after: None }, Cursor::next_batch)
        .map_ok(move |rows| rows.iter().map(&cells).collect::<Vec<Row>>());
    let file = export_file::of(format, &header, batches.boxed(), ready(Ok(survey.count))).await?;
    Ok(if survey.is_ascii { file.without_byte_order_mark() } else { file })
}

/// What must be known of all products before the first is written.
#[derive(QueryableByName)]
struct Survey {
    #[diesel(sql_type = BigInt)]
    count: i64,
    #[diesel(sql_type = Bool)]
    is_ascii: bool,
    #[diesel(sql_type = Array<Text>)]
    other_currencies: Vec<Currency>,
    /// The titles of the further columns that some product uses.
    #[diesel(sql_type = Array<Text>)]
    further_titles: Vec<String>,
}

impl Survey {
    async fn take(tx: &mut Tx) -> Result<Self> {
        let survey = statement(
            r"SELECT count(*),
                     bool_or(concat(sku, name, product_group, listing) ~ '[^\x01-\x7f]') IS NOT TRUE AS is_ascii,
                     ARRAY (SELECT DISTINCT jsonb_object_keys(other_prices) FROM products WHERE NOT deleted)
                         AS other_currencies,
                     array_remove(ARRAY [
                         CASE WHEN bool_or(listing ? 'compareAtPrice') THEN 'compare_at_price' END,
                         CASE WHEN bool_or(listing ? 'imageUrl') THEN 'image_url' END,
                         CASE WHEN bool_or(listing ? 'url') THEN 'url' END,
                         CASE WHEN bool_or(listing ? 'options') THEN 'options' END,
                         CASE WHEN count(product_group) > 0 THEN 'group' END,
                         CASE WHEN count(visible_from) > 0 THEN 'visible_from' END,
                         CASE WHEN bool_or(NOT tracks_stock) THEN 'tracks_stock' END,
                         CASE WHEN count(max_per_customer) > 0 THEN 'max_per_customer' END,
                         CASE WHEN count(limit_from) > 0 THEN 'limit_from' END
                     ], NULL) AS further_titles
              FROM products WHERE NOT deleted",
        );
        Ok(survey.get_result(tx).await?)
    }

    fn columns(&self) -> BTreeSet<Column> {
        let prices = self.other_currencies.iter().copied().map(Column::PriceIn);
        let is_used = |column: &Column| self.further_titles.contains(&column.to_string());
        let further = Column::FURTHER.into_iter().filter(is_used);
        Column::BASIC.into_iter().chain(prices).chain(further).collect()
    }
}

/// A place in the list of products.
struct Cursor {
    tx: Tx,
    after: Option<Sku>,
}

impl Cursor {
    async fn next_batch(mut self) -> Result<Option<(Vec<ProductRow>, Self)>> {
        let after = self.after.as_deref().unwrap_or_default().to_owned();
        let rest = products::table.filter(products::deleted.eq(false).and(products::sku.gt(after)));
        let batch = rest.order(products::sku).limit(PRODUCTS_AT_ONCE);
        let rows: Vec<ProductRow> =
            batch.select(ProductRow::as_select()).load(&mut self.tx).await?;
        let Some(last) = rows.last() else { return self.tx.commit().await.map(|()| None) };
        self.after = Some(last.sku.clone());
        Ok(Some((rows, self)))
    }
}

/// An import removes the apostrophes of a CSV export from a workbook too, which may have been saved
/// from one. So text that begins as if it had such an apostrophe needs another.
fn for_import(cell: Option<Cell>, format: Format) -> Cell {
    match cell {
        Some(Cell::Text(text)) if format == Format::Xlsx => guard_if_it_looks_guarded(text).into(),
        other => other.into(),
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
