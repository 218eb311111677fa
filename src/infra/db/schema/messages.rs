//! Undelivered messages and events, and idempotency keys.

diesel::table! {
    outbox (id) {
        id -> BigInt,
        route -> Text,
        is_event -> Bool,
        body -> Text,
        created_at -> Timestamptz,
    }
}

diesel::table! {
    dead_letters (id) {
        id -> Text,
        queue -> Text,
        body -> Binary,
        reason -> Text,
        failed_at -> Timestamptz,
    }
}

diesel::table! {
    webhook_deliveries (event_id) {
        event_id -> Uuid,
        body -> Text,
        attempts -> Integer,
        next_attempt_at -> Timestamptz,
        last_error -> Nullable<Text>,
        created_at -> Timestamptz,
    }
}

diesel::table! {
    idempotency_keys (id) {
        id -> Text,
        fingerprint -> Text,
        order_id -> Nullable<Uuid>,
        created_at -> Timestamptz,
        seckill_id -> Nullable<Uuid>,
    }
}
