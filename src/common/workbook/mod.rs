//! An Excel workbook of one sheet, whose bytes can be sent while its rows are still being written.
//!
//! Each cell has a type, so text needs no guard: no spreadsheet takes it for a number or a formula.

mod layout;
mod size;

use std::{
    io,
    sync::mpsc::{Receiver, Sender, channel},
};

use chrono::SubsecRound;
use rust_decimal::Decimal;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use self::size::Size;
pub use self::{layout::Layout, size::check_row_count};
use crate::common::{
    error::{Error, Result},
    spreadsheet::Cell,
};

/// Excel counts a cell's characters in UTF-16.
const MAX_CELL_UNITS: usize = 32_767;
const CUT_MARK: &str = "… [cut short: the CSV file has all of it]";
/// Excel keeps 15 digits of a number.
const MAX_EXACT_MANTISSA: u128 = 999_999_999_999_999;
/// A time in a sheet has no zone, so its format names one.
const TIME_FORMAT: &str = r#"yyyy-mm-dd hh:mm:ss "UTC""#;
/// With this format, a cell stays text even when somebody edits it.
const TEXT_FORMAT: &str = "@";
/// Room for the header's filter button, in characters.
const COLUMN_PADDING: usize = 3;
/// The default level of 6 takes about twice as long, for a file that is a little smaller.
const COMPRESSION_LEVEL: u8 = 2;

pub struct Writer {
    workbook: Workbook,
    written: Receiver<Vec<u8>>,
    size: Size,
    last_column: u16,
    time_format: Format,
    /// The format for each number of decimals, from none up.
    number_formats: Vec<Format>,
}

impl Writer {
    /// Begins the sheet with its header, which stays in view and can filter the rows.
    pub fn new(layout: &Layout) -> Result<Self> {
        let (outlet, written) = channel();
        let mut workbook = Workbook::new();
        workbook.set_zip_compression_level(COMPRESSION_LEVEL);
        workbook.save_to_writer_start(Outlet(outlet))?;
        let sheet = workbook.add_worksheet_with_streaming()?;
        let text_format = Format::new().set_num_format(TEXT_FORMAT);
        for (index, column) in (0..).zip(&layout.columns) {
            sheet.set_column_width(index, (column.width + COLUMN_PADDING) as f64)?;
            if column.has_text {
                sheet.set_column_format(index, &text_format)?;
            }
        }
        sheet.set_freeze_panes(1, 0)?;
        let names = layout.columns.iter().map(|column| &column.name);
        sheet.write_row_with_format(0, 0, names, &Format::new().set_bold())?;
        Ok(Self {
            workbook,
            written,
            size: Size::default(),
            last_column: layout.columns.len().saturating_sub(1) as u16,
            time_format: Format::new().set_num_format(TIME_FORMAT),
            number_formats: (0..=Decimal::MAX_SCALE).map(number_format).collect(),
        })
    }

    pub fn row(&mut self, cells: Vec<Cell>) -> Result<()> {
        self.size.add(&cells)?;
        let row = self.size.rows;
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (column, cell) in (0..).zip(cells) {
            match cell {
                Cell::Text(text) => sheet.write_string(row, column, cut_to_fit(text))?,
                Cell::Number(number) => match exactly(number) {
                    Some(value) => {
                        let format = &self.number_formats[number.scale() as usize];
                        sheet.write_number_with_format(row, column, value, format)?
                    }
                    None => sheet.write_string(row, column, number.to_string())?,
                },
                Cell::Time(at) => {
                    // Excel would round a fraction of a second, and could so show the next day.
                    let at = at.trunc_subsecs(0).naive_utc();
                    sheet.write_datetime_with_format(row, column, at, &self.time_format)?
                }
            };
        }
        Ok(())
    }

    /// Takes the bytes that have been written since the last call.
    pub fn take_part(&mut self) -> Vec<u8> {
        Vec::from_iter(self.written.try_iter()).concat()
    }

    /// Returns the rest of the file. No spreadsheet opens a file that lacks it.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        sheet.autofilter(0, 0, self.size.rows, self.last_column)?;
        self.workbook.save_to_writer_finish()?;
        Ok(self.take_part())
    }
}

/// The workbook owns what it writes to, so its bytes come back through a channel.
struct Outlet(Sender<Vec<u8>>);

impl io::Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        Self::internal(error.to_string())
    }
}

/// A format such as `0` or `0.00`.
fn number_format(decimals: u32) -> Format {
    Format::new().set_num_format(Decimal::new(0, decimals).to_string())
}

/// Returns `None` for a number that a spreadsheet would round.
fn exactly(number: Decimal) -> Option<f64> {
    let fits = number.normalize().mantissa().unsigned_abs() <= MAX_EXACT_MANTISSA;
    number.to_string().parse().ok().filter(|_| fits)
}

/// Text that is too long for a cell is cut, and says so. Refusing it would let one shopper's long
/// note block the shop's export.
fn cut_to_fit(text: String) -> String {
    if text.len() <= MAX_CELL_UNITS || text.encode_utf16().count() <= MAX_CELL_UNITS {
        return text;
    }
    let mut units = CUT_MARK.encode_utf16().count();
    let kept = text.chars().take_while(|character| {
        units += character.len_utf16();
        units <= MAX_CELL_UNITS
    });
    kept.chain(CUT_MARK.chars()).collect()
}

#[cfg(test)]
mod tests {
    use calamine::{Data, Reader, Xlsx};
    use proptest::prelude::*;

    use super::*;

    fn read_back(cell: Cell) -> Data {
        let mut writer = Writer::new(&Layout::of(&["cell"], [])).unwrap();
        writer.row(vec![cell]).unwrap();
        let mut workbook = Xlsx::new(io::Cursor::new(writer.finish().unwrap())).unwrap();
        workbook.worksheet_range_at(0).unwrap().unwrap()[(1, 0)].clone()
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn any_text_reads_back(text in "([='<&0 \t\r\n\u{0}\u{1b}\u{ffff}😀]|_x000D_){1,6}") {
            prop_assert_eq!(read_back(text.as_str().into()), Data::String(text));
        }

        #[test]
        fn no_number_loses_a_digit(units: i64, shift in 0..64_u32, decimals in 0..4_u32) {
            let number = Decimal::new(units >> shift, decimals);
            let cell = read_back(number.into());
            prop_assert_eq!(cell.to_string().parse(), Ok(number));
            if (units >> shift).unsigned_abs() < 10_u64.pow(15) {
                prop_assert!(matches!(cell, Data::Float(_)), "{cell:?}");
            }
        }
    }

    #[test]
    fn text_is_cut_only_past_a_cells_length_and_between_characters() {
        let longest = "é".repeat(MAX_CELL_UNITS);
        assert_eq!(read_back(longest.as_str().into()), Data::String(longest));

        let cut = read_back("😀".repeat(16_384).into()).to_string();
        assert_eq!(cut.trim_start_matches('😀'), CUT_MARK);
        assert!(cut.encode_utf16().count() >= MAX_CELL_UNITS - 1);
    }
}
