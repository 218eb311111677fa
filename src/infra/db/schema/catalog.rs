//! Products and their stock.

diesel::table! {
    products (sku) {
        sku -> Text,
        name -> Text,
        price -> BigInt,
        active -> Bool,
        deleted -> Bool,
        on_hand -> Integer,
        reserved -> Integer,
        supplied -> BigInt,
        version -> BigInt,
        updated_at -> Timestamptz,
        sale_only -> Bool,
        shortfall -> Integer,
    }
}

diesel::table! {
    stock_counts (sku) {
        sku -> Text,
        quantity -> Integer,
        as_of -> Timestamptz,
    }
}

diesel::table! {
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
    catalog_generation (only_row) {
        only_row -> Bool,
        generation -> BigInt,
    }
}
