//! The entry points: GraphQL, the HTTP routes, the admin dashboard and the command line. Each
//! translates a request, calls the shop, and translates the result back.
//!
//! Code here may import `ops`, `domain`, `infra` and `common`. It holds no business rule, no SQL
//! and no Redis command, so every entry point gets the same behaviour from the same function.

pub mod admin;
pub mod cli;
pub mod graphql;
pub mod http;
mod product_words;
mod scopes;
pub mod state;
