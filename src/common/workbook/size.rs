//! How much a sheet can hold.

use crate::common::{error::UserError, spreadsheet::Cell};

/// A sheet has 1,048,576 rows, and the header takes one.
const MAX_ROWS: i64 = 1_048_575;
/// A file inside a plain ZIP archive ends at 4 GiB, and not every spreadsheet reads the larger kind.
const MAX_XML_BYTES: usize = 4_000_000_000;
/// No cell has more markup than this around its text.
const MARKUP_BYTES_PER_CELL: usize = 80;

/// Refuses a number of rows that no sheet can hold.
pub fn check_row_count(rows: i64) -> Result<(), UserError> {
    if rows > MAX_ROWS { Err(too_much("1,048,575 rows")) } else { Ok(()) }
}

/// What has been written to a sheet, besides its header.
#[derive(Default)]
pub(super) struct Size {
    pub rows: u32,
    xml_bytes: usize,
}

impl Size {
    /// Counts one more row, or refuses if the sheet has no room for it.
    pub fn add(&mut self, row: &[Cell]) -> Result<(), UserError> {
        self.rows += 1;
        self.xml_bytes += row.iter().map(xml_bytes).sum::<usize>();
        if self.xml_bytes > MAX_XML_BYTES {
            return Err(too_much("4 GB before it is compressed"));
        }
        check_row_count(self.rows.into())
    }
}

fn xml_bytes(cell: &Cell) -> usize {
    match cell {
        Cell::Text(text) if text.is_empty() => 0,
        Cell::Text(text) => MARKUP_BYTES_PER_CELL + text.len(),
        Cell::Number(_) | Cell::Time(_) => MARKUP_BYTES_PER_CELL,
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
        let mut size = Size::default();
        let refusal = std::iter::repeat_with(|| size.add(row)).find_map(Result::err).unwrap();
        (size.rows - 1, refusal.message.to_string())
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
