//! Writes amounts in the shop's currency, and times in the dashboard's zone.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{format::group_thousands, request::AdminRequest};
use crate::common::{money::Amount, time};

impl AdminRequest {
    pub fn zone(&self) -> Tz {
        self.app.config.dashboard_zone
    }

    /// Writes an amount such as `$1,234.50`.
    pub fn money(&self, amount: &Amount) -> String {
        let currency = self.app.currency;
        let sign = if amount.0 < 0 { "−" } else { "" };
        let digits = group_thousands(&currency.decimal(*amount).abs().to_string());
        format!("{sign}{}{digits}", currency.symbol())
    }

    /// Writes a time with its zone, and with its date unless that is today's.
    pub fn time(&self, at: &DateTime<Utc>) -> String {
        let local = at.with_timezone(&self.zone());
        let today = self.now.with_timezone(&self.zone()).date_naive();
        let pattern = if local.date_naive() == today { "%T %Z" } else { "%-d %b %Y, %T %Z" };
        local.format(pattern).to_string()
    }

    /// Writes a time as the value of a `datetime-local` field.
    pub fn field_time(&self, at: DateTime<Utc>) -> String {
        at.with_timezone(&self.zone()).format("%Y-%m-%dT%H:%M").to_string()
    }

    /// Writes the time left until `deadline`. `dashboard.js` keeps it ticking in the same format.
    pub fn countdown(&self, deadline: &DateTime<Utc>) -> String {
        let seconds_left = time::until(*deadline, self.now).as_secs_f64().ceil() as u64;
        let hours = seconds_left / 3_600;
        let minutes = seconds_left / 60 % 60;
        let seconds = seconds_left % 60;
        match hours {
            0 => format!("{minutes}:{seconds:02}"),
            1..24 => format!("{hours}:{minutes:02}:{seconds:02}"),
            24.. => format!("{} d {} h", hours / 24, hours % 24),
        }
    }
}
