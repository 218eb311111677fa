//! Instants and periods that come from input, and lengths of time.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, SecondsFormat, TimeZone, Utc};
use serde::{Deserialize, Serialize};

/// An instant that Postgres, Redis scripts and RFC 3339 can all hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "DateTime<Utc>")]
pub struct Timestamp(pub DateTime<Utc>);

impl TryFrom<DateTime<Utc>> for Timestamp {
    type Error = &'static str;

    fn try_from(instant: DateTime<Utc>) -> Result<Self, Self::Error> {
        if (1970..=9999).contains(&instant.year()) {
            Ok(Self(instant))
        } else {
            Err("The year must be from 1970 to 9999.")
        }
    }
}

impl FromStr for Timestamp {
    type Err = &'static str;

    /// Parses RFC 3339, in which the offset is required.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let instant = DateTime::parse_from_rfc3339(text).map_err(
            |_| "Expected a time with an offset, such as \"2030-11-11T20:00:00+08:00\".",
        )?;
        instant.to_utc().try_into()
    }
}

/// The time from one instant up to, and not including, another. Either end may be open.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Period {
    pub from: Option<DateTime<Utc>>,
    pub before: Option<DateTime<Utc>>,
}

impl Period {
    /// Returns `None` for the period that is open at both ends, which filters nothing out.
    pub fn if_bounded(self) -> Option<Self> {
        Some(self).filter(|period| *period != Self::default())
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.from, self.before) {
            (Some(from), Some(before)) => write!(f, "from {from} and before {before}"),
            (Some(from), None) => write!(f, "from {from}"),
            (None, Some(before)) => write!(f, "before {before}"),
            (None, None) => f.write_str("at any time"),
        }
    }
}

/// How long it is from `now` until `then`, or zero if that has passed.
pub fn until(then: DateTime<Utc>, now: DateTime<Utc>) -> std::time::Duration {
    (then - now).to_std().unwrap_or_default()
}

/// Formats an instant for a message, as in `2030-11-11T12:00:00.000Z`.
pub fn in_utc(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// Formats an instant for a person to read, as in `2030-11-11 12:00:00 UTC`.
pub fn to_the_second<Zone: TimeZone>(at: DateTime<Zone>) -> String
where
    Zone::Offset: fmt::Display,
{
    at.format("%F %T %Z").to_string()
}

/// Writes a length of time without rounding it, such as `1 h 30 min`.
pub fn in_words(seconds: i32) -> String {
    if seconds == 0 {
        return "0 s".into();
    }
    let parts = [
        (seconds / 86_400, "d"),
        (seconds / 3_600 % 24, "h"),
        (seconds / 60 % 60, "min"),
        (seconds % 60, "s"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count != 0);
    Vec::from_iter(parts.map(|(count, unit)| format!("{count} {unit}"))).join(" ")
}
