//! What must be known of a sheet before its first row is written: whether its rows fit, and how
//! wide each column is. A spreadsheet shows `####` for a number or a time in too narrow a column.

use crate::common::{error::UserError, spreadsheet::Cell};

/// A sheet has 1,048,576 rows, and the header takes one.
const MAX_ROWS: u32 = 1_048_575;
/// A file inside a plain ZIP archive ends at 4 GiB, and not every spreadsheet reads the larger kind.
const MAX_XML_BYTES: usize = 4_000_000_000;
/// No cell has more markup than this around its value.
const MARKUP_BYTES_PER_CELL: usize = 80;
const MAX_TEXT_WIDTH: usize = 40;
const TIME_WIDTH: usize = "2030-11-11 20:00:00 UTC".len();

pub struct Layout {
    pub(super) columns: Vec<ColumnLayout>,
    pub(super) rows: u32,
    xml_bytes: usize,
}

pub(super) struct ColumnLayout {
    pub name: String,
    /// The width of the widest cell, in characters.
    pub width: usize,
    pub has_text: bool,
}

impl Layout {
    pub fn new(header: &[&str]) -> Self {
        let column =
            |name: &&str| ColumnLayout { name: (*name).into(), width: name.len(), has_text: false };
        Self { columns: header.iter().map(column).collect(), rows: 0, xml_bytes: 0 }
    }

    /// Makes room for one more row, or refuses if the sheet has none left.
    pub fn fit(&mut self, row: &[Cell]) -> Result<(), UserError> {
        self.rows += 1;
        for (column, cell) in self.columns.iter_mut().zip(row) {
            let width = match cell {
                Cell::Text(text) if text.is_empty() => continue,
                Cell::Text(text) => {
                    column.has_text = true;
                    self.xml_bytes += text.len();
                    text.len().min(MAX_TEXT_WIDTH)
                }
                Cell::Number(number) => number.to_string().len(),
                Cell::Time(_) => TIME_WIDTH,
            };
            column.width = column.width.max(width);
            self.xml_bytes += MARKUP_BYTES_PER_CELL;
        }
        if self.rows > MAX_ROWS {
            return Err(too_much("1,048,575 rows"));
        }
        if self.xml_bytes > MAX_XML_BYTES {
            return Err(too_much("4 GB before it is compressed"));
        }
        Ok(())
    }
}

fn too_much(limit: &str) -> UserError {
    let message = format!(
        "A workbook holds at most {limit}, and this export has more. Export less at a time, or \
         choose CSV, which has no limit."
    );
    UserError::invalid("format", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many such rows fit, and why the next does not.
    fn fill_with(row: &[Cell]) -> (u32, String) {
        let mut layout = Layout::new(&["note"]);
        let refusal = std::iter::repeat_with(|| layout.fit(row)).find_map(Result::err).unwrap();
        (layout.rows - 1, refusal.message.to_string())
    }

    #[test]
    fn a_sheet_takes_every_row_that_the_library_can_write_and_no_more() {
        let (rows, refusal) = fill_with(&["a".into()]);
        let mut sheet = rust_xlsxwriter::Worksheet::new();
        assert!(sheet.write_string(rows, 0, "a").is_ok());
        assert!(sheet.write_string(rows + 1, 0, "a").is_err());
        assert!(refusal.contains("at most 1,048,575 rows"), "{refusal}");
    }

    #[test]
    fn long_rows_are_refused_before_they_outgrow_the_archive() {
        let (rows, refusal) = fill_with(&["a".repeat(30_000).into()]);
        assert!(rows.checked_mul(30_000).is_some());
        assert!(refusal.contains("at most 4 GB"), "{refusal}");
    }
}
