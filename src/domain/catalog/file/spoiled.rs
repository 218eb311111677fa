//! Finds a workbook's cells that do not hold what was typed, such as the SKU `3-4`.

use std::collections::BTreeSet;

use super::{
    column::Column, columns::Columns, fault::cell_fault, layout::ExtraColumn, table::Rows,
    worksheet::CellKind,
};
use crate::common::error::{UserError, UserErrorCode};

/// Returns a fault for each such cell of the row, in the columns that Rushcart or the layout reads.
pub(super) fn spoiled_cells(
    line: u64,
    row: &Rows,
    columns: &Columns,
    extras: &[ExtraColumn],
) -> Vec<UserError> {
    let mut faults = Vec::new();
    let mut named = BTreeSet::new();
    for (&column, &index) in &columns.indexes {
        if let Some(message) = complaint(row, index, Some(column)) {
            let error = UserError::invalid(column, message);
            faults.push(cell_fault(line, columns.title_in_faults(column), error));
            named.insert(index);
        }
    }
    for &ExtraColumn { index, .. } in extras {
        if let Some(message) = complaint(row, index, None)
            && let Some(title) = columns.titles.get(index)
            && named.insert(index)
        {
            faults.push(cell_fault(line, title, UserErrorCode::InvalidInput.because(message)));
        }
    }
    faults
}

fn complaint(row: &Rows, index: usize, column: Option<Column>) -> Option<String> {
    Some(match row.kind(index)? {
        CellKind::Text | CellKind::Number => return None,
        CellKind::Date if matches!(column, Some(Column::VisibleFrom | Column::LimitFrom)) => {
            "A workbook's dates have no time zone. Format the column as text, and write the \
             time as in 2030-11-11T20:00:00+08:00."
                .into()
        }
        CellKind::Date => "A spreadsheet has made a date of this cell. Format the column as \
                           text, and enter the value again."
            .into(),
        CellKind::Error => format!("The cell's formula has failed: {}", row.cell(Some(index))),
        CellKind::Uncalculated => "The cell's formula has no saved result. Open and save the \
                                   workbook in a spreadsheet."
            .into(),
    })
}
