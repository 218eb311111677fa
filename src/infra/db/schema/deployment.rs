//! The shop itself, its migrations, its instances and their statistics.

// TRANSITIONAL: `shop::currency` is now `shop::currency_code`. Once `catalog/file/export.rs` uses
// that, delete this module and take the table out of `renamed`.
pub mod shop {
    pub use super::renamed::shop::{currency_code as currency, *};
}

mod renamed {
    diesel::table! {
        shop (only_row) {
            only_row -> Bool,
            currency_code -> Text,
        }
    }
}

diesel::table! {
    applied_migrations (version) {
        version -> Varchar,
        run_on -> Timestamp,
    }
}

diesel::table! {
    instances (name) {
        name -> Text,
        seen_at -> Timestamptz,
        report -> Jsonb,
    }
}

diesel::table! {
    stats (metric, at, label) {
        metric -> Text,
        label -> Text,
        at -> Timestamptz,
        value -> BigInt,
    }
}
