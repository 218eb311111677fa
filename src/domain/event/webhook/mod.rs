//! The shop's webhook, to which events are posted.
//!
//! Its `registration` is in Postgres, so every instance and command queues events for it. The
//! instances that have its URL run the `delivery`, which posts each event to the `endpoint`. Staff
//! can see the events that are `failing`.

mod delivery;
mod endpoint;
mod failing;
mod registration;

pub(super) use self::{delivery::Deliveries, endpoint::Endpoint};
pub use self::{
    failing::FailingEvent,
    registration::{Pause, Webhook},
};
