//! A sale's state, as shoppers and admins see it.
//!
//! The rule is [`Phase::state`], over the phase that `SaleRow::phase` gives. Two servers must repeat
//! it: Redis works out the phase in `prelude.lua`, to admit buyers by its own clock, and Postgres
//! filters lists by [`STATE_IN_SQL`]. `tests/shop/seckills/states.rs` holds the three equal.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SaleState {
    Scheduled,
    Live,
    Paused,
    SoldOut,
    Ended,
}

/// What the clock and the admins have made of a sale, whatever its stock.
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

/// The name of the state of a row of `seckills`.
pub const STATE_IN_SQL: &str = "CASE
    WHEN stopped OR closed OR ends_at <= now() THEN 'ENDED'
    WHEN paused THEN 'PAUSED'
    WHEN starts_at > now() OR (entries_open_at IS NOT NULL AND drawn_at IS NULL) THEN 'SCHEDULED'
    WHEN (SELECT sum(total - ordered + returned - owed_to_winners)
          FROM seckill_items WHERE seckill_id = seckills.id) > 0 THEN 'LIVE'
    ELSE 'SOLD_OUT'
END";
