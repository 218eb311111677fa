//! Writes amounts with their currency, and times in the dashboard's zone.

use std::{borrow::Borrow, iter};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use rust_decimal::Decimal;

use super::{format::group_thousands, request::AdminRequest};
use crate::common::{money::Money, time};

impl AdminRequest {
    pub fn zone(&self) -> Tz {
        self.app.config.dashboard_zone
    }

    /// Writes `$1,234.50` in the shop's default currency, and `1,234.50 CAD` in any other, since
    /// many currencies share a symbol.
    pub fn money(&self, money: impl Borrow<Money>) -> String {
        let money = money.borrow();
        self.reported(money.decimal(), money.currency.code)
    }

    /// Writes a provider's amount in the same way. It may be in a currency that nobody knows.
    pub fn reported(&self, amount: impl Borrow<Decimal>, currency_code: &str) -> String {
        let amount = amount.borrow();
        let sign = if *amount < Decimal::ZERO { "−" } else { "" };
        let digits = group_thousands(&amount.abs().to_string());
        if currency_code == self.app.currency.code {
            format!("{sign}{}{digits}", self.app.currency.symbol())
        } else {
            format!("{sign}{digits} {currency_code}")
        }
    }

    /// Writes one sum for each currency, such as `$20.00 + 1,500 JPY`.
    pub fn sums(&self, sums: &[Money]) -> String {
        let others = sums.iter().skip(1).map(|sum| self.money(sum));
        Vec::from_iter(iter::once(self.first_sum(sums)).chain(others)).join(" + ")
    }

    /// Writes the first of the sums, or zero in the default currency if there are none.
    pub fn first_sum(&self, sums: &[Money]) -> String {
        self.money(sums.first().unwrap_or(&Money::zero(self.app.currency)))
    }

    /// Writes a time with its zone, and with its date unless that is today's.
    pub fn time(&self, at: &DateTime<Utc>) -> String {
        let local = at.with_timezone(&self.zone());
        let today = self.now.with_timezone(&self.zone()).date_naive();
        let pattern = if local.date_naive() == today { "%T %Z" } else { "%-d %b %Y, %T %Z" };
        local.format(pattern).to_string()
    }

    /// Writes a time in the dashboard's zone, as the value of a `datetime-local` field.
    pub fn field_time(&self, at: DateTime<Utc>) -> String {
        field_time_in(self.zone(), at)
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

/// Writes a time as the value of a `datetime-local` field.
pub fn field_time_in(zone: Tz, at: DateTime<Utc>) -> String {
    at.with_timezone(&zone).format("%Y-%m-%dT%H:%M").to_string()
}
