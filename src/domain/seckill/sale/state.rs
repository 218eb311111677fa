//! A sale's state, as shoppers and admins see it.
//!
//! [`Phase::state`] computes it from the phase that `SaleRow::phase` gives. The rule has two more
//! copies: `prelude.lua` computes the phase so that Redis can admit buyers by its own clock, and
//! [`STATE_IN_SQL`] lets Postgres filter lists. `tests/shop/seckills/states.rs` checks that all
//! three agree.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SaleState {
    Scheduled,
    Live,
    Paused,
    SoldOut,
    Ended,
}

/// The part of a sale's state that depends on the time and on admins' actions, and not on stock.
#[derive(Clone, Copy, Deserialize)]
pub struct Phase {
    pub has_started: bool,
    pub has_ended: bool,
    pub is_paused: bool,
}

impl Phase {
    pub fn state(self, available_units: i32) -> SaleState {
        if self.has_ended {
            SaleState::Ended
        } else if self.is_paused {
            SaleState::Paused
        } else if !self.has_started {
            SaleState::Scheduled
        } else if available_units > 0 {
            SaleState::Live
        } else {
            SaleState::SoldOut
        }
    }
}

/// An SQL expression that gives the `SaleState` of a row of `seckills`, as text.
pub const STATE_IN_SQL: &str = "CASE
    WHEN stopped OR closed OR ends_at <= now() THEN 'ENDED'
    WHEN paused THEN 'PAUSED'
    WHEN starts_at > now() OR (entries_open_at IS NOT NULL AND drawn_at IS NULL) THEN 'SCHEDULED'
    WHEN (SELECT sum(total - ordered + returned - owed_to_winners)
          FROM seckill_items WHERE seckill_id = seckills.id) > 0 THEN 'LIVE'
    ELSE 'SOLD_OUT'
END";
