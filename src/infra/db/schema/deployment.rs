//! The shop itself, its migrations, its instances and their statistics.

diesel::table! {
    shop (only_row) {
        only_row -> Bool,
        currency_code -> Text,
        carts_timed_since -> Timestamptz,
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
