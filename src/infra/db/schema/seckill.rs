//! Sales, and those who won, wait for or entered them.

diesel::table! {
    seckills (id) {
        id -> Uuid,
        sku -> Text,
        price -> BigInt,
        starts_at -> Timestamptz,
        ends_at -> Timestamptz,
        per_customer_limit -> Integer,
        payment_window_seconds -> Integer,
        paused -> Bool,
        stopped -> Bool,
        closed -> Bool,
        total -> Integer,
        ordered -> BigInt,
        returned -> BigInt,
        sold -> BigInt,
        epoch -> Uuid,
        version -> BigInt,
        created_at -> Timestamptz,
        updated_at -> Timestamptz,
        sold_out_at -> Nullable<Timestamptz>,
        name -> Nullable<Text>,
        items -> Nullable<Jsonb>,
        visible_from -> Nullable<Timestamptz>,
        pass_required -> Bool,
        early_access_at -> Nullable<Timestamptz>,
        entries_open_at -> Nullable<Timestamptz>,
        seed -> Nullable<Text>,
        drawn_at -> Nullable<Timestamptz>,
        start_announced -> Bool,
    }
}

diesel::table! {
    seckill_wins (seckill_id, customer_id) {
        seckill_id -> Uuid,
        customer_id -> Uuid,
        quantity -> Integer,
        key_hash -> Nullable<Text>,
        order_id -> Uuid,
        item -> Integer,
        person -> Nullable<Text>,
        by_entry -> Bool,
    }
}

diesel::table! {
    seckill_waiters (seckill_id, claim_id) {
        seckill_id -> Uuid,
        claim_id -> Uuid,
        customer_id -> Uuid,
        item -> Integer,
        person -> Nullable<Text>,
        position -> BigInt,
    }
}

diesel::table! {
    seckill_rejections (seckill_id, claim_id) {
        seckill_id -> Uuid,
        claim_id -> Uuid,
        code -> Text,
    }
}

diesel::table! {
    seckill_entries (seckill_id, customer_id) {
        seckill_id -> Uuid,
        customer_id -> Uuid,
        claim_id -> Uuid,
        entry_id -> Uuid,
        item -> Integer,
        quantity -> Integer,
        person -> Nullable<Text>,
        rank -> Binary,
        rejection -> Nullable<Text>,
    }
}
