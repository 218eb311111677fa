//! CSV that is safe to open in a spreadsheet, and that reads back unchanged.
//!
//! A spreadsheet runs a cell such as `=1+1`, so text like that is written after an apostrophe. In
//! locales with a decimal comma, a spreadsheet splits lines at semicolons, so the text after each
//! semicolon is guarded in the same way.

use chrono::{DateTime, SecondsFormat, Utc};
use rust_decimal::Decimal;

use crate::common::error::{Error, Result};

/// A spreadsheet shows what follows this character as text.
const GUARD: char = '\'';
/// Spreadsheets set up for East Asian languages also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Excel reads a file as UTF-8 only if it starts with this mark.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A cell of an export, in either of its formats.
pub enum Cell {
    Text(String),
    /// A number is shown with as many decimals as its scale. It is written without a guard, so
    /// that a negative amount can be added up.
    Number(Decimal),
    Time(DateTime<Utc>),
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Decimal> for Cell {
    fn from(number: Decimal) -> Self {
        Self::Number(number)
    }
}

impl From<i32> for Cell {
    fn from(count: i32) -> Self {
        Self::Number(count.into())
    }
}

impl From<DateTime<Utc>> for Cell {
    fn from(at: DateTime<Utc>) -> Self {
        Self::Time(at)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| "".into(), Into::into)
    }
}

/// A CSV file, or a part of one, that is being written in memory.
pub struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    pub fn new(header: &[&str]) -> Result<Self> {
        let mut sheet = Self::continued();
        sheet.row(header.iter().copied())?;
        Ok(sheet)
    }

    /// Begins a later part of a file that is sent as it is made. It has no header.
    pub fn continued() -> Self {
        Self(csv::Writer::from_writer(Vec::new()))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) -> Result<()> {
        let fields = cells.into_iter().map(|cell| match cell.into() {
            Cell::Text(text) => guard(text),
            Cell::Number(number) => number.to_string(),
            Cell::Time(at) => at.to_rfc3339_opts(SecondsFormat::Secs, true),
        });
        self.0.write_record(fields).map_err(Error::internal)
    }

    /// Returns the rows, without a byte-order mark.
    pub fn finish(self) -> Result<Vec<u8>> {
        self.0.into_inner().map_err(Error::internal)
    }
}

/// Removes the apostrophes that [`Sheet`] adds, and so gives a cell's original text.
pub fn unguard(cell: &str) -> String {
    if !cell.contains(GUARD) {
        return cell.into();
    }
    let parts = cell.split(';');
    let parts =
        parts.map(|part| part.strip_prefix(GUARD).filter(|text| needs_guard(text)).unwrap_or(part));
    parts.collect::<Vec<_>>().join(";")
}

/// Guards only text that [`unguard`] would change, such as `'=1`, so that it reads back whole.
pub fn guard_if_it_looks_guarded(text: String) -> String {
    if unguard(&text) == text { text } else { guard(text) }
}

/// Whether this is how a spreadsheet shortens a long number, such as `4.00638E+12` or `2E+12`.
pub fn is_shortened_number(text: &str) -> bool {
    let has_exponent = text.rsplit_once('+').is_some_and(|(start, _)| start.ends_with(['E', 'e']));
    has_exponent && text.replace(',', ".").parse::<f64>().is_ok()
}

fn guard(text: String) -> String {
    if !text.split(';').any(needs_guard) {
        return text;
    }
    let guarded =
        |part| if needs_guard(part) { format!("{GUARD}{part}") } else { String::from(part) };
    text.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

/// Whether a spreadsheet would take `text` for a formula or a shortened number. Leading apostrophes
/// are ignored, so `'=1` gets a second one and [`unguard`] restores it exactly.
fn needs_guard(text: &str) -> bool {
    let text = text
        .trim_start_matches(|first: char| [GUARD, '"'].contains(&first) || first.is_whitespace());
    text.starts_with(FORMULA_STARTS) || is_shortened_number(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn no_cell_is_a_formula_and_each_reads_back(text in "['\"=+@ \ta1;-]{0,6}") {
            let cell = guard(text.clone());
            for part in cell.split(';') {
                prop_assert!(!part.trim_start_matches([' ', '\t', '"']).starts_with(FORMULA_STARTS));
            }
            prop_assert_eq!(unguard(&cell), text);
        }
    }
}
