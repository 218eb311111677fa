//! The steps that every transaction on orders shares.
//!
//! A transaction locks its orders with `lock`, changes them in memory through an [`OrderWrites`],
//! and then calls [`OrderWrites::defer`]. So 256 orders take no more round trips than one. `news`
//! writes timelines and sends notifications, `events` builds the events for the shop, and `place`
//! inserts new orders.

mod buffer;
pub mod events;
pub mod lock;
mod news;
mod place;

pub use self::{buffer::OrderWrites, news::announce_again, place::NewOrder};
