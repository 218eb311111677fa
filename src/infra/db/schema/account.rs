//! The tables of `domain::account`: customers, staff logins, the sessions of both, and API keys.

diesel::table! {
    customers (id) {
        id -> Uuid,
        email -> Nullable<Text>,
        password_hash -> Nullable<Text>,
        issuer -> Nullable<Text>,
        subject -> Nullable<Text>,
        created_at -> Timestamptz,
        email_changed_at -> Nullable<Timestamptz>,
        normal_email -> Nullable<Text>,
    }
}

diesel::table! {
    sessions (token_hash) {
        token_hash -> Text,
        customer_id -> Uuid,
        expires_at -> Timestamptz,
    }
}

diesel::table! {
    admins (email) {
        email -> Text,
        password_hash -> Nullable<Text>,
        created_at -> Timestamptz,
        scopes -> Array<Text>,
        issuer -> Nullable<Text>,
        subject -> Nullable<Text>,
    }
}

diesel::table! {
    admin_sessions (token_hash) {
        token_hash -> Text,
        email -> Text,
        expires_at -> Timestamptz,
        upload_id -> Nullable<Uuid>,
        upload -> Nullable<Binary>,
        issuer -> Nullable<Text>,
    }
}

diesel::table! {
    api_keys (key_hash) {
        key_hash -> Text,
        name -> Text,
        created_at -> Timestamptz,
        scopes -> Array<Text>,
    }
}
