//! Turns a file's bytes into text.

use encoding_rs::{Encoding, UTF_8};

use super::fault::{Remedy, line_fault};
use crate::common::error::{UserError, UserErrorCode};

pub const MAX_BYTES: usize = 128 << 20;
pub(super) const ZIP_START: &[u8] = b"PK\x03\x04";
pub(super) const OLD_WORKBOOK_START: &[u8] = b"\xd0\xcf\x11\xe0";

/// A kind of file that people mistake for CSV.
struct OtherFormat {
    first_bytes: &'static [u8],
    advice: &'static str,
}

const OTHER_FORMATS: [OtherFormat; 4] = [
    OtherFormat {
        first_bytes: ZIP_START,
        advice: "This is a workbook, such as .xlsx, or a ZIP archive. Save the sheet as CSV, or unpack it.",
    },
    OtherFormat {
        first_bytes: OLD_WORKBOOK_START,
        advice: "This is an .xls workbook. Save the sheet as CSV.",
    },
    OtherFormat { first_bytes: b"\x1f\x8b", advice: "This file is compressed. Unpack it first." },
    OtherFormat {
        first_bytes: b"<?xml",
        advice: "This is XML. Export it as CSV or as tab-separated text.",
    },
];

/// Finds an encoding by its name, such as `gbk` or `windows-1252`.
pub fn encoding(name: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or_else(|| format!("{name:?} is not an encoding such as gbk or windows-1252"))
}

/// Refuses a file that no choice of encoding or columns would make readable.
pub(super) fn check_is_text(bytes: &[u8]) -> Result<(), UserError> {
    check_size(bytes)?;
    match OTHER_FORMATS.iter().find(|format| bytes.starts_with(format.first_bytes)) {
        Some(format) => Err(UserError::invalid("file", format.advice)),
        None => Ok(()),
    }
}

pub(super) fn check_size(bytes: &[u8]) -> Result<(), UserError> {
    if bytes.len() > MAX_BYTES {
        return Err(too_big(&format!("{} MiB", MAX_BYTES >> 20)));
    }
    Ok(())
}

pub(super) fn too_big(limit: &str) -> UserError {
    UserErrorCode::LimitExceeded.because(format!("A file can have at most {limit}. Split it."))
}

/// Decodes a file, and turns every kind of line break into `\n`. A byte-order mark outranks
/// `encoding`. With neither, the file is read as UTF-8.
pub fn decode(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String, UserError> {
    check_is_text(bytes)?;
    let (text, encoding, is_malformed) = encoding.unwrap_or(UTF_8).decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A server that prints an empty line before its export leaves the mark on a later line.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    if !is_malformed {
        return Ok(text);
    }
    let lines_before_fault =
        text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER));
    let message = format!("This is not {} text.", encoding.name());
    Err(line_fault(lines_before_fault.count() as u64 + 1, message).at(Remedy::NameEncoding))
}
