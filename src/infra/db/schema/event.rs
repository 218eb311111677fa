//! The events that are kept, their order in the log, and their way to the shop's webhook.

diesel::table! {
    events (id) {
        id -> Uuid,
        event_type -> Text,
        occurred_at -> Timestamptz,
        order_id -> Nullable<Uuid>,
        body -> Text,
        customer_id -> Nullable<Uuid>,
    }
}

diesel::table! {
    unnumbered_events (id) {
        id -> BigInt,
        event_id -> Uuid,
        event_type -> Text,
    }
}

diesel::table! {
    event_positions (position) {
        position -> BigInt,
        event_id -> Uuid,
        event_type -> Text,
    }
}

diesel::table! {
    event_log (only_row) {
        only_row -> Bool,
        pruned_through -> BigInt,
        last_position -> BigInt,
        began_at -> Timestamptz,
    }
}

diesel::table! {
    event_webhook (only_row) {
        only_row -> Bool,
        event_types -> Nullable<Array<Text>>,
        paused_until -> Nullable<Timestamptz>,
        pause_reason -> Nullable<Text>,
    }
}

diesel::table! {
    webhook_deliveries (event_id) {
        event_id -> Uuid,
        attempts -> Integer,
        next_attempt_at -> Timestamptz,
        last_error -> Nullable<Text>,
        created_at -> Timestamptz,
    }
}

diesel::joinable!(webhook_deliveries -> events (event_id));
diesel::allow_tables_to_appear_in_same_query!(events, webhook_deliveries);
