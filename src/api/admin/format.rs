//! Writes numbers, durations and the names of enum variants for people to read.
//!
//! Each format is a trait, because a template can call a method on a value directly.

use std::{fmt::Debug, time::Duration};

/// A page shows this where there is nothing to measure yet, which is not the same as zero.
const NO_VALUE: &str = "–";

pub trait Grouped {
    /// Writes the number with its thousands grouped, such as `12,345`.
    fn grouped(&self) -> String;

    /// Writes the number as a count of `noun`, such as `1 order` or `2 orders`.
    fn of(&self, noun: &str) -> String {
        let count = self.grouped();
        let plural_ending = if count == "1" { "" } else { "s" };
        format!("{count} {noun}{plural_ending}")
    }
}

impl Grouped for i64 {
    fn grouped(&self) -> String {
        group_thousands(&self.to_string())
    }
}

impl Grouped for i32 {
    fn grouped(&self) -> String {
        group_thousands(&self.to_string())
    }
}

impl Grouped for usize {
    fn grouped(&self) -> String {
        group_thousands(&self.to_string())
    }
}

impl Grouped for f64 {
    fn grouped(&self) -> String {
        group_thousands(&significant(*self))
    }
}

/// Puts a comma between the thousands of a decimal such as `-1234.5`.
pub fn group_thousands(decimal: &str) -> String {
    let mut text = decimal.to_owned();
    let first_digit = usize::from(text.starts_with('-'));
    let point = text.find('.').unwrap_or(text.len());
    for place in (first_digit + 1..=point.saturating_sub(3)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// Writes about three significant digits, without trailing zeros.
fn significant(number: f64) -> String {
    let scale = match number.abs() {
        100.0.. => 1.0,
        1.0.. => 10.0,
        0.1.. => 100.0,
        _ => 1_000.0,
    };
    ((number * scale).round() / scale).to_string()
}

pub trait Mebibytes {
    /// Writes a number of bytes in mebibytes, such as `1,024 MiB`.
    fn mebibytes(&self) -> String;
}

impl Mebibytes for u64 {
    fn mebibytes(&self) -> String {
        format!("{} MiB", (*self as f64 / f64::from(1 << 20)).grouped())
    }
}

pub trait Percent {
    /// Writes a share of 1 as a percentage, such as `33.3%`.
    fn percent(&self) -> String;
}

impl Percent for Option<f64> {
    fn percent(&self) -> String {
        self.map_or(NO_VALUE.into(), |share| format!("{}%", significant(100.0 * share)))
    }
}

/// Returns `part / whole`, or `None` unless `whole` is positive.
pub fn share(part: i64, whole: i64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub trait Brief {
    /// Writes a duration in at most two units, such as `2.5 ms` or `3 h 20 min`.
    fn brief(&self) -> String;
}

/// The number is a duration in seconds.
impl Brief for Option<f64> {
    fn brief(&self) -> String {
        let Some(seconds) = *self else { return NO_VALUE.into() };
        if seconds == 0.0 {
            return "0 s".into();
        }
        if seconds < 1.0 {
            return format!("{} ms", significant(1_000.0 * seconds));
        }
        match seconds.round() as i64 {
            ..60 => format!("{} s", significant(seconds)),
            whole @ 60..3_600 => in_two_units(whole, MINUTE, SECOND),
            whole @ 3_600..86_400 => in_two_units(whole, HOUR, MINUTE),
            whole => in_two_units(whole, DAY, HOUR),
        }
    }
}

struct TimeUnit {
    seconds: i64,
    symbol: &'static str,
}

const SECOND: TimeUnit = TimeUnit { seconds: 1, symbol: "s" };
const MINUTE: TimeUnit = TimeUnit { seconds: 60, symbol: "min" };
const HOUR: TimeUnit = TimeUnit { seconds: 3_600, symbol: "h" };
const DAY: TimeUnit = TimeUnit { seconds: 86_400, symbol: "d" };

fn in_two_units(seconds: i64, large: TimeUnit, small: TimeUnit) -> String {
    let large_count = seconds / large.seconds;
    let small_count = seconds % large.seconds / small.seconds;
    if small_count == 0 {
        format!("{large_count} {}", large.symbol)
    } else {
        format!("{large_count} {} {small_count} {}", large.symbol, small.symbol)
    }
}

impl Brief for Duration {
    fn brief(&self) -> String {
        Some(self.as_secs_f64()).brief()
    }
}

pub trait Words: Debug {
    /// Writes an enum's variant as a person would: `SoldOut` becomes `Sold out`.
    fn words(&self) -> String {
        let mut words = String::new();
        for letter in format!("{self:?}").chars() {
            if letter.is_uppercase() && !words.is_empty() {
                words.extend([' ', letter.to_ascii_lowercase()]);
            } else {
                words.push(letter);
            }
        }
        words.replace("Api", "API")
    }
}

impl<T: Debug> Words for T {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_durations_read_as_a_person_would_write_them() {
        let numbers = ["0", "999", "-999", "-1000", "1234567.891"].map(group_thousands);
        assert_eq!(numbers, ["0", "999", "-999", "-1,000", "1,234,567.891"]);
        let durations = [0.00025, 0.0123, 1.26, 59.9, 200.0, 7_200.0, 90_000.0];
        let expected = ["0.25 ms", "12.3 ms", "1.3 s", "1 min", "3 min 20 s", "2 h", "1 d 1 h"];
        assert_eq!(durations.map(|seconds| Some(seconds).brief()), expected);
        assert_eq!([share(1, 3).percent(), share(0, 0).percent()], ["33.3%", "–"]);
    }
}
