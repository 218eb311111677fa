//! Reads a phone number in the ways in which people write it: with or without its country code, its
//! trunk prefix, and any spacing.
//!
//! A number does not say whether it starts with a country code, unless it has a plus. So Rushcart
//! never settles on one reading. Two numbers are the same if they share a whole form, or if one's
//! whole form is the other's national form. Their national forms alone decide nothing, since those
//! may be of two countries.

use super::words::plain;

/// Anything shorter is more likely a postcode or an order's number.
const MIN_DIGITS: usize = 6;
/// North Americans dial 011 for abroad. A national number that starts so is shorter than this.
const MIN_DIGITS_FROM_AMERICA: usize = 13;
/// These may come before a second number or an extension.
const SEPARATORS: [char; 4] = ['/', ',', ';', '#'];

pub struct Phone {
    /// The digits without any prefix for dialling. There are several readings if the number starts
    /// with what is a prefix in only some countries.
    pub whole_forms: Vec<String>,
    /// The digits after the country code, if the number has one or may have one.
    pub national_form: Option<String>,
}

impl Phone {
    /// Reads each part of the text as a number. It also reads the whole, since a separator may be
    /// mere spacing, as in 030/123456.
    pub fn read_all(text: &str) -> Vec<Self> {
        let text = plain(text);
        text.split(SEPARATORS).chain([&*text]).filter_map(Self::read).collect()
    }

    /// Reads the first number in the text, up to any letter that introduces an extension.
    pub fn read(text: &str) -> Option<Self> {
        let text = plain(text);
        let (label, rest) = text.split_at(text.find(|next: char| next.is_ascii_digit())?);
        let number = rest.chars().take_while(|next| !next.is_alphabetic());
        let digits = String::from_iter(number.filter(char::is_ascii_digit));
        if digits.len() < MIN_DIGITS {
            return None;
        }
        Some(match digits.strip_prefix("011") {
            Some(rest) if digits.len() >= MIN_DIGITS_FROM_AMERICA => Self::international(rest),
            _ if label.contains('+') || digits.starts_with("00") => Self::international(&digits),
            _ => Self::unmarked(&digits),
        })
    }

    fn international(digits: &str) -> Self {
        let digits = without_zeros(digits);
        let (country_code, rest) = digits.split_at(country_code_length(digits));
        // People keep the trunk prefix, as in +44 (0)20.
        let national = without_zeros(rest);
        Self {
            whole_forms: vec![format!("{country_code}{national}")],
            national_form: Some(national.to_owned()).filter(|form| form.len() >= MIN_DIGITS),
        }
    }

    fn unmarked(digits: &str) -> Self {
        let mut phone = if digits.starts_with('0') {
            Self { whole_forms: vec![without_zeros(digits).into()], national_form: None }
        } else {
            let mut phone = Self::international(digits);
            phone.whole_forms.push(digits.into());
            phone
        };
        // The trunk prefix is 8 in Russia and its neighbours, and 06 in Hungary.
        let after_other_prefix = match digits.len() {
            9 | 11 if digits.starts_with('8') => digits.strip_prefix('8'),
            10 | 11 => digits.strip_prefix("06"),
            _ => None,
        };
        phone.whole_forms.extend(after_other_prefix.map(|rest| without_zeros(rest).into()));
        phone
    }
}

fn without_zeros(digits: &str) -> &str {
    digits.trim_start_matches('0')
}

/// No country code is the start of another, so the first two digits give a code's length.
fn country_code_length(digits: &str) -> usize {
    let length = match digits.get(..2).and_then(|start| start.parse::<u8>().ok()) {
        Some(10..=19 | 70..=79) => 1,
        Some(20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66) => 2,
        Some(81 | 82 | 84 | 86 | 90..=95 | 98) => 2,
        _ => 3,
    };
    digits.len().min(length)
}
