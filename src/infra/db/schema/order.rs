//! The tables of `domain::order`: orders, with their lines, timelines, parcels and notes, and their
//! search.

diesel::table! {
    orders (id) {
        id -> Uuid,
        number -> BigInt,
        customer_id -> Uuid,
        seckill_id -> Nullable<Uuid>,
        status -> Text,
        units -> Integer,
        subtotal -> BigInt,
        adjustments -> Jsonb,
        total -> BigInt,
        shipping_address -> Jsonb,
        attributes -> Jsonb,
        created_at -> Timestamptz,
        expires_at -> Timestamptz,
        ended_at -> Nullable<Timestamptz>,
        version -> Integer,
        updated_at -> Nullable<Timestamptz>,
        adjustments_stale -> Nullable<Bool>,
        payment_attempt -> Jsonb,
        grace_given -> Bool,
        currency -> Text,
        discount -> BigInt,
        discount_code -> Nullable<Text>,
        claimed_from -> Nullable<Uuid>,
        guest_email -> Nullable<Text>,
        tracks_parcels -> Bool,
        fulfillment_status -> Text,
        due_in_doubt -> Bool,
    }
}

diesel::table! {
    order_lines (order_id, position) {
        order_id -> Uuid,
        position -> Integer,
        sku -> Text,
        name -> Text,
        quantity -> Integer,
        unit_price -> BigInt,
        attributes -> Jsonb,
        options -> Jsonb,
        image_url -> Nullable<Text>,
        holds_stock -> Bool,
        discount -> BigInt,
        erased_id -> Nullable<Text>,
    }
}

diesel::table! {
    order_timeline (order_id, id) {
        order_id -> Uuid,
        id -> BigInt,
        at -> Timestamptz,
        event -> Text,
        detail -> Nullable<Jsonb>,
    }
}

diesel::table! {
    fulfillments (order_id, reference) {
        order_id -> Uuid,
        position -> Integer,
        reference -> Text,
        lines -> Jsonb,
        tracking -> Jsonb,
        took_all_due -> Bool,
        earlier_refunds -> Jsonb,
        created_at -> Timestamptz,
    }
}

diesel::table! {
    order_notes (order_id, id) {
        order_id -> Uuid,
        id -> BigInt,
        at -> Timestamptz,
        author -> Text,
        text -> Text,
    }
}

/// Only plain SQL reads and writes a `tsvector`, so diesel needs no more than its name.
#[derive(diesel::sql_types::SqlType)]
#[diesel(postgres_type(name = "tsvector"))]
pub struct Tsvector;

diesel::table! {
    use diesel::sql_types::{BigInt, Uuid};
    use super::Tsvector;

    order_search (order_id) {
        order_id -> Uuid,
        terms -> Tsvector,
        source_hash -> BigInt,
    }
}

diesel::table! {
    unindexed_orders (position) {
        position -> BigInt,
        order_id -> Uuid,
    }
}

diesel::table! {
    stuck_orders (order_id) {
        order_id -> Uuid,
        reason -> Text,
        retry_at -> Timestamptz,
    }
}

diesel::table! {
    guest_checkouts (customer_id) {
        customer_id -> Uuid,
        guest_id -> Text,
        cart_version -> Integer,
        network -> Text,
        created_at -> Timestamptz,
    }
}
