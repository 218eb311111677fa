//! Black-box tests: the real `rushcart` binary against real Postgres, Redis and RabbitMQ.

// In a test's helpers, as in the test itself, a panic is the way to fail.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod accounts;
mod api;
mod audit;
mod books;
mod cache;
mod carts;
mod catalog;
mod catalog_files;
mod cli;
mod currencies;
mod dashboard;
mod deployment;
mod dev;
mod discounts;
mod drops;
mod entrants;
mod events;
mod faults;
mod guest_checkout;
mod harness;
mod journey;
mod merges;
mod monitoring;
mod order_lines;
mod order_support;
mod orders;
mod parcels;
mod payment_issues;
mod payments;
mod personal_data;
mod products;
mod proxies;
mod purchase_limits;
mod rate_limits;
mod refunds;
mod rehearse;
mod releases;
mod repeats;
mod search;
mod seckills;
mod staff;
mod structure;
mod support;
mod verify_draw;
mod warehouse;
