//! The tables of `domain::catalog`: products, their stock and the search index.

diesel::table! {
    products (sku) {
        sku -> Text,
        name -> Text,
        price -> BigInt,
        active -> Bool,
        deleted -> Bool,
        on_hand -> Integer,
        reserved -> Integer,
        /// All units ever added by admins and restocks, less those taken away. `rushcart audit`
        /// checks that `on_hand` is this less the units sold.
        supplied -> BigInt,
        version -> BigInt,
        updated_at -> Timestamptz,
        sale_only -> Bool,
        shortfall -> Integer,
        currency -> Text,
        other_prices -> Jsonb,
        listing -> Jsonb,
        product_group -> Nullable<Text>,
        visible_from -> Nullable<Timestamptz>,
        tracks_stock -> Bool,
        max_per_customer -> Nullable<Integer>,
        limit_from -> Nullable<Timestamptz>,
        limited_at -> Nullable<Timestamptz>,
        /// A trigger sets this when the limit or the group changes, for `rushcart audit`.
        limit_changed_at -> Timestamptz,
    }
}

diesel::table! {
    /// Each product's latest stock count, as the warehouse reported it.
    stock_counts (sku) {
        sku -> Text,
        quantity -> Integer,
        as_of -> Timestamptz,
    }
}

diesel::table! {
    /// Units that came or went other than by a sale, since the product's latest count.
    stock_adjustments (sku, id) {
        sku -> Text,
        id -> BigInt,
        at -> Timestamptz,
        units -> Integer,
    }
}

diesel::table! {
    product_search (sku) {
        sku -> Text,
        haystack -> Text,
        grams -> Array<Integer>,
    }
}

diesel::table! {
    /// A counter that grows whenever SKUs are added. The Bloom filter compares it with its own
    /// generation to detect that it lacks SKUs.
    catalog_generation (only_row) {
        only_row -> Bool,
        generation -> BigInt,
    }
}
