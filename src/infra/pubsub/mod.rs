//! Publish and subscribe, for live updates.
//!
//! The [`Hub`] tells all instances that a topic changed, and carries no data. [`Feeds`] reads a
//! changed topic once and hands the value to all of its watchers, so reads grow with the changes and
//! not with the watchers. Both keep those who wait in a `waiters` list, and leave it to the
//! [`Pacer`] to wake a crowd of them.

mod feed;
mod hub;
mod pacer;
mod waiters;

pub use self::{
    feed::{Feeds, Reading},
    hub::{Hub, Notice, Signal},
    pacer::{Pace, Pacer},
};
