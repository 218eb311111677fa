//! Reads single cells as people and spreadsheets write them. A cell that could mean two things is
//! refused.

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{fault::Remedy, worksheet::CellKind};
use crate::{
    common::{
        error::UserError,
        invisible::is_invisible,
        money::{Currency, parse_decimal},
        spreadsheet,
        time::Timestamp,
    },
    domain::catalog::stock::MAX_UNITS,
};

/// The characters that may group digits, besides whichever of point and comma is not the decimal
/// mark.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const MAX_NUMBER_BYTES: usize = 64;
/// A fault quotes at most this much of its cell.
const MAX_SHOWN_CHARS: usize = 40;

/// One of the two ways of writing numbers.
#[derive(Clone, Copy)]
struct Notation {
    decimal_mark: char,
    thousands_mark: char,
}

const DECIMAL_POINT: Notation = Notation { decimal_mark: '.', thousands_mark: ',' };
const DECIMAL_COMMA: Notation = Notation { decimal_mark: ',', thousands_mark: '.' };

pub(super) fn sku(cell: &str, kind: Option<CellKind>) -> Result<String, UserError> {
    if kind != Some(CellKind::Text) && spreadsheet::is_shortened_number(cell) {
        let fix = "is a long number that a spreadsheet has cut short. Format the column as text.";
        return Err(refuse("sku", cell, fix));
    }
    Ok(spreadsheet::unguard(cell))
}

/// Tidies a name into the form that a keyboard types, with composed accents and plain spaces.
pub(super) fn name(text: &str) -> String {
    // Other invisible characters may belong to the name, as in an emoji.
    let is_padding = |sign: char| sign.is_whitespace() || matches!(sign, '\u{200b}' | '\u{feff}');
    let name = text.trim_matches(is_padding).replace('\u{a0}', " ");
    if is_nfc(&name) { name } else { name.nfc().collect() }
}

/// Reads a price, which may have the currency's code or symbol before or after it.
pub(super) fn price(cell: &str, currency: Currency) -> Result<Decimal, UserError> {
    let cell = &to_plain(cell);
    let amount = without_currency(cell, currency)?;
    // In a currency with three decimals, `1.234` is an ordinary price and is not ambiguous.
    if currency.decimals == 3
        && let Some(price) = parse_decimal(amount)
    {
        return Ok(price);
    }
    number("price", amount.trim())
}

/// Removes the currency's code or symbol from a price, and refuses the code of another.
fn without_currency(cell: &str, currency: Currency) -> Result<&str, UserError> {
    if cell.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte)) {
        return Ok(cell);
    }
    let without = |sign: &str| cell.strip_prefix(sign).or_else(|| cell.strip_suffix(sign));
    let amount = without(currency.code).or_else(|| without(&currency.symbol())).unwrap_or(cell);
    let code = amount.trim_matches(|sign: char| !sign.is_alphabetic());
    if code.parse::<Currency>().is_ok_and(|other| other != currency) {
        let why = format!("is not in {currency}, the currency of this column.");
        return Err(refuse("price", cell, &why).at(Remedy::NameCurrency));
    }
    Ok(amount)
}

/// Reads a number of units, or `None` from a blank cell.
///
/// The row's `price` cell can settle what would be ambiguous. Beside a price of `12.50`, the comma
/// in a stock of `1,200` can only mark thousands.
pub(super) fn stock(cell: &str, price: &str) -> Result<Option<i32>, UserError> {
    let cell = &to_plain(cell);
    if cell.is_empty() {
        return Ok(None);
    }
    let in_price_notation = || {
        let notation = Notation::of(price.trim_matches(|mark: char| !mark.is_ascii_digit()))?;
        notation.parse(cell).filter(|_| !cell.contains(notation.decimal_mark))
    };
    let number = number("stock", cell).or_else(|fault| in_price_notation().ok_or(fault))?;
    match i32::try_from(number) {
        Ok(units) if number.is_integer() && (0..=MAX_UNITS).contains(&units) => Ok(Some(units)),
        _ => Err(refuse("stock", cell, &format!("is not a whole number from 0 to {MAX_UNITS}."))),
    }
}

/// Reads a yes or a no, or `None` from a blank cell.
pub(super) fn yes_or_no(cell: &str) -> Result<Option<bool>, UserError> {
    match keyword(cell).as_str() {
        "" => Ok(None),
        "true" | "yes" | "y" | "1" => Ok(Some(true)),
        "false" | "no" | "n" | "0" => Ok(Some(false)),
        _ => Err(refuse("active", cell, "is not true or false.")),
    }
}

/// Reads a whole number, which a spreadsheet may have written as `2.0`.
pub(super) fn whole_number(cell: &str) -> Result<i32, UserError> {
    let number = number("number", &to_plain(cell))?;
    let whole = i32::try_from(number).ok().filter(|_| number.is_integer());
    whole.ok_or_else(|| refuse("number", cell, "is not a whole number of up to nine digits."))
}

pub(super) fn time(cell: &str) -> Result<DateTime<Utc>, UserError> {
    let Timestamp(time) =
        cell.parse().map_err(|why| refuse("time", cell, &format!("cannot be read. {why}")))?;
    Ok(time)
}

/// Prepares a cell for comparison with a few known words or codes. Tools that take a code for a
/// number may write it as `1.0`, `−1` or `1E+00`.
pub(super) fn keyword(cell: &str) -> String {
    let word = to_plain(cell).replace('−', "-").to_lowercase();
    value_of(&word).map_or(word, |number| number.to_string())
}

/// The value of text that a spreadsheet would take for a number, without its trailing zeros.
pub(super) fn value_of(text: &str) -> Option<Decimal> {
    let number = parse_decimal(text).or_else(|| Decimal::from_scientific(text).ok())?;
    Some(number.normalize())
}

/// Converts the full-width digits and signs that Chinese and Japanese keyboards can type, and
/// drops invisible characters.
fn to_plain(cell: &str) -> String {
    let narrowed = |sign| match sign {
        '！'..='￦' => std::iter::once(sign).nfkc().next().unwrap_or(sign),
        _ => sign,
    };
    cell.chars().filter(|sign| !is_invisible(*sign)).map(narrowed).collect()
}

/// Reads a number in either notation, unless the two give different values.
fn number(column: &str, cell: &str) -> Result<Decimal, UserError> {
    if cell.is_empty() {
        return Err(UserError::invalid(column, format!("{column} must not be blank.")));
    }
    let not_a_number = || refuse(column, cell, "is not a number.");
    if cell.len() > MAX_NUMBER_BYTES {
        return Err(not_a_number());
    }
    match (DECIMAL_POINT.parse(cell), DECIMAL_COMMA.parse(cell)) {
        (Some(one), Some(other)) if one != other => {
            let less = one.min(other).normalize();
            let more = one.max(other);
            let fix = format!(
                "is ambiguous: it could be {more} or {less}. \
                 Write it without a thousands separator, or with fewer decimals."
            );
            Err(refuse(column, cell, &fix))
        }
        (Some(number), _) | (_, Some(number)) => Ok(number),
        (None, None) => Decimal::from_scientific(cell).map_err(|_| not_a_number()),
    }
}

impl Notation {
    /// The notation of `text`, if it is a number in exactly one of the two.
    fn of(text: &str) -> Option<Self> {
        match (DECIMAL_POINT.parse(text), DECIMAL_COMMA.parse(text)) {
            (Some(_), None) => Some(DECIMAL_POINT),
            (None, Some(_)) => Some(DECIMAL_COMMA),
            _ => None,
        }
    }

    /// Returns `None` unless `text` is a number in this notation.
    fn parse(self, text: &str) -> Option<Decimal> {
        let (whole, fraction) = text.split_once(self.decimal_mark).unwrap_or((text, ""));
        let is_group_mark = |mark: char| mark == self.thousands_mark || GROUP_MARKS.contains(&mark);
        let groups: Vec<_> = whole.split(is_group_mark).collect();
        if let [first, middle @ .., last] = groups.as_slice() {
            // India puts two digits in each of the middle groups.
            let is_well_grouped = (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|digits| matches!(digits.len(), 2 | 3))
                && last.len() == 3;
            if !is_well_grouped {
                return None;
            }
        }
        parse_decimal(&format!("{}.{fraction}", groups.concat()))
    }
}

fn refuse(column: &str, cell: &str, why: &str) -> UserError {
    let shown: String = cell.chars().take(MAX_SHOWN_CHARS).collect();
    UserError::invalid(column, format!("{shown:?} {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(code: &str, cell: &str) -> Result<String, String> {
        let price = price(cell, code.parse().unwrap());
        price.map(|price| price.normalize().to_string()).map_err(|error| error.message.to_string())
    }

    #[test]
    fn a_price_is_read_in_any_style_that_has_one_meaning() {
        for cell in ["1234.5", "1234,50", "1,234.50", "1.234,5", "1\u{a0}234,50", "1'234.50"] {
            assert_eq!(read("USD", cell).unwrap(), "1234.5", "{cell}");
        }
        for (code, cell, expected) in [
            ("USD", "12", "12"),
            ("USD", ".5", "0.5"),
            ("USD", "$1,234.50", "1234.5"),
            ("USD", "1.2345E+03", "1234.5"),
            ("EUR", "12,50 €", "12.5"),
            ("EUR", "EUR 12", "12"),
            ("INR", "1,23,456", "123456"),
            ("CNY", "￥１２．５０", "12.5"),
            ("KWD", "1.234", "1.234"),
            ("KWD", "0,125", "0.125"),
        ] {
            assert_eq!(read(code, cell).unwrap(), expected, "{cell}");
        }
    }

    #[test]
    fn a_price_with_two_meanings_or_none_is_refused() {
        for (code, cell) in [("USD", "1,234"), ("USD", "1.000"), ("KWD", "1,234")] {
            assert!(read(code, cell).unwrap_err().contains("ambiguous"), "{cell}");
        }
        for cell in ["12,50 €", "1,2,3", "12 50", "1.2.3", "NaN", "#N/A", ".", "-", "1e99"] {
            assert!(read("USD", cell).unwrap_err().contains("not a number"), "{cell}");
        }
    }

    #[test]
    fn stock_is_whole_and_not_negative() {
        assert_eq!(stock("12.0", "1"), Ok(Some(12)));
        assert_eq!(stock("1 200", "1"), Ok(Some(1200)));
        for cell in ["1.5", "-1", "1,000", "1000000001", "99999999999"] {
            assert!(stock(cell, "1").is_err(), "{cell}");
        }
    }

    #[test]
    fn a_stock_has_thousands_where_its_price_has_the_other_mark_for_decimals() {
        assert_eq!(stock("15,000", "$9.50"), Ok(Some(15_000)));
        assert_eq!(stock("15.000", "9,5 €"), Ok(Some(15_000)));
        for (cell, price) in [("15.000", "9.50"), ("15,000", "9,50"), ("15,000", "1.234")] {
            assert!(
                stock(cell, price).unwrap_err().message.to_string().contains("ambiguous"),
                "{cell}"
            );
        }
    }
}
