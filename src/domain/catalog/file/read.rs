//! Turns an opened file into checked rows, or into the list of its faults.
//!
//! A big file takes a while, so do this off the threads that serve requests.

use std::collections::HashMap;

use super::{
    cell,
    column::Column,
    columns::Columns,
    fault::{BadCell, MAX_FAULTS, cell_fault, line_fault},
    layout::{Draft, ExtraColumn, Memory},
    notes::Notes,
    prices::Currencies,
    row::Row,
    source::Source,
    spoiled::spoiled_cells,
    text::too_big,
};
use crate::common::{
    error::{Error, Result, UserError},
    ids::Sku,
};

const MAX_ROWS: usize = 1_000_000;

/// A file without faults.
pub struct File {
    /// The rows are sorted by SKU, which is the order in which products must be locked.
    pub(super) rows: Vec<Row>,
    pub(super) notes: Notes,
    pub(super) columns: Columns,
}

impl Source {
    /// Lets the layout look through all rows, if it needs to before it can adapt the first.
    fn survey(&self, extras: &[ExtraColumn]) -> Memory {
        let mut memory = Memory::default();
        if let Some(survey) = self.columns.layout.and_then(|layout| layout.survey) {
            let mut table = self.rows();
            while table.advance().is_some() {
                survey(&mut Draft::new(&table, &self.columns.indexes, &[], extras), &mut memory);
            }
        }
        memory
    }

    /// Checks every row, and fails with all the faults that it finds.
    pub fn read(self, currencies: Currencies) -> Result<File> {
        let columns = &self.columns;
        self.check_columns()?;
        let extras = columns.extras();
        let mut notes = columns.layout_notes();
        if let Some(note) = self.sheet_note() {
            notes.about_file(note);
        }
        let further = columns.further_places();
        let mut memory = self.survey(&extras);
        let mut first_lines = HashMap::new();
        let mut rows = Vec::new();
        let mut faults = Vec::new();
        let mut table = self.rows();
        while let Some(line) = table.advance() {
            if rows.len() == MAX_ROWS {
                return Err(too_big(&format!("{MAX_ROWS} products")).into());
            }
            if faults.len() >= MAX_FAULTS {
                faults.push(line_fault(line, "There are too many faults to check any further."));
                break;
            }
            if let Err(message) = check_width(table.record.len(), columns) {
                faults.push(line_fault(line, message));
                continue;
            }
            let mut draft = Draft::new(&table, &columns.indexes, &further, &extras);
            let adapted = columns.layout.map(|layout| layout.apply(&mut draft, &mut memory));
            // A row that is passed over is checked too, since its variants may inherit its cells.
            let spoiled = spoiled_cells(line, &table, columns, &extras);
            if !spoiled.is_empty() {
                faults.extend(spoiled);
                continue;
            }
            if let Some(Err(why)) = adapted {
                notes.about_row(why, format_args!("line {line}"));
                continue;
            }
            let sku_kind = columns.index(Column::Sku).and_then(|index| table.kind(index));
            let sku = cell::sku(&draft.sku, sku_kind)
                .and_then(|sku| unique_sku(sku, line, &mut first_lines, columns));
            match Row::read(line, sku, &mut draft, columns, currencies) {
                Ok(row) => {
                    for note in draft.notes {
                        notes.about_row(note, &row.sku);
                    }
                    rows.push(row);
                }
                Err(bad_cells) => {
                    for BadCell { column, error } in bad_cells {
                        faults.push(cell_fault(line, columns.title_in_faults(column), error));
                    }
                }
            }
        }
        if !faults.is_empty() {
            return Err(Error::User(faults));
        }
        rows.sort_unstable_by(|one, other| one.sku.cmp(&other.sku));
        Ok(File { rows, notes, columns: self.columns })
    }
}

/// Refuses a row of `count` cells that is wider than the header, or that ends before a column that
/// is read. Its values may have slipped into the wrong columns.
fn check_width(count: usize, columns: &Columns) -> Result<(), String> {
    let width = columns.titles.len();
    // Another system's row may end early, since its blank cells clear nothing.
    let needed =
        columns.indexes.iter().filter(|(column, _)| column.is_basic() || columns.layout.is_none());
    let last_index_read = needed.map(|(_, index)| *index).max().unwrap_or_default();
    if count > width {
        return Err(format!(
            "The row has {count} cells, but the header has {width}. \
             Put quotes around a value that contains the separator."
        ));
    }
    if count <= last_index_read {
        return Err(format!("The row has only {count} of the header's {width} cells."));
    }
    Ok(())
}

/// Reads a SKU, and refuses one that an earlier row had. `first_lines` maps each SKU seen so far to
/// its line.
fn unique_sku(
    text: String,
    line: u64,
    first_lines: &mut HashMap<Sku, u64>,
    columns: &Columns,
) -> Result<Sku, UserError> {
    let sku = Sku::parse("sku", text)?;
    let first = *first_lines.entry(sku.clone()).or_insert(line);
    if first != line {
        let advice = columns.layout.map_or("", |layout| layout.advice_on_repeats);
        let message = format!("{:?} is also on line {first}.{advice}", &*sku);
        return Err(UserError::invalid("sku", message));
    }
    Ok(sku)
}
