//! Reads a file of codes: one on each line, or a CSV file with a column of them.
//!
//! Whatever is taken for a code gives money off, and a heading such as `Total` is easy to guess. So
//! a line that may be anything else is a fault, or is pointed out before the upload.

use std::collections::{BTreeSet, HashMap};

use super::code::normal_code;
use crate::{
    common::{
        error::{Error, Result, UserError},
        spreadsheet,
    },
    domain::catalog::file::{Dialect, Rows, check_quotes, decode, line_fault, position_of_title},
};

const MAX_CODES: usize = 1_000_000;
const MAX_FAULTS: usize = 10;
const SEPARATORS: [u8; 4] = *b",;\t|";
const HEADER_WITHIN_ROWS: usize = 50;
/// What a column of codes may be called. A product's code may be plain `code` too, so that comes
/// after the clearer titles.
const TITLES: [&str; 10] = [
    "discount code",
    "coupon code",
    "voucher code",
    "promo code",
    "promotion code",
    "code",
    "codes",
    "coupon",
    "coupons",
    "voucher",
];

/// A file without faults, which has at least one code.
pub struct CodeFile {
    /// The codes in their stored form, sorted, which is the order in which they must be locked.
    pub codes: BTreeSet<String>,
    /// How many lines repeat the code of an earlier one.
    pub repeats: usize,
}

/// Where a file has its codes.
struct Layout {
    separator: u8,
    /// The line of the header, or 0 if there is none.
    header_line: u64,
    column: usize,
    /// How many cells a row may fill.
    width: usize,
}

impl CodeFile {
    /// A million codes take a while, so do this off the threads that serve requests.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let text = decode(bytes, None)?;
        let layout = Layout::of(&text);
        let text = check_quotes(&text, layout.separator.into())?;
        let mut rows = Rows::new(&text, Dialect { separator: layout.separator, quoting: true });
        let mut file = Self { codes: BTreeSet::new(), repeats: 0 };
        let mut faults = Vec::new();
        while let Some(line) = rows.advance().filter(|_| faults.len() < MAX_FAULTS) {
            if line <= layout.header_line {
                continue;
            }
            match layout.code_in(&rows) {
                Ok(code) => file.repeats += usize::from(!file.codes.insert(code)),
                Err(reason) => faults.push(line_fault(line, reason).at("file")),
            }
            if file.codes.len() > MAX_CODES {
                let message = "A list can have at most 1,000,000 codes. Split it.";
                return Err(UserError::invalid("file", message).into());
            }
        }
        if file.codes.is_empty() && faults.is_empty() {
            faults.push(UserError::invalid("file", "The file has no codes."));
        }
        if faults.is_empty() { Ok(file) } else { Err(Error::User(faults)) }
    }

    /// The codes that look like a word among generated ones: they have no digit, and are not as long
    /// as most are.
    pub fn possible_headings(&self) -> Vec<&str> {
        let mut counts_by_length = HashMap::<usize, usize>::new();
        for code in &self.codes {
            *counts_by_length.entry(code.chars().count()).or_default() += 1;
        }
        let is_usual = |length| 2 * counts_by_length.get(&length).unwrap_or(&0) > self.codes.len();
        let is_word = |code: &&str| !code.contains(|sign: char| sign.is_ascii_digit());
        let codes = self.codes.iter().map(String::as_str);
        codes.filter(is_word).filter(|code| !is_usual(code.chars().count())).collect()
    }
}

impl Layout {
    /// Finds the topmost header. A file without one must have nothing but codes.
    fn of(text: &str) -> Self {
        let mut separators = Vec::from(SEPARATORS);
        separators.retain(|separator| text.as_bytes().contains(separator));
        let likeliest = separators.first().copied().unwrap_or(b',');
        separators.push(likeliest);
        let headers = separators.into_iter().filter_map(|separator| Self::header(text, separator));
        let bare_list = Self { separator: likeliest, header_line: 0, column: 0, width: 1 };
        headers.min_by_key(|layout| layout.header_line).unwrap_or(bare_list)
    }

    fn header(text: &str, separator: u8) -> Option<Self> {
        let mut rows = Rows::new(text, Dialect { separator, quoting: true });
        for _ in 0..HEADER_WITHIN_ROWS {
            let header_line = rows.advance()?;
            let titles = Vec::from_iter(rows.cells().map(String::from));
            if let Some(column) = position_of_title(&titles, &TITLES) {
                return Some(Self { separator, header_line, column, width: titles.len() });
            }
        }
        None
    }

    /// Returns the code in the row that the cursor is on, or says why there is none.
    fn code_in(&self, rows: &Rows<'_>) -> Result<String, String> {
        const NAME_THE_COLUMN: &str = "Put a line with the title code above the codes.";
        if rows.cells().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(match self.header_line {
                0 => format!("This line has several cells. {NAME_THE_COLUMN}"),
                _ => "This line has more cells than the header.".into(),
            });
        }
        let cell = spreadsheet::unguard(rows.cell(Some(self.column)));
        let code = normal_code("code", &cell).map_err(|error| format!("The {}", error.message))?;
        if spreadsheet::is_shortened_number(&code) {
            return Err(format!(
                "A spreadsheet has shortened this code to {cell}. Format its column as text, and \
                 enter the codes again."
            ));
        }
        if !code.contains(char::is_alphanumeric) {
            return Err(format!("{cell:?} has no letter or digit. Remove the line."));
        }
        if code.contains(char::is_whitespace) {
            let advice = if self.header_line == 0 { NAME_THE_COLUMN } else { "Remove the line." };
            return Err(format!("{cell:?} has a space, and so looks like a note. {advice}"));
        }
        Ok(code)
    }
}
