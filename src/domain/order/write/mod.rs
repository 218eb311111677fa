//! The steps that every transaction on orders shares.
//!
//! A transaction locks its orders with `lock`, changes them in memory through an [`OrderWrites`],
//! and then sends all that this has gathered. So it takes as many round trips for 256 orders as for
//! one. `news` makes the changes known, with the shop's events in the format of `events`. New
//! orders begin in `place`.

mod buffer;
pub mod events;
pub mod lock;
mod news;
mod place;

pub use self::{buffer::OrderWrites, news::announce_again, place::NewOrder};
