//! The ways in. Each translates a request, calls the shop, and translates the answer back.
//!
//! Code here may import `ops`, `domain`, `infra` and `common`. It holds no rule of the shop, no SQL
//! and no Redis command, so every way in gets the same behaviour from the same function.

pub mod admin;
pub mod cli;
pub mod graphql;
pub mod http;
mod product_words;
mod scopes;
pub mod state;
