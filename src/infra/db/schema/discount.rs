//! The tables of `domain::discount`.

diesel::table! {
    discount_codes (code) {
        code -> Text,
        terms -> Jsonb,
        list -> Nullable<Text>,
        held -> Integer,
        used -> Integer,
        use_ceiling -> Nullable<Integer>,
        version -> BigInt,
    }
}

diesel::table! {
    /// The uploaded lists of single-use codes.
    discount_lists (name) {
        name -> Text,
        codes -> Integer,
        active -> Bool,
        uploaded_at -> Timestamptz,
    }
}
