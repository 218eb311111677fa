//! The draw: a sale in which being fast gains nothing, and whose result anybody can check.
//!
//! ```text
//! entries_open_at    entries_close_at    starts_at        beacon_due_at             ends_at
//!      │ enter, withdraw   │ staff review    │ the list is     │ the first in rank     │
//!      │                   │                 │ sealed          │ order win; others wait│
//! ```
//!
//! An entry's *rank* is a hash of the sale's seed, a public beacon's randomness and the entry's id,
//! and the lowest ranks win (`rules`). The randomness comes from a round that is chosen before
//! anybody enters, and does not exist until after the seal (`round`).
//!
//! A worker (`run`) takes each draw through three steps. It publishes the entries as a list (`seal`,
//! `list`), ranks them once it has the round (`make`, `ranking`), and gives the entrants their
//! orders in that order (`serve`). None of this updates an entry: a ticket's status is computed from
//! its rank and its item's `DrawTally` (`tickets`, `places`). Anybody can read the result
//! (`published`, `files`, `download`).
//!
//! A draw that release 0.2 created has no beacon and no seal. It is made at `starts_at`, from its
//! seed alone, as its entrants were promised.
//!
//! Entries are never in Redis. Redis gets only two counts for each item, the units that entrants
//! have taken and the entrants who still wait, so that it does not sell their units to others.

mod disqualify;
mod download;
mod enter;
mod entry_batch;
mod existing;
mod files;
pub mod list;
mod make;
mod places;
mod published;
mod ranking;
mod round;
pub mod rules;
mod run;
mod seal;
mod serve;
mod tickets;
mod withdraw;

pub use self::{
    download::Download,
    files::DrawFile,
    published::{Draw, PublishedEntry},
    withdraw::WITHDRAWN,
};
pub(super) use self::{
    download::Downloads,
    enter::EntryWrites,
    existing::ExistingEntries,
    tickets::{EntryReads, tickets_of},
    withdraw::Withdrawals,
};
pub use super::sale::Seed;
