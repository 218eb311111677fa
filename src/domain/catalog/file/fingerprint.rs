//! A hash of the changes that a preview showed, by which an import knows whether it would still
//! make those and no others.

use sha2::{Digest, Sha256};

use super::plan::{PlannedRow, StockMode, changes};
use crate::{
    common::error::{UserError, UserErrorCode},
    domain::{
        audit_log::{FieldDiff, ProductDiff},
        catalog::{ProductRow, change::ProductChange},
    },
};

pub(super) fn of(planned: &[PlannedRow<'_>], stock_mode: StockMode) -> String {
    let mut hasher = Sha256::new();
    for change in changes(planned).filter(|change| change.changes_anything()) {
        hasher.update(lasting_description(change, stock_mode));
    }
    hex::encode(hasher.finalize())
}

/// The refusal of an import whose preview is out of date.
pub fn outdated_preview() -> UserError {
    UserErrorCode::VersionConflict.because(
        "The catalog has changed since the preview, so nothing was imported. \
         Check what the file would change now.",
    )
}

/// Describes a change, without the values that move by themselves while it means the same.
fn lasting_description(change: &ProductChange, stock_mode: StockMode) -> String {
    let is_count = matches!(stock_mode, StockMode::Count(_));
    let had_limit = change.old.as_ref().is_some_and(|old| old.limited_at.is_some());
    let mut diff = change.diff();
    let (ProductDiff::Created { details: fields, .. } | ProductDiff::Changed { fields, .. }) =
        &mut diff;
    fields.retain(|field| match field {
        // Each sale lowers the stock both before and after a count, but not what the count adds.
        FieldDiff::Stock(_) | FieldDiff::Shortfall(_) => !is_count,
        // A new limit counts from the moment of the import.
        FieldDiff::LimitFrom(_) => had_limit,
        _ => true,
    });
    let real_units = |row: &ProductRow| i64::from(row.on_hand) - i64::from(row.shortfall);
    let units_added = change.old.as_ref().map(|old| real_units(&change.new) - real_units(old));
    format!("{}{units_added:?}", serde_json::to_string(&diff).unwrap_or_default())
}
