//! RabbitMQ: the outbox that feeds it, and the consumers that drain it.
//!
//! A `message` is written to the `outbox` in the transaction that causes it, and relayed from there
//! to the `broker`. A `consumer` hands it to its `handler`, and one that keeps failing becomes a
//! `dead_letter`. `depth` measures what waits, and `probe` serves `rushcart check`.
//!
//! Delivery is at least once and in no promised order, so every handler is idempotent.

mod broker;
mod consumer;
mod dead_letter;
mod depth;
mod handler;
mod message;
mod outbox;
mod probe;
mod spans;

pub use self::{
    broker::Broker,
    consumer::Consumers,
    dead_letter::DeadLetter,
    depth::QueueDepth,
    message::{Message, OutboxEvent, OutboxMessage, Queue},
    outbox::Outbox,
    probe::{Probe, Publishing},
};
