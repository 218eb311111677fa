//! Where a draw stands on its way from the opening of entries to its result.

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use super::{SaleRow, Seed};

/// The round of a beacon on which a draw rests.
#[derive(Clone, Copy)]
pub struct Beacon<'a> {
    pub chain_hash: &'a str,
    pub round: i64,
    pub due_at: DateTime<Utc>,
    /// The round's signature, as hex, once the draw is made.
    pub signature: Option<&'a str>,
}

impl Beacon<'_> {
    /// The hex SHA-256 of the signature's bytes.
    pub fn randomness(&self) -> Option<String> {
        Some(hex::encode(Sha256::digest(hex::decode(self.signature?).ok()?)))
    }
}

impl SaleRow {
    pub fn is_draw(&self) -> bool {
        self.entries_open_at.is_some()
    }

    pub fn awaits_draw(&self) -> bool {
        self.is_draw() && self.drawn_at.is_none()
    }

    /// Returns `None` for a first-come sale, and for a draw that release 0.2 created.
    pub fn beacon(&self) -> Option<Beacon<'_>> {
        Some(Beacon {
            chain_hash: self.beacon_chain.as_deref()?,
            round: self.beacon_round?,
            due_at: self.beacon_due_at?,
            signature: self.beacon_signature.as_deref(),
        })
    }

    pub fn entries_close_at(&self) -> DateTime<Utc> {
        self.entries_close_at.unwrap_or(self.starts_at)
    }

    /// Whether it is too late to enter or to withdraw.
    pub fn have_entries_closed(&self, now: DateTime<Utc>) -> bool {
        self.entries_close_at() <= now || self.is_list_fixed(now)
    }

    /// Whether nothing may change the entries any more. The clock decides that, and not the worker
    /// that seals them, so a pause or a late worker gives nobody more time.
    pub fn is_list_fixed(&self, now: DateTime<Utc>) -> bool {
        self.starts_at <= now || self.is_seed_public() || self.has_ended(now)
    }

    /// Whether an admin ended the sale before its start.
    pub fn was_called_off(&self) -> bool {
        self.stopped && self.ends_at <= self.starts_at
    }

    /// Whether the draw is still to be made, and will be even if the sale is paused or ended after
    /// its start. A shop can therefore not look at a result and quietly drop it.
    pub fn owes_draw(&self) -> bool {
        self.awaits_draw() && self.beacon().is_some() && !self.was_called_off() && !self.closed
    }

    /// Whether the draw was made while the sale was paused or had ended, and the sale has not been
    /// resumed since. Its winners get no orders meanwhile.
    pub fn are_orders_stopped(&self) -> bool {
        self.beacon_signature.is_some() && self.orders_released_at.is_none()
    }

    /// Whether the list is sealed or, for a draw without a beacon, the draw is made.
    pub fn is_seed_public(&self) -> bool {
        self.sealed_at.is_some() || self.drawn_at.is_some()
    }

    /// Nobody is shown the seed any sooner, not even an admin.
    pub fn public_seed(&self) -> Option<&Seed> {
        self.seed.as_ref().filter(|_| self.is_seed_public())
    }
}
