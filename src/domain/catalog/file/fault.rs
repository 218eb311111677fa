//! The user errors for a file that cannot be imported, which say where in the file each fault is.

use std::fmt::Display;

use super::column::Column;
use crate::common::error::{Error, Result, UserError, UserErrorCode};

/// Reading stops at this many faults, since the whole file is then likely to be wrong.
pub(super) const MAX_FAULTS: usize = 1_000;

/// An import option that would fix a fault. Its name is stored in the fault's `field`, so that the
/// command line can name its flag for the option, and the dashboard its form field. The variants are
/// in the order in which to try them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum Remedy {
    NameEncoding,
    ChooseSheet,
    NameCurrency,
    ChooseColumns,
    SetStock,
}

impl Remedy {
    pub fn of(fault: &UserError) -> Option<Self> {
        fault.field.as_deref()?.parse().ok()
    }
}

/// A cell that could not be read.
pub(super) struct BadCell {
    pub column: Column,
    pub error: UserError,
}

impl BadCell {
    /// Returns the value that was read from a cell, or adds the cell to `bad_cells`.
    pub fn note<T>(
        column: Column,
        read: Result<T, UserError>,
        bad_cells: &mut Vec<Self>,
    ) -> Option<T> {
        read.map_err(|error| bad_cells.push(Self { column, error })).ok()
    }
}

/// A row that cannot be applied to the catalog as it is.
pub(super) struct RowFault {
    pub line: u64,
    pub error: UserError,
}

/// Fails with the faults in the order of their lines, if there are any.
pub(super) fn check_no_faults(mut faults: Vec<RowFault>) -> Result<()> {
    if faults.is_empty() {
        return Ok(());
    }
    faults.sort_unstable_by_key(|fault| fault.line);
    Err(Error::User(faults.into_iter().take(MAX_FAULTS).map(|fault| fault.error).collect()))
}

/// Lists names for a message, as in `"Spring", "Autumn"`.
pub(super) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("{:?}", name.as_ref()))).join(", ")
}

pub fn line_fault(line: u64, message: impl Display) -> UserError {
    UserErrorCode::InvalidInput.because(format!("Line {line}: {message}"))
}

pub(super) fn cell_fault(line: u64, column: impl Display, error: UserError) -> UserError {
    let message = format!("Line {line}, column {column}: {}", error.message);
    UserError { message: message.into(), ..error }
}
