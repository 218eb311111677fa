//! First come, first served: how an attempt to buy becomes an order.
//!
//! ```text
//! buy → batch → buy.lua → Redis stream → relay → RabbitMQ → confirm → Postgres
//!               ticket QUEUED                               ticket CONFIRMED
//! ```
//!
//! Joining and leaving the waitlist take the same road, so that a waiter's place outlives Redis.

mod batch;
mod buy;
mod confirm;
mod relay;

pub use self::batch::Admissions;
