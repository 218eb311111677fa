//! The cells of one sheet of a workbook, as text. Only those with a value take any memory.

use std::ops::Range;

use csv::StringRecord;

use super::fault::quoted;
use crate::common::money::parse_decimal;

/// What a workbook says that a cell holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    Text,
    Number,
    Date,
    /// A formula has failed, as with `#N/A`.
    Error,
    /// A formula was saved without its result, as programs do that cannot calculate.
    Uncalculated,
}

pub(super) struct Worksheet {
    pub name: String,
    other_sheets: Vec<String>,
    /// The number of the last row that has a value.
    pub height: u32,
    /// The number of the last column that has a value.
    pub width: u32,
    /// The texts of all cells, one after another.
    text: String,
    cells: Vec<Cell>,
}

struct Cell {
    row: u32,
    column: u32,
    kind: CellKind,
    text: Range<u32>,
}

impl Worksheet {
    pub fn new(name: String, other_sheets: Vec<String>) -> Self {
        Self { name, other_sheets, height: 0, width: 0, text: String::new(), cells: Vec::new() }
    }

    /// Adds a cell, unless it is empty. Rows and columns are counted from 0.
    pub fn add(&mut self, row: u32, column: u32, kind: CellKind, text: &str) {
        if text.is_empty() {
            return;
        }
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.cells.push(Cell { row, column, kind, text: start..self.text.len() as u32 });
        self.height = self.height.max(row.saturating_add(1));
        self.width = self.width.max(column.saturating_add(1));
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    /// Puts the cells in reading order, which a workbook need not keep.
    pub fn sorted(mut self) -> Self {
        self.cells.sort_by_key(|cell| (cell.row, cell.column));
        self
    }

    /// Says which sheet this is, if the workbook has others.
    pub fn note(&self) -> Option<String> {
        let Self { name, other_sheets, .. } = self;
        (!other_sheets.is_empty())
            .then(|| format!("The sheet {name:?} was read, and not {}", quoted(other_sheets)))
    }

    /// The numbers in the columns at `amount_indexes` are written so that they have one meaning.
    pub fn reader(&self, amount_indexes: Vec<usize>) -> SheetReader<'_> {
        SheetReader { sheet: self, amount_indexes, row: &[], rest: &self.cells }
    }
}

/// Hands out a sheet's rows, each as wide as the sheet.
pub(super) struct SheetReader<'a> {
    sheet: &'a Worksheet,
    amount_indexes: Vec<usize>,
    row: &'a [Cell],
    rest: &'a [Cell],
}

impl SheetReader<'_> {
    /// Fills `record` with the next row that has cells, and returns the row's number.
    pub fn read(&mut self, record: &mut StringRecord) -> Option<u64> {
        self.row = self.rest.chunk_by(|one, other| one.row == other.row).next()?;
        self.rest = self.rest.get(self.row.len()..)?;
        record.clear();
        for cell in self.row {
            let index = cell.column as usize;
            let text = self.sheet.text.get(cell.text.start as usize..cell.text.end as usize)?;
            pad(record, index);
            if record.len() > index {
                // The workbook has this cell twice.
                continue;
            }
            if cell.kind == CellKind::Number && self.amount_indexes.contains(&index) {
                record.push_field(&unambiguous(text));
            } else {
                record.push_field(text);
            }
        }
        pad(record, self.sheet.width as usize);
        self.row.first().map(|cell| u64::from(cell.row) + 1)
    }

    /// The kind of a cell in the row that was read last.
    pub fn kind(&self, index: usize) -> Option<CellKind> {
        self.row.iter().find(|cell| cell.column as usize == index).map(|cell| cell.kind)
    }
}

fn pad(record: &mut StringRecord, width: usize) {
    while record.len() < width {
        record.push_field("");
    }
}

/// Writes a number with any count of decimals but three, which could be taken for thousands.
fn unambiguous(number: &str) -> String {
    match parse_decimal(number).map(|number| number.normalize()) {
        Some(number) if number.scale() == 3 => format!("{number}0"),
        Some(number) => number.to_string(),
        None => number.into(),
    }
}
