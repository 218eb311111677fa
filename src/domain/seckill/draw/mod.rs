//! The draw: a sale in which being fast gains nothing, and whose result anybody can check.
//!
//! ```text
//! entries_open_at            starts_at                               ends_at
//!      │ enter, withdraw        │ the first in rank order win;          │
//!      │ nobody can buy         │ the others wait in rank order         │
//! ```
//!
//! An entry's rank follows from the sale's seed and a random id, and is indexed as the entry is
//! stored (`enter`). So the draw itself only reads as far as each item's last winner (`run`), and the
//! same walk down the index then gives entrants their orders (`serve`). No entry is rewritten: its
//! ticket follows from its rank and from its item's `DrawTally` (`tickets`, `places`).
//!
//! No entry is ever in Redis, which is told only how many units and waiters to leave room for.

mod enter;
mod existing;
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
