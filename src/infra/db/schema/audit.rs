//! The audit log of admins' actions, and the dashboard forms that have been submitted.

diesel::table! {
    audit_log (id) {
        id -> BigInt,
        at -> Timestamptz,
        via -> Text,
        actor -> Text,
        action -> Text,
        subject -> Text,
        detail -> Jsonb,
    }
}

diesel::table! {
    sent_forms (id) {
        id -> Text,
        fingerprint -> Text,
        entry_id -> BigInt,
        sent_at -> Timestamptz,
    }
}
