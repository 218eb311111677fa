//! The report of what an import did, or would do.

use std::ops::Range;

use super::{File, StockMode, notes::Notes, plan::PlannedRow};
use crate::domain::audit_log::{ImportCounts, ProductDiff};

/// The changes that a short report describes.
pub const CHANGES_SHOWN: Range<usize> = 0..10;

const NO_STOCK: &str = "New products that have no stock, and so cannot be bought";
const UNTRACKED: &str = "New products that do not track their stock, and so never run out";

#[derive(Default)]
pub struct Summary {
    pub created: usize,
    pub changed: usize,
    pub unchanged: usize,
    /// Existing products whose stock differs from the file's, and was left alone.
    pub stock_kept: usize,
    /// Existing products of which the file says otherwise whether they track their stock.
    pub tracking_kept: usize,
    /// Products that have a later count than the file's, and keep their stock.
    pub with_later_count: usize,
    /// Products that are left with a shortfall.
    pub with_shortfall: usize,
    pub notes: Notes,
    /// Stands for all the changes of a preview, described or not. It is empty after an import.
    pub fingerprint: String,
    /// The changes in the range that the caller asked for. Those to existing products come first,
    /// since a mistake there does the most harm.
    pub changes: Vec<ProductDiff>,
}

impl Summary {
    /// Counts what the planned rows do. Of their changes, it describes those in the range
    /// `described`.
    pub(super) fn new(
        file: &File,
        stock_mode: StockMode,
        planned: &[PlannedRow<'_>],
        described: Range<usize>,
    ) -> Self {
        let mut summary = Self { notes: file.notes.clone(), ..Self::default() };
        for PlannedRow { row, change, has_later_count } in planned {
            if !change.changes_anything() {
                summary.unchanged += 1;
            } else if change.is_creation() {
                summary.created += 1;
            } else {
                summary.changed += 1;
            }
            if change.is_creation() && change.new.available() == 0 {
                summary.notes.about_row(NO_STOCK, &row.sku);
            }
            if change.is_creation() && !change.new.tracks_stock {
                summary.notes.about_row(UNTRACKED, &row.sku);
            }
            if row.tracks_stock().is_some_and(|tracks| tracks != change.new.tracks_stock) {
                summary.tracking_kept += 1;
            }
            if stock_mode == StockMode::Keep {
                let differs = row.stock.is_some_and(|units| units != change.new.on_hand);
                if differs && !change.is_creation() {
                    summary.stock_kept += 1;
                }
            } else if change.new.shortfall > 0 {
                summary.with_shortfall += 1;
            }
            if *has_later_count {
                summary.with_later_count += 1;
            }
        }
        let changes =
            planned.iter().map(|row| &row.change).filter(|change| change.changes_anything());
        let to_existing = changes.clone().filter(|change| !change.is_creation());
        let creations = changes.filter(|change| change.is_creation());
        let wanted = to_existing.chain(creations).skip(described.start).take(described.len());
        summary.changes = wanted.map(|change| change.diff()).collect();
        summary
    }

    pub fn change_count(&self) -> usize {
        self.created + self.changed
    }

    pub fn counts(&self) -> ImportCounts {
        ImportCounts { created: self.created, changed: self.changed, unchanged: self.unchanged }
    }
}
