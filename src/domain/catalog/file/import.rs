//! Loads a file in one transaction, while the shop goes on selling.
//!
//! A locked product cannot be ordered. So only those that change are locked, and only after the
//! slow work on the search index is done.

use std::{collections::HashMap, ops::Range};

use super::{
    CHANGES_SHOWN, Column, File, ImportMode, Remedy, StockMode, Summary,
    fault::{RowFault, check_no_faults},
    fingerprint::{self, outdated_preview},
    plan::{PlannedRow, ROWS_PER_STATEMENT, changes, conflicts_with_sales, plan},
    twins,
};
use crate::{
    common::{
        error::{Result, UserError},
        ids::Sku,
    },
    domain::{
        audit_log::{Action, Actor, Detail, NewAuditEntry},
        catalog::{Catalog, change::ProductChange, count, search, stock},
    },
    infra::db::{Tx, prelude::*, schema::products},
};

/// An import goes through its rows three times: to index them, to write them and to cache them.
const PASSES: usize = 3;

impl Catalog {
    /// Says what [`Self::import`] would do, or why it would refuse, and changes nothing. The
    /// summary describes the changes in the range `described`.
    pub async fn preview(
        &self,
        mut file: File,
        mode: ImportMode,
        described: Range<usize>,
    ) -> Result<Summary> {
        self.check_mode(&file, mode).await?;
        let mut conn = self.infra.db.conn().await?;
        twins::remove_invisible_characters(&mut conn, &mut file).await?;
        let planned = plan(&mut conn, &file, mode).await?;
        drop(conn);
        let fingerprint = fingerprint::of(&planned, mode.stock);
        Ok(Summary { fingerprint, ..Summary::new(&file, mode.stock, &planned, described) })
    }

    /// Saves all of the file or none of it. `file_name` is for the audit log, and `progress` is
    /// called with the fraction that is done, from 0 to 1.
    ///
    /// With the fingerprint of a preview in `previewed`, it makes exactly that preview's changes or
    /// refuses.
    pub async fn import(
        &self,
        actor: &Actor,
        file_name: &str,
        mut file: File,
        mode: ImportMode,
        previewed: Option<&str>,
        progress: impl Fn(f64),
    ) -> Result<Summary> {
        self.check_mode(&file, mode).await?;
        let mut tx = self.infra.db.begin_edit().await?;
        let generation = self.bloom.lock_generation(&mut tx).await?;
        twins::remove_invisible_characters(&mut tx, &mut file).await?;
        let mut planned = plan(&mut tx, &file, mode).await?;
        let check_as_previewed = |planned: &[PlannedRow<'_>]| match previewed {
            Some(previewed) if previewed != fingerprint::of(planned, mode.stock) => {
                Err(outdated_preview())
            }
            _ => Ok(()),
        };
        check_as_previewed(&planned)?;

        let total = PASSES * planned.len();
        let mut done = 0;
        let mut advance = |rows: usize| {
            done += rows;
            progress(done as f64 / total as f64);
        };
        for chunk in planned.chunks(ROWS_PER_STATEMENT) {
            search::index(&mut tx, &ProductChange::rows_to_index(changes(chunk))).await?;
            advance(chunk.len());
        }
        for chunk in planned.chunks_mut(ROWS_PER_STATEMENT) {
            self.lock_and_write(&mut tx, chunk, mode).await?;
            actor.log_each(&mut tx, Action::ProductSaved, Self::log_entries(chunk)).await?;
            advance(chunk.len());
        }
        // A product may have changed between the plan and its lock.
        check_as_previewed(&planned)?;
        let new_skus = ProductChange::new_skus(changes(&planned));
        self.bloom.add(&mut tx, generation, &new_skus).await?;
        let summary = Summary::new(&file, mode.stock, &planned, CHANGES_SHOWN);
        if summary.change_count() > 0 {
            let detail = Detail::CatalogImported(summary.counts());
            actor.log(&mut tx, Action::CatalogImported, file_name, detail).await?;
        }
        tx.commit().await?;

        for chunk in planned.chunks(ROWS_PER_STATEMENT) {
            self.cache_rows(&ProductChange::changed_rows(changes(chunk))).await;
            advance(chunk.len());
        }
        Ok(summary)
    }

    /// The subjects and details for the audit log. New products and changes of stock alone get no
    /// entry, or a regular import from a warehouse would bury the log.
    fn log_entries(planned: &[PlannedRow<'_>]) -> Vec<NewAuditEntry<Detail>> {
        let entry = |change: &ProductChange| NewAuditEntry {
            subject: change.new.sku.to_string(),
            detail: Detail::ProductImported { change: change.diff() },
        };
        changes(planned).filter(|change| change.changes_more_than_stock()).map(entry).collect()
    }

    /// Refuses a mode in which the file could change nothing, and a count from the future.
    async fn check_mode(&self, file: &File, mode: ImportMode) -> Result<()> {
        let is_sku_or_stock = |column: &Column| matches!(column, Column::Sku | Column::Stock);
        let has_only_stock = file.columns.indexes.keys().all(is_sku_or_stock);
        if mode.stock == StockMode::Keep && has_only_stock {
            let message = "The file has only SKUs and stock, and existing products keep their \
                           stock, so it would change nothing.";
            return Err(UserError::invalid(Remedy::SetStock, message).into());
        }
        if let StockMode::Count(as_of) = mode.stock {
            self.time_of_count(Some(as_of)).await?;
        }
        Ok(())
    }

    /// Writes the planned rows. Orders may have moved stock since the plan was made, so the rows
    /// whose plan is in doubt are planned again once their products are locked.
    async fn lock_and_write(
        &self,
        tx: &mut Tx,
        planned: &mut [PlannedRow<'_>],
        mode: ImportMode,
    ) -> Result<()> {
        let in_doubt = rows_in_doubt(tx, planned, mode.stock).await?;
        let skus = Vec::from_iter(in_doubt.iter().map(|planned_row| planned_row.row.sku.clone()));
        let mut locked = stock::lock(tx, skus.clone()).await?;
        let mut count = mode.stock.load_count(tx, &skus).await?;
        let mut faults = Vec::new();
        for planned_row in in_doubt {
            let row = planned_row.row;
            match PlannedRow::new(row, locked.remove(&row.sku), mode, count.as_mut()) {
                Ok(exact) => *planned_row = exact,
                Err(error) => faults.push(RowFault { line: row.line, error }),
            }
        }
        faults.extend(conflicts_with_sales(tx, planned).await?);
        check_no_faults(faults)?;

        self.write_rows(tx, &ProductChange::changed_rows(changes(planned))).await?;
        let replaced = ProductChange::rows_with_stock_replaced(changes(planned));
        count::record_as_counted_now(tx, replaced).await?;
        if let Some(count) = count {
            count.record(tx).await?;
        }
        Ok(())
    }
}

/// Returns the rows that must be planned again. In a count, those are all that may change their
/// product. Otherwise this locks those products, and returns the rows of any that have changed.
async fn rows_in_doubt<'planned, 'file>(
    tx: &mut Tx,
    planned: &'planned mut [PlannedRow<'file>],
    stock_mode: StockMode,
) -> Result<Vec<&'planned mut PlannedRow<'file>>> {
    // A counted product is always locked, since only then is it certain whether it changes.
    let is_count = matches!(stock_mode, StockMode::Count(_));
    let mut rows = Vec::from_iter(planned);
    rows.retain(|PlannedRow { row, change, .. }| {
        (change.changes_anything() && change.old.is_some()) || (is_count && row.stock.is_some())
    });
    if is_count {
        return Ok(rows);
    }
    let skus = Vec::from_iter(rows.iter().map(|planned_row| planned_row.row.sku.clone()));
    let found = products::table.filter(products::sku.eq_any(skus)).order(products::sku);
    let versions = found.select((products::sku, products::version)).for_no_key_update();
    let versions: HashMap<Sku, i64> = versions.load(tx).await?.into_iter().collect();
    rows.retain(|PlannedRow { row, change, .. }| {
        let old = change.old.as_ref();
        // A new limit must begin under the lock, or it would count orders from before it existed.
        let gains_a_limit = change.new.limited_at != old.and_then(|old| old.limited_at);
        gains_a_limit || versions.get(&row.sku) != old.map(|old| &old.version)
    });
    Ok(rows)
}
