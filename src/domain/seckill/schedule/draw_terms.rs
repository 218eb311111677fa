//! Checks the terms that only a draw has. Nothing here does I/O.

use std::ops::RangeInclusive;

use chrono::{DateTime, SubsecRound, Utc};

use super::terms::Terms;
use crate::{
    common::{
        error::{Message, UserError, UserErrorCode, UserErrors, check_range},
        time,
    },
    domain::seckill::sale::SaleRow,
};

pub const DEFAULT_SEAL_SECONDS: i32 = 10;
const SEAL_SECONDS: RangeInclusive<i32> = 3..=86_400;

/// The terms as a sale's row holds them.
#[derive(Default)]
pub struct DrawTerms {
    pub entries_close_at: Option<DateTime<Utc>>,
    pub seal_seconds: Option<i32>,
}

impl DrawTerms {
    /// `old` is the sale before the change, or an empty row for a new one.
    pub fn of(terms: &Terms, old: &SaleRow, errors: &mut UserErrors) -> Self {
        if terms.entries_open_at.is_none() {
            // A sale that stops being a draw just loses the terms that it had.
            let mut refuse =
                |field| errors.push(UserError::breaks_rule(field, "is only for a draw"));
            if terms.entries_close_at.is_some() && terms.entries_close_at != old.entries_close_at {
                refuse("entriesCloseAt");
            }
            if terms.seal_seconds.is_some() && terms.seal_seconds != old.seal_seconds {
                refuse("sealSeconds");
            }
            return Self::default();
        }
        let starts_at = terms.starts_at.trunc_subsecs(3);
        let entries_close_at = terms.entries_close_at.map(|at| at.trunc_subsecs(3));
        Self {
            entries_close_at: entries_close_at.filter(|at| *at != starts_at),
            seal_seconds: errors.check(seal_seconds(terms.seal_seconds, old)).flatten(),
        }
    }
}

fn seal_seconds(wanted: Option<i32>, old: &SaleRow) -> Result<Option<i32>, UserError> {
    if old.is_draw() && old.beacon().is_none() {
        let message = "This draw was created before there were beacons, so it has no seal.";
        let refusal = UserErrorCode::InvalidState.because(message).at("sealSeconds");
        return if wanted.is_some() { Err(refusal) } else { Ok(None) };
    }
    let seconds = wanted.unwrap_or(DEFAULT_SEAL_SECONDS);
    if old.seal_seconds != Some(seconds) {
        check_range("sealSeconds", seconds, SEAL_SECONDS)?;
    }
    Ok(Some(seconds))
}

pub fn check_close_of_entries(sale: &SaleRow) -> Result<(), UserError> {
    if sale.entries_close_at.is_some_and(|at| at <= sale.opens_at() || at > sale.starts_at) {
        let message = Message::argument("entriesCloseAt")
            .then(" must be after ")
            .then_argument("entriesOpenAt")
            .then(", and no later than ")
            .then_argument("startsAt")
            .then(".");
        return Err(UserError::invalid("entriesCloseAt", message));
    }
    Ok(())
}

/// Checks the round that a sale's times have given it.
pub fn check_round(sale: &SaleRow) -> Result<(), UserError> {
    let Some(beacon) = sale.beacon() else { return Ok(()) };
    // The API shows the round as an `Int`.
    if beacon.round > i32::MAX.into() {
        return Err(UserError::breaks_rule("startsAt", "is too far ahead for the beacon"));
    }
    if sale.ends_at <= beacon.due_at {
        let due_at = time::in_utc(beacon.due_at);
        let rule = format!("must be after the beacon's round, which decides the draw at {due_at}");
        return Err(UserError::breaks_rule("endsAt", rule));
    }
    Ok(())
}

/// Once a draw's entries have opened, nobody may hurry past its winners.
pub fn check_payment_window_kept(old: &SaleRow, new: &SaleRow) -> Result<(), UserError> {
    const FIELD: &str = "paymentWindowSeconds";
    if old.is_draw() && new.payment_window_seconds < old.payment_window_seconds {
        let promised = time::in_words(old.payment_window_seconds);
        let message = Message::argument(FIELD)
            .then(format!(" can only grow once a draw's entries have opened. It is {promised}."));
        return Err(UserErrorCode::InvalidState.because(message).at(FIELD));
    }
    Ok(())
}
