//! Turns a file's bytes into checked rows, or into the list of its faults.
//!
//! A big file takes a while, so do this off the threads that serve requests.

use std::collections::HashMap;

use encoding_rs::Encoding;

use super::{
    cell,
    column::{Choice, Column},
    columns::Columns,
    fault::{BadCell, MAX_FAULTS, Remedy, cell_fault, line_fault},
    header::Header,
    layout::{Draft, ExtraColumn, Layout, Memory},
    notes::Notes,
    prices::Currencies,
    row::Row,
    table::{Dialect, Rows, check_quotes},
    text::{decode, too_big},
};
use crate::common::{
    error::{Error, Result, UserError, UserErrorCode},
    ids::Sku,
};

const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 16_384;

/// A file whose header has been found, and whose rows are still to be read.
pub struct Source {
    text: String,
    dialect: Dialect,
    header_line: u64,
    pub columns: Columns,
}

/// A file without faults.
pub struct File {
    /// The rows are sorted by SKU, which is the order in which products must be locked.
    pub(super) rows: Vec<Row>,
    pub(super) notes: Notes,
    pub columns: Columns,
}

impl Source {
    /// Decodes a file and finds its columns. If the columns are not usable, [`Self::read`] says so,
    /// and the caller can meanwhile offer the header's titles to choose from.
    pub fn open(
        bytes: &[u8],
        encoding: Option<&'static Encoding>,
        choices: &[Choice],
    ) -> Result<Self> {
        let text = decode(bytes, encoding)?;
        let Header { line, separator, titles } = Header::find(&text, choices).ok_or_else(|| {
            UserErrorCode::InvalidInput.because(
                "The file has no header row that names its columns, such as sku, name and price, \
                 with commas, semicolons or tabs between them.",
            )
        })?;
        let may_lack_quoting =
            separator == b'\t' && Layout::of(&titles).is_some_and(|layout| layout.may_lack_quoting);
        let mut dialect = Dialect { separator, quoting: true };
        let text = match check_quotes(&text, separator.into()) {
            Ok(checked) => checked,
            Err(_) if may_lack_quoting => {
                dialect.quoting = false;
                text
            }
            Err(fault) => return Err(fault.into()),
        };
        let header = Rows::new(&text, dialect).at_line(line);
        if header.record.len() > MAX_COLUMNS {
            let message = format!("A file can have at most {MAX_COLUMNS} columns.");
            return Err(line_fault(line, message).into());
        }
        let columns = Columns::new(header.cells().map(String::from).collect(), choices);
        let mut source = Self { text, dialect, header_line: line, columns };
        // `cell::stock` takes its notation from the row's price, so try a sample price in each.
        source.drop_bad_guess(Column::Stock, choices, |cell| {
            ["1.50", "1,50"].iter().any(|price| cell::stock(cell, price).is_ok())
        });
        source.drop_bad_guess(Column::Active, choices, |cell| cell::yes_or_no(cell).is_ok());
        Ok(source)
    }

    /// Stops reading a column that was only guessed from a common title, if most of its cells do
    /// not fit: a `quantity` of `500 g` is not stock. This applies only to a file that otherwise
    /// has Rushcart's own titles.
    fn drop_bad_guess(&mut self, column: Column, choices: &[Choice], fits: fn(&str) -> bool) {
        let is_guess = self.columns.layout.is_none()
            && Column::has_own_titles(&self.columns.titles)
            && self.columns.renamed().any(|(renamed, _)| renamed == column)
            && choices.iter().all(|choice| choice.column != column);
        if !is_guess {
            return;
        }
        let index = self.columns.index(column);
        let mut rows = self.rows();
        let mut fitting = 0;
        let mut unfitting = 0;
        while rows.advance().is_some() {
            match rows.cell(index) {
                "" => {}
                cell if fits(cell) => fitting += 1,
                _ => unfitting += 1,
            }
        }
        if unfitting > fitting {
            self.columns.indexes.remove(&column);
        }
    }

    /// A cursor on the header, so that its next row is the first product.
    fn rows(&self) -> Rows<'_> {
        Rows::new(&self.text, self.dialect).at_line(self.header_line)
    }

    /// Lets the layout look through all rows, if it needs to before it can adapt the first.
    fn survey(&self, extras: &[ExtraColumn]) -> Memory {
        let mut memory = Memory::default();
        if let Some(survey) = self.columns.layout.and_then(|layout| layout.survey) {
            let mut table = self.rows();
            while table.advance().is_some() {
                survey(&Draft::new(&table, &self.columns.indexes, &[], extras), &mut memory);
            }
        }
        memory
    }

    /// Checks every row, and fails with all the faults that it finds.
    pub fn read(self, currencies: Currencies) -> Result<File> {
        let columns = &self.columns;
        if !columns.faults.is_empty() {
            let fault = |message| line_fault(self.header_line, message).at(Remedy::ChooseColumns);
            return Err(Error::User(columns.faults.iter().map(fault).collect()));
        }
        let extras =
            columns.layout.map(|layout| layout.extras_in(&columns.titles)).unwrap_or_default();
        let mut notes = columns.layout_notes();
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
            if let Some(layout) = columns.layout
                && let Err(why) = layout.apply(&mut draft, &mut memory)
            {
                notes.about_row(why, format_args!("line {line}"));
                continue;
            }
            let sku = unique_sku(&draft.sku, line, &mut first_lines);
            match Row::read(line, sku, &mut draft, columns, currencies) {
                Ok(row) => {
                    for note in draft.notes {
                        notes.about_row(note, &row.sku);
                    }
                    rows.push(row);
                }
                Err(bad_cells) => {
                    for BadCell { column, error } in bad_cells {
                        // The fault names the column as the file does.
                        let renamed = columns.renamed().find(|(other, _)| *other == column);
                        let title =
                            renamed.map_or_else(|| column.to_string(), |(_, title)| title.into());
                        faults.push(cell_fault(line, title, error));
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
    cell: &str,
    line: u64,
    first_lines: &mut HashMap<Sku, u64>,
) -> Result<Sku, UserError> {
    let sku = Sku::parse("sku", cell::sku(cell)?)?;
    let first = *first_lines.entry(sku.clone()).or_insert(line);
    if first != line {
        return Err(UserError::invalid("sku", format!("{:?} is also on line {first}.", &*sku)));
    }
    Ok(sku)
}
