//! Moves through the rows of a file's text or of a sheet, and knows the line of each row.

use csv::StringRecord;

use super::{
    fault::line_fault,
    worksheet::{CellKind, SheetReader},
};
use crate::common::{error::UserError, invisible::without_invisible};

pub(super) const MAX_COLUMNS: usize = 16_384;

/// How a file writes its cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// Whether a quote at the start of a cell encloses the cell. If not, it is part of the text.
    pub quoting: bool,
}

/// A cursor that moves through a file's rows.
pub struct Rows<'a> {
    reader: Reader<'a>,
    /// The cells of the row that the cursor is on.
    pub record: StringRecord,
}

enum Reader<'a> {
    Text { text: &'a str, csv: csv::Reader<&'a [u8]> },
    Sheet(SheetReader<'a>),
}

impl Reader<'_> {
    /// Fills `record` with the next row, and returns the line on which it starts.
    fn read(&mut self, record: &mut StringRecord) -> Option<u64> {
        match self {
            Self::Sheet(sheet) => sheet.read(record),
            Self::Text { text, csv } => {
                // Reading cannot fail: the text is in memory, is UTF-8, and may have rows of any width.
                csv.read_record(record).ok().filter(|has_row| *has_row)?;
                // The reader's position is from before the blank lines that it skipped.
                let position = record.position()?;
                let rest = text.get(position.byte() as usize..)?;
                let skipped = rest.bytes().take_while(|byte| *byte == b'\n').count();
                Some(position.line() + skipped as u64)
            }
        }
    }
}

impl<'a> Rows<'a> {
    /// Starts before the first row. The line breaks in `text` must be `\n`.
    pub fn new(text: &'a str, Dialect { separator, quoting }: Dialect) -> Self {
        let csv = csv::ReaderBuilder::new()
            .delimiter(separator)
            .quoting(quoting)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self { reader: Reader::Text { text, csv }, record: StringRecord::new() }
    }

    pub(super) fn of_sheet(reader: SheetReader<'a>) -> Self {
        Self { reader: Reader::Sheet(reader), record: StringRecord::new() }
    }

    /// Moves to the row that starts on this line.
    pub fn at_line(mut self, wanted: u64) -> Self {
        while self.advance().is_some_and(|line| line < wanted) {}
        self
    }

    /// Moves to the next row that is not empty, and returns the line on which it starts.
    pub fn advance(&mut self) -> Option<u64> {
        loop {
            let line = self.reader.read(&mut self.record)?;
            if self.cells().any(|cell| !cell.is_empty()) {
                return Some(line);
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// The row's cells as the titles of a header.
    pub(super) fn titles(&self) -> Vec<String> {
        self.cells().map(|cell| without_invisible(cell).trim().into()).collect()
    }

    /// What a cell holds, if the file is a workbook and so tells.
    pub(super) fn kind(&self, index: usize) -> Option<CellKind> {
        match &self.reader {
            Reader::Text { .. } => None,
            Reader::Sheet(sheet) => sheet.kind(index),
        }
    }

    /// The cell at this index, or a blank one if the file or the row has no such column.
    pub fn cell(&self, index: Option<usize>) -> &str {
        index.and_then(|index| self.record.get(index)).unwrap_or_default().trim()
    }
}

/// Checks that every quoted cell is closed properly, and returns the text without the spaces around
/// quoted cells. The csv crate does neither: it keeps those spaces, and lets an unclosed quote
/// swallow the rows after it.
pub fn check_quotes(text: &str, separator: char) -> Result<String, UserError> {
    /// What has been read of the current cell.
    #[derive(Clone, Copy, PartialEq)]
    enum Cell {
        /// There has been nothing but spaces.
        Empty,
        /// The cell began without a quote.
        Bare,
        /// The cell began with a quote, which is still open.
        Quoted,
        /// The last character was a quote. It closes the cell, unless a second one follows.
        JustClosed,
        /// Spaces have followed the closing quote.
        Closed,
    }
    let stray_quote = |line| {
        let message = "A cell starts with a quote, but does not end with one. \
                       Put quotes around the whole cell, and double those inside it.";
        line_fault(line, message)
    };
    let mut kept = String::with_capacity(text.len());
    let mut cell = Cell::Empty;
    let mut line = 1;
    let mut opened_on_line = 1;
    for character in text.chars() {
        cell = match (cell, character) {
            (Cell::Empty, '"') => {
                opened_on_line = line;
                Cell::Quoted
            }
            (Cell::Quoted, '"') => Cell::JustClosed,
            (Cell::Quoted, _) | (Cell::JustClosed, '"') => Cell::Quoted,
            (_, end) if end == separator || end == '\n' => Cell::Empty,
            (Cell::Empty, ' ') => Cell::Empty,
            (Cell::JustClosed | Cell::Closed, ' ') => Cell::Closed,
            (Cell::JustClosed | Cell::Closed, _) => return Err(stray_quote(opened_on_line)),
            (Cell::Empty | Cell::Bare, _) => Cell::Bare,
        };
        if character != ' ' || matches!(cell, Cell::Bare | Cell::Quoted) {
            kept.push(character);
        }
        if character == '\n' {
            line += 1;
        }
    }
    if cell == Cell::Quoted { Err(stray_quote(opened_on_line)) } else { Ok(kept) }
}
