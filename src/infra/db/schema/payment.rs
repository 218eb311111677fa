//! The tables of `domain::payment`: payments, refunds, disputes, and the issues with them.

diesel::table! {
    payments (id) {
        id -> Uuid,
        provider -> Text,
        reference -> Text,
        order_id -> Nullable<Uuid>,
        claimed_order -> Text,
        amount -> Text,
        currency -> Text,
        status -> Text,
        flag -> Nullable<Text>,
        received_at -> Timestamptz,
        marked_refunded_at -> Nullable<Timestamptz>,
        marked_amount -> Nullable<Text>,
        mark_overturned_at -> Nullable<Timestamptz>,
    }
}

diesel::table! {
    payment_links (reference) {
        reference -> Text,
        order_id -> Uuid,
    }
}

diesel::table! {
    payment_issues (id) {
        id -> Uuid,
        kind -> Text,
        provider -> Text,
        reference -> Text,
        payment_reference -> Text,
        order_id -> Nullable<Uuid>,
        amount -> Text,
        currency -> Text,
        fingerprint -> Text,
        created_at -> Timestamptz,
        dismissed_at -> Nullable<Timestamptz>,
    }
}

diesel::table! {
    refunds (id) {
        id -> Uuid,
        provider -> Text,
        reference -> Text,
        payment_reference -> Text,
        payment_id -> Nullable<Uuid>,
        amount -> Text,
        currency -> Text,
        status -> Text,
        excess -> Bool,
        lines -> Jsonb,
        reported_at -> Nullable<Timestamptz>,
        issued_at -> Timestamptz,
        created_at -> Timestamptz,
    }
}

diesel::table! {
    disputes (provider, reference) {
        provider -> Text,
        reference -> Text,
        payment_reference -> Text,
        payment_id -> Nullable<Uuid>,
        amount -> Text,
        currency -> Text,
        status -> Text,
        reported_at -> Timestamptz,
        changed_at -> Timestamptz,
        created_at -> Timestamptz,
    }
}
