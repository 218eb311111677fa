//! Opens a file, which is text or a workbook, and works out its header and its columns.
//!
//! A big file takes a while, so do this off the threads that serve requests.

use encoding_rs::Encoding;

use super::{
    cell,
    column::{Choice, Column},
    columns::Columns,
    fault::{Remedy, line_fault},
    header::{Header, TextHeader},
    layout::Layout,
    table::{Dialect, MAX_COLUMNS, Rows, check_quotes},
    text::{check_is_text, decode},
    workbook::Workbook,
    worksheet::Worksheet,
};
use crate::common::error::{Error, Result, UserError, UserErrorCode};

const NO_HEADER: &str = "has no header row that names its columns, such as sku, name and price";

/// What the user has said about how to read a file.
pub struct Reading {
    pub encoding: Option<&'static Encoding>,
    /// The name of a workbook's sheet, if it is not the first.
    pub sheet: Option<String>,
    pub choices: Vec<Choice>,
}

/// A file whose header has been found, and whose rows are still to be read.
pub struct Source {
    table: Table,
    pub(super) header_line: u64,
    pub columns: Columns,
}

enum Table {
    Text { text: String, dialect: Dialect },
    Sheet(Worksheet),
}

struct TableWithHeader {
    table: Table,
    header: Header,
}

/// Returns the names of a workbook's sheets, and none for text. Refuses a file that no [`Reading`]
/// would make readable.
pub fn sheet_names(bytes: &[u8]) -> Result<Vec<String>, UserError> {
    match Workbook::open(bytes)? {
        Some(workbook) => Ok(workbook.sheet_names()),
        None => check_is_text(bytes).map(|()| Vec::new()),
    }
}

impl Source {
    /// Decodes a file and finds its columns. If the columns are not usable, [`Self::read`] says so,
    /// and the caller can meanwhile offer the header's titles to choose from.
    pub fn open(bytes: &[u8], reading: &Reading) -> Result<Self> {
        let choices = &reading.choices;
        let TableWithHeader { table, header } = match Workbook::open(bytes)? {
            Some(workbook) => open_sheet(workbook, reading)?,
            None => open_text(bytes, reading)?,
        };
        let rows = || table.rows(Vec::new()).at_line(header.line);
        let titles = rows().titles();
        if titles.len() > MAX_COLUMNS {
            let message = format!("A file can have at most {MAX_COLUMNS} columns.");
            return Err(line_fault(header.line, message).into());
        }
        let layout = Layout::of(&titles).or_else(|| Layout::of_cells(&titles, rows()));
        let mut columns = Columns::new(titles, layout, choices);
        columns.note_which_have_values(rows());

        let mut source = Self { table, header_line: header.line, columns };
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
    pub(super) fn rows(&self) -> Rows<'_> {
        let amounts = self.columns.indexes.iter().filter(|(column, _)| column.is_amount());
        self.table.rows(amounts.map(|(_, index)| *index).collect()).at_line(self.header_line)
    }

    /// Says which sheet was read, if there are others.
    pub(super) fn sheet_note(&self) -> Option<String> {
        match &self.table {
            Table::Text { .. } => None,
            Table::Sheet(sheet) => sheet.note(),
        }
    }

    /// Fails if the rows cannot be read with these columns.
    pub(super) fn check_columns(&self) -> Result<()> {
        if self.columns.faults.is_empty() {
            return Ok(());
        }
        let fault = |message| line_fault(self.header_line, message).at(Remedy::ChooseColumns);
        let faults = self.columns.faults.iter().map(fault);
        Err(Error::User(faults.chain(self.sheet_note().map(wrong_sheet)).collect()))
    }
}

impl Table {
    fn rows(&self, amount_indexes: Vec<usize>) -> Rows<'_> {
        match self {
            Self::Text { text, dialect } => Rows::new(text, *dialect),
            Self::Sheet(sheet) => Rows::of_sheet(sheet.reader(amount_indexes)),
        }
    }
}

fn open_sheet(workbook: Workbook, reading: &Reading) -> Result<TableWithHeader> {
    let sheet = workbook.read(reading.sheet.as_deref())?;
    match Header::in_sheet(&sheet, &reading.choices) {
        Some(header) => Ok(TableWithHeader { table: Table::Sheet(sheet), header }),
        None => {
            let fault = UserErrorCode::InvalidInput.because(format!("The sheet {NO_HEADER}."));
            Err(Error::User([fault].into_iter().chain(sheet.note().map(wrong_sheet)).collect()))
        }
    }
}

fn open_text(bytes: &[u8], reading: &Reading) -> Result<TableWithHeader, UserError> {
    let text = decode(bytes, reading.encoding)?;
    if reading.sheet.is_some() {
        return Err(UserError::invalid("sheet", "The file is text, and so has no sheets."));
    }
    let TextHeader { header, separator } =
        Header::in_text(&text, &reading.choices).ok_or_else(|| {
            UserErrorCode::InvalidInput.because(format!(
                "The file {NO_HEADER}, with commas, semicolons or tabs between them."
            ))
        })?;
    let may_lack_quoting = separator == b'\t'
        && Layout::of(&header.titles).is_some_and(|layout| layout.may_lack_quoting);
    let table = match check_quotes(&text, separator.into()) {
        Ok(text) => Table::Text { text, dialect: Dialect { separator, quoting: true } },
        Err(_) if may_lack_quoting => {
            Table::Text { text, dialect: Dialect { separator, quoting: false } }
        }
        Err(fault) => return Err(fault),
    };
    Ok(TableWithHeader { table, header })
}

/// Follows a fault that may only mean that the products are on another sheet.
fn wrong_sheet(note: String) -> UserError {
    UserError::invalid(Remedy::ChooseSheet, format!("{note}."))
}
