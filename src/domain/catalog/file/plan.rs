//! Works out what each row of a file does to its product.

use chrono::{DateTime, Utc};

use super::{
    cell,
    column::Column,
    fault::{MAX_FAULTS, RowFault, cell_fault, check_no_faults, line_fault},
    read::File,
    row::Row,
    twins::{self, NewProduct},
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::Sku,
    },
    domain::catalog::{Patch, ProductRow, change::ProductChange, count::Count, in_sales},
    infra::db::{Conn, prelude::*, schema::products},
};

/// This many rows keep a statement far below its timeout.
pub(super) const ROWS_PER_STATEMENT: usize = 5_000;

/// What a file may change of products that exist, beyond what it always does.
#[derive(Clone, Copy)]
pub struct ImportMode {
    pub stock: StockMode,
    /// Whether the file also decides if they track their stock. If it did by default, an old file
    /// could put a product on sale without end.
    pub sets_tracking: bool,
}

/// What the `stock` column does to products that exist.
#[derive(Clone, Copy, PartialEq)]
pub enum StockMode {
    /// Their stock stays as it is, so that an old file cannot undo sales.
    Keep,
    /// The column sets their units on hand.
    Set,
    /// The column is a warehouse's count as of this time.
    Count(DateTime<Utc>),
}

impl StockMode {
    /// Loads the changes to these products' stock since the count. Returns `None` in other modes.
    pub(super) async fn load_count(self, conn: &mut Conn, skus: &[Sku]) -> Result<Option<Count>> {
        let Self::Count(as_of) = self else { return Ok(None) };
        Count::load(conn, as_of, skus.to_vec()).await.map(Some)
    }
}

/// A row, and what it does to its product.
pub(super) struct PlannedRow<'a> {
    pub row: &'a Row,
    pub change: ProductChange,
    /// Whether the row's stock is ignored, because the product has a more recent count.
    pub has_later_count: bool,
}

/// Compares the file with the catalog, and locks nothing.
pub(super) async fn plan<'a>(
    conn: &mut Conn,
    file: &'a File,
    mode: ImportMode,
) -> Result<Vec<PlannedRow<'a>>> {
    let mut planned = Vec::with_capacity(file.rows.len());
    let mut faults = Vec::new();
    for rows in file.rows.chunks(ROWS_PER_STATEMENT) {
        let skus: Vec<_> = rows.iter().map(|row| row.sku.clone()).collect();
        let mut count = mode.stock.load_count(conn, &skus).await?;
        let found = products::table.filter(products::sku.eq_any(skus)).order(products::sku);
        let found: Vec<ProductRow> = found.select(ProductRow::as_select()).load(conn).await?;
        // The file is sorted by the bytes of its SKUs, as their column is.
        let mut found = found.into_iter().peekable();
        for row in rows {
            let old = found.next_if(|old| old.sku == row.sku);
            match PlannedRow::new(row, old, mode, count.as_mut()) {
                Ok(planned_row) => planned.push(planned_row),
                Err(error) => faults.push(RowFault { line: row.line, error }),
            }
        }
        if faults.len() >= MAX_FAULTS {
            break;
        }
    }
    faults.extend(twins::find(conn, &new_products(&planned)).await?);
    faults.extend(conflicts_with_sales(conn, &planned).await?);
    check_no_faults(faults)?;
    Ok(planned)
}

fn new_products<'a>(planned: &'a [PlannedRow<'_>]) -> Vec<NewProduct<'a>> {
    let creations = planned.iter().filter(|planned_row| planned_row.change.is_creation());
    creations
        .map(|PlannedRow { row, change, .. }| NewProduct {
            line: row.line,
            sku: &row.sku,
            name: &change.new.name,
        })
        .collect()
}

/// The rows that a seckill forbids. `planned` is sorted by SKU, as a file's rows are.
pub(super) async fn conflicts_with_sales(
    conn: &mut Conn,
    planned: &[PlannedRow<'_>],
) -> Result<Vec<RowFault>> {
    let products = ProductChange::rows_hidden_or_untracked(changes(planned));
    let fault = |conflict: UserError| {
        let sku = conflict.sku.as_deref()?;
        let index = planned.partition_point(|planned_row| &*planned_row.row.sku < sku);
        let line = planned.get(index)?.row.line;
        Some(RowFault { line, error: line_fault(line, &conflict.message).for_sku(sku) })
    };
    Ok(in_sales::conflicts(conn, &products).await?.into_iter().filter_map(fault).collect())
}

pub(super) fn changes<'a>(
    planned: &'a [PlannedRow<'_>],
) -> impl Iterator<Item = &'a ProductChange> {
    planned.iter().map(|planned_row| &planned_row.change)
}

impl<'a> PlannedRow<'a> {
    /// Plans a row against `old`, the product's row if it has one. `count` is `Some` in
    /// [`StockMode::Count`].
    pub fn new(
        row: &'a Row,
        old: Option<ProductRow>,
        mode: ImportMode,
        count: Option<&mut Count>,
    ) -> Result<Self, UserError> {
        let existing = old.as_ref().filter(|old| !old.deleted);
        let mut edit = row.edit(existing)?;
        if existing.is_some() && !mode.sets_tracking {
            edit.details.tracks_stock = Patch::Keep;
        }
        let mut new = edit.applied_to(old.as_ref());
        if let Some(existing) = existing {
            // `cell::name` normalises spaces and accents. Keep the stored name if that is the only
            // difference, so that importing an export renames nothing.
            if new.name != existing.name && new.name == cell::name(&existing.name) {
                new.name.clone_from(&existing.name);
            }
            if mode.stock == StockMode::Set
                && let Some(units) = row.stock
                && units != existing.on_hand
            {
                new.on_hand = units;
                new.shortfall = 0;
            }
        }
        let mut has_later_count = false;
        if let Some(count) = count
            && let Some(units) = row.stock
        {
            has_later_count = !count.apply(&mut new, units) && new.tracks_stock;
        }
        if new.unreserved() < 0 {
            return Err(cell_fault(row.line, Column::Stock, below_reserved(&new)));
        }
        Ok(Self { row, change: ProductChange::new(old, new), has_later_count })
    }
}

fn below_reserved(new: &ProductRow) -> UserError {
    let message = format!(
        "Orders and seckills have reserved {} of {:?}, so its stock cannot become {}.",
        new.reserved, &*new.sku, new.on_hand
    );
    UserErrorCode::InsufficientStock.because(message).at("stock").for_sku(&new.sku)
}
