//! Undelivered messages, and idempotency keys.

diesel::table! {
    outbox (id) {
        id -> BigInt,
        route -> Text,
        is_event -> Bool,
        body -> Nullable<Text>,
        created_at -> Timestamptz,
        event_id -> Nullable<Uuid>,
        traces -> Nullable<Text>,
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
    idempotency_keys (id) {
        id -> Text,
        fingerprint -> Text,
        order_id -> Nullable<Uuid>,
        created_at -> Timestamptz,
        seckill_id -> Nullable<Uuid>,
    }
}
