//! Rushcart: a GraphQL backend for carts, expiring orders and flash sales.
//!
//! Each folder is a layer, and imports only from the layers below it:
//!
//! ```text
//! app, settings   start-up and wiring
//! api             ways in: GraphQL, the dashboard, HTTP and the command line
//! ops             looking after a running shop
//! domain          the shop's rules, tables and workers
//! infra           Postgres, Redis, RabbitMQ and what is built on them
//! common          plain types and functions, with no I/O
//! ```
//!
//! `dev_servers` stands beside them. `docs/architecture.md` has the reasons.

mod api;
mod app;
mod common;
mod dev_servers;
mod domain;
mod infra;
mod ops;
mod settings;

pub use app::run;
// The tests run beacons in their own process, so that they can make one misbehave.
#[doc(hidden)]
pub use dev_servers::{Behaviour, TestBeacon};
