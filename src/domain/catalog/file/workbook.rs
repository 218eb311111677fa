//! Opens an .xlsx workbook, and reads one of its sheets.
//!
//! A few kilobytes of workbook can stand for gigabytes of cells. So its size is checked before it is
//! unpacked, and a sheet is read cell by cell, never as a grid.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use zip::{ZipArchive, result::ZipResult};

use super::{
    fault::{Remedy, quoted},
    table::MAX_COLUMNS,
    text::{MAX_BYTES, OLD_WORKBOOK_START, ZIP_START, check_size, too_big},
    worksheet::{CellKind, Worksheet},
};
use crate::common::error::{UserError, UserErrorCode};

/// The most cells in the rectangle from A1 to a sheet's last values, blank ones included.
const MAX_CELLS: u64 = 50_000_000;
/// A spreadsheet keeps this many digits of a number. Any further ones are binary noise.
const SIGNIFICANT_DIGITS: usize = 15;
const MAX_FORMAT_BYTES: usize = 64;

pub(super) struct Workbook<'a>(Xlsx<Cursor<&'a [u8]>>);

impl<'a> Workbook<'a> {
    /// Returns `None` if the bytes do not begin as a workbook does.
    pub fn open(bytes: &'a [u8]) -> Result<Option<Self>, UserError> {
        if bytes.starts_with(OLD_WORKBOOK_START) {
            let advice = "This is an .xls workbook, or one with a password. \
                          Save it as .xlsx, without a password.";
            return Err(UserError::invalid("file", advice));
        }
        if !bytes.starts_with(ZIP_START) {
            return Ok(None);
        }
        check_size(bytes)?;
        if unpacked_bytes(bytes).map_err(|_| not_a_workbook())? > MAX_BYTES as u64 {
            return Err(too_big(&format!("{} MiB when it is unpacked", MAX_BYTES >> 20)));
        }
        let workbook = Self(Xlsx::new(Cursor::new(bytes)).map_err(|_| not_a_workbook())?);
        if workbook.sheet_names().is_empty() {
            return Err(not_a_workbook());
        }
        Ok(Some(workbook))
    }

    /// The sheets that have cells. Hidden ones come last, since nobody takes one for the first.
    pub fn sheet_names(&self) -> Vec<String> {
        let mut sheets = Vec::from_iter(self.0.sheets_metadata());
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
        sheets.into_iter().map(|sheet| sheet.name.clone()).collect()
    }

    /// Reads the sheet with this name, in any case, or else the first.
    pub fn read(mut self, wanted: Option<&str>) -> Result<Worksheet, UserError> {
        let mut names = self.sheet_names();
        let is_wanted = |name: &String| {
            wanted.is_none_or(|wanted| wanted.trim().to_lowercase() == name.trim().to_lowercase())
        };
        let Some(index) = names.iter().position(is_wanted) else {
            let wanted = wanted.unwrap_or_default();
            let message =
                format!("The workbook has no sheet {wanted:?}. It has {}.", quoted(&names));
            return Err(UserError::invalid(Remedy::ChooseSheet, message));
        };
        let name = names.remove(index);
        let mut cells = self.0.worksheet_cells_reader(&name).map_err(damaged)?;
        let paddings = Vec::from_iter(cells.styles().iter().map(Padding::of));
        let mut sheet = Worksheet::new(name.clone(), names);
        let mut has_empty_cells = false;
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
            let (row, column) = cell.get_position();
            let padding = paddings.get(style).copied().unwrap_or_default();
            let mut add = |kind, text: &str| sheet.add(row, column, kind, text);
            match cell.get_value() {
                DataRef::Empty => has_empty_cells = true,
                DataRef::SharedString(text) => add(CellKind::Text, text),
                DataRef::String(text) => add(CellKind::Text, text),
                DataRef::Bool(value) => add(CellKind::Text, &value.to_string()),
                DataRef::Int(number) => add(CellKind::Number, &padding.show(*number as f64)),
                DataRef::Float(number) => add(CellKind::Number, &padding.show(*number)),
                DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
                    add(CellKind::Date, "(a date)");
                }
                DataRef::Error(error) => add(CellKind::Error, &error.to_string()),
            }
            check_extent(&sheet)?;
        }
        drop(cells);
        if has_empty_cells {
            self.add_uncalculated(&mut sheet)?;
        }
        Ok(sheet.sorted())
    }

    /// Adds the formulas that have no result, which would otherwise pass for blank cells. This takes
    /// a second pass, because calamine gives a cell with either its style or its formula.
    fn add_uncalculated(&mut self, sheet: &mut Worksheet) -> Result<(), UserError> {
        let mut cells = self.0.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                let (row, column) = cell.pos;
                sheet.add(row, column, CellKind::Uncalculated, "(a formula)");
                check_extent(sheet)?;
            }
        }
        Ok(())
    }
}

/// Adds up the sizes that the archive declares. The zip crate fails a part that unpacks to more.
fn unpacked_bytes(bytes: &[u8]) -> ZipResult<u64> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut total = 0_u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index)?.size());
    }
    Ok(total)
}

fn check_extent(sheet: &Worksheet) -> Result<(), UserError> {
    // A workbook stores equal texts once, so its cells can hold more than it unpacks to.
    if sheet.text_bytes() > MAX_BYTES {
        return Err(too_big(&format!("{} MiB of text", MAX_BYTES >> 20)));
    }
    let Worksheet { name, height, width, .. } = sheet;
    if u64::from(*height) * u64::from(*width) > MAX_CELLS || *width as usize > MAX_COLUMNS {
        return Err(UserErrorCode::LimitExceeded.because(format!(
            "The sheet {name:?} reaches to row {height} and column {width}, and may span at most \
             {MAX_CELLS} cells and {MAX_COLUMNS} columns. Delete any cells that lie far \
             from the products, or split it."
        )));
    }
    Ok(())
}

fn not_a_workbook() -> UserError {
    let advice = "This is not an .xlsx workbook, or it is damaged. Unpack a ZIP archive, and save \
                  any other kind of workbook as .xlsx.";
    UserError::invalid("file", advice)
}

fn damaged(error: XlsxError) -> UserError {
    UserError::invalid("file", format!("The workbook is damaged. Save it again. ({error})"))
}

/// The zeros that a cell's format adds to its number. With the format `0000`, 17 is the SKU `0017`.
#[derive(Clone, Copy, Default)]
struct Padding {
    whole_digits: usize,
    decimals: usize,
}

impl Padding {
    fn of(style: &Style) -> Self {
        let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
        let (whole, fraction) = code.split_once('.').unwrap_or((code, ""));
        let is_all_zeros = whole.chars().chain(fraction.chars()).all(|sign| sign == '0');
        if is_all_zeros && code.len() <= MAX_FORMAT_BYTES {
            Self { whole_digits: whole.len(), decimals: fraction.len() }
        } else {
            Self::default()
        }
    }

    /// Writes a number with its zeros. Unlike a spreadsheet, it hides no decimals.
    fn show(self, number: f64) -> String {
        let Self { whole_digits, decimals } = self;
        let scientific = || format!("{:.*E}", SIGNIFICANT_DIGITS - 1, number.abs());
        let sign = if number < 0.0 { "-" } else { "" };
        // A longer number has lost its last digits, and is written so that no SKU is made of it.
        if number.abs() >= 10_f64.powi(SIGNIFICANT_DIGITS as i32) {
            return format!("{sign}{}", scientific().replace('E', "E+"));
        }
        let mut digits = number.abs().to_string();
        if digits.len() > SIGNIFICANT_DIGITS {
            digits = scientific().parse::<f64>().map_or(digits, |rounded| rounded.to_string());
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let point = if fraction.is_empty() && decimals == 0 { "" } else { "." };
        format!("{sign}{whole:0>whole_digits$}{point}{fraction:0<decimals$}")
    }
}
