//! The shop itself, its instances and their statistics.

diesel::table! {
    shop (only_row) {
        only_row -> Bool,
        currency -> Text,
        first_version -> Nullable<Text>,
    }
}

diesel::table! {
    upgrade (only_row) {
        only_row -> Bool,
        complete -> Bool,
        held_at -> Timestamptz,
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
