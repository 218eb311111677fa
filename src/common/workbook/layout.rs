//! How wide each column is, which must be known before a sheet's first row is written. A
//! spreadsheet shows `####` for a number or a time in too narrow a column.

use crate::common::spreadsheet::Cell;

const MAX_TEXT_WIDTH: usize = 40;
/// A number of more digits is written as text.
const MAX_NUMBER_WIDTH: usize = "-1234567890123.45".len();
const TIME_WIDTH: usize = "2030-11-11 20:00:00 UTC".len();

pub struct Layout {
    pub(super) columns: Vec<ColumnLayout>,
}

pub(super) struct ColumnLayout {
    pub name: String,
    /// The width of the widest cell, in characters.
    pub width: usize,
    pub has_text: bool,
    is_blank: bool,
}

impl Layout {
    /// The layout that fits these rows exactly.
    pub fn of<'a>(header: &[&str], rows: impl IntoIterator<Item = &'a Vec<Cell>>) -> Self {
        let mut columns = Vec::from_iter(header.iter().map(|name| ColumnLayout::new(name)));
        for row in rows {
            columns.iter_mut().zip(row).for_each(|(column, cell)| column.fit(cell));
        }
        Self { columns }
    }

    /// Makes room for rows that have not been seen. Their numbers may be longer, and a column that
    /// is blank so far may hold anything.
    pub fn leave_room(&mut self) {
        for column in self.columns.iter_mut().filter(|column| !column.has_text) {
            let widest = if column.is_blank { TIME_WIDTH } else { MAX_NUMBER_WIDTH };
            column.width = column.width.max(widest);
            // A number or a time has a format of its own, which overrides that of a text column.
            column.has_text = column.is_blank;
        }
    }
}

impl ColumnLayout {
    fn new(name: &str) -> Self {
        Self { name: name.into(), width: name.len(), has_text: false, is_blank: true }
    }

    fn fit(&mut self, cell: &Cell) {
        let width = match cell {
            Cell::Text(text) if text.is_empty() => return,
            Cell::Text(text) => {
                self.has_text = true;
                text.len().min(MAX_TEXT_WIDTH)
            }
            Cell::Number(number) => number.to_string().len(),
            Cell::Time(_) => TIME_WIDTH,
        };
        self.width = self.width.max(width);
        self.is_blank = false;
    }
}
