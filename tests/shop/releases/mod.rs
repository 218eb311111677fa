//! Whatever a release stored opens whole.
//!
//! Each folder of `tests/fixtures` is a shop that a release left in the middle of its work. A test
//! loads one, migrates it, starts the current binary, and then uses only the public API. A fixture
//! is never edited, and `tests/fixtures/recorder` makes the one for the next release.

mod accounts;
mod drops;
pub mod fixture;
mod orders;
mod parcels;
mod refunds;
mod sale;
mod staff;
mod upgraded;
mod whole;
