//! The shop. Each feature owns its rules, tables, Redis keys, messages and workers.
//!
//! Code here may import `infra` and `common`, and knows nothing of GraphQL, HTTP or the settings.
//! A feature may import those before it in this list, and never one after it:
//!
//! ```text
//! audit_log, event, account, catalog, discount, cart, payment, order, merge, seckill, privacy, shop
//! ```

pub mod account;
pub mod audit_log;
pub mod cart;
pub mod catalog;
pub mod discount;
pub mod event;
pub mod merge;
pub mod order;
pub mod payment;
pub mod privacy;
pub mod seckill;
pub mod shop;
