//! First come, first served: how an attempt to buy becomes an order.
//!
//! ```text
//! buy → batch → buy.lua → Redis stream → relay → RabbitMQ → confirm → Postgres
//!               ticket QUEUED                               ticket CONFIRMED
//! ```
//!
//! Joining and leaving the waitlist follow the same path, so that a waiter keeps their place if
//! Redis loses its data.

mod batch;
mod buy;
mod confirm;
mod relay;

pub use self::batch::Admissions;
