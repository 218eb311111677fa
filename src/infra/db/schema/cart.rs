//! The tables of `domain::cart` and `domain::merge`: customers' carts, and the merges of guest
//! carts into them. Guest carts themselves are in Redis.

diesel::table! {
    carts (customer_id) {
        customer_id -> Uuid,
        idle_since -> Nullable<Timestamptz>,
        idle_worth -> Nullable<BigInt>,
        idle_currency -> Nullable<Text>,
        idle_announced -> Bool,
        version -> Integer,
        lines -> Jsonb,
        choices -> Jsonb,
        changed_at -> Nullable<Timestamptz>,
    }
}

diesel::table! {
    cart_merges (id) {
        id -> Uuid,
        customer_id -> Uuid,
        guest_id -> Text,
        guest_version -> Integer,
        guest_lines -> Jsonb,
        mode -> Text,
        automatic -> Bool,
        status -> Text,
        strategy -> Text,
        account_lines -> Jsonb,
        steps -> Jsonb,
        declined_version -> Nullable<Integer>,
        version -> BigInt,
        created_at -> Timestamptz,
        accepted_at -> Nullable<Timestamptz>,
        applied_at -> Nullable<Timestamptz>,
        resend_at -> Nullable<Timestamptz>,
        guest_choices -> Jsonb,
        account_choices -> Jsonb,
        restored_at -> Nullable<Timestamptz>,
    }
}
