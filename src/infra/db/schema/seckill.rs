//! Sales, their items, and those who won, wait for or entered them.

diesel::table! {
    seckills (id) {
        id -> Uuid,
        starts_at -> Timestamptz,
        ends_at -> Timestamptz,
        per_customer_limit -> Integer,
        payment_window_seconds -> Integer,
        paused -> Bool,
        disqualified_count -> BigInt,
        stopped -> Bool,
        closed -> Bool,
        epoch -> Uuid,
        version -> BigInt,
        created_at -> Timestamptz,
        updated_at -> Timestamptz,
        sold_out_at -> Nullable<Timestamptz>,
        name -> Nullable<Text>,
        visible_from -> Nullable<Timestamptz>,
        pass_required -> Bool,
        early_access_at -> Nullable<Timestamptz>,
        entries_open_at -> Nullable<Timestamptz>,
        seed -> Nullable<Text>,
        drawn_at -> Nullable<Timestamptz>,
        start_announced -> Bool,
        entries_close_at -> Nullable<Timestamptz>,
        seal_seconds -> Nullable<Integer>,
        beacon_chain -> Nullable<Text>,
        beacon_round -> Nullable<BigInt>,
        beacon_due_at -> Nullable<Timestamptz>,
        beacon_signature -> Nullable<Text>,
        sealed_at -> Nullable<Timestamptz>,
        list_hash -> Nullable<Text>,
        sealed_late -> Bool,
        orders_released_at -> Nullable<Timestamptz>,
    }
}

diesel::table! {
    seckill_items (seckill_id, item) {
        seckill_id -> Uuid,
        item -> Integer,
        sku -> Text,
        price -> BigInt,
        total -> Integer,
        ordered -> BigInt,
        returned -> BigInt,
        sold -> BigInt,
        entry_count -> BigInt,
        units_drawn_for -> Integer,
        winner_count -> BigInt,
        last_winner_rank -> Text,
        last_winner_units -> Integer,
        owed_to_winners -> BigInt,
        ordered_by_entrants -> BigInt,
        entrants_waiting -> BigInt,
        last_served_rank -> Text,
        currency -> Text,
        other_prices -> Jsonb,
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
        currency -> Nullable<Text>,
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
        currency -> Nullable<Text>,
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
        rejection -> Nullable<Text>,
        currency -> Nullable<Text>,
        details -> Nullable<Jsonb>,
    }
}

diesel::table! {
    seckill_disqualifications (customer_id, seckill_id) {
        seckill_id -> Uuid,
        claim_id -> Uuid,
        customer_id -> Uuid,
        entry_id -> Uuid,
        item -> Integer,
        quantity -> Integer,
        person -> Nullable<Text>,
        details -> Nullable<Jsonb>,
        reason -> Nullable<Text>,
    }
}

diesel::table! {
    seckill_zones (seckill_id) {
        seckill_id -> Uuid,
        zone -> Text,
    }
}

diesel::table! {
    stuck_seckills (seckill_id) {
        seckill_id -> Uuid,
        reason -> Text,
        failed_at -> Timestamptz,
        lacks_round -> Bool,
    }
}

diesel::table! {
    beacon_chains (hash) {
        hash -> Text,
        info -> Jsonb,
    }
}

diesel::table! {
    seckill_rankings (seckill_id, item, last_rank) {
        seckill_id -> Uuid,
        item -> Integer,
        last_rank -> Binary,
        first_place -> Integer,
        entry_ids -> Array<Uuid>,
    }
}

diesel::table! {
    seckill_files (seckill_id, file, part) {
        seckill_id -> Uuid,
        file -> Text,
        part -> Integer,
        bytes -> Binary,
    }
}

diesel::joinable!(seckill_items -> seckills (seckill_id));
diesel::allow_tables_to_appear_in_same_query!(seckills, seckill_items);
diesel::allow_tables_to_appear_in_same_query!(
    seckills,
    seckill_wins,
    seckill_waiters,
    seckill_entries,
    seckill_disqualifications
);
