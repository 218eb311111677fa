//! The draw: a sale in which being fast gains nothing, and whose result anybody can check.
//!
//! ```text
//! entries_open_at            starts_at                               ends_at
//!      │ enter, withdraw        │ the first in rank order win;          │
//!      │ nobody can buy         │ the others wait in rank order         │
//! ```
//!
//! An entry's *rank* is a hash of the sale's seed and the entry's random id, and the lowest ranks
//! win. The rank is computed and indexed when the entry is stored (`enter`). So the draw only reads
//! the index as far as each item's last winner (`run`), and entrants then get their orders in the
//! same order (`serve`). The draw updates no entry: a ticket's status is computed from its rank and
//! its item's `DrawTally` (`tickets`, `places`).
//!
//! Entries are never in Redis. Redis gets only two counts for each item, the units that entrants
//! have taken and the entrants who still wait, so that it does not sell their units to others.

mod disqualify;
mod enter;
mod existing;
pub mod list;
mod places;
mod published;
pub mod rules;
mod run;
mod serve;
mod tickets;
mod withdraw;

pub use self::published::{Draw, PublishedEntry};
pub(super) use self::{
    enter::EntryWrites, existing::ExistingEntries, tickets::EntryReads, withdraw::Withdrawals,
};
pub use super::sale::Seed;
