//! Products, stock and discount codes.

use super::Caller::{self, Customer, Guest};
use super::Case;

const PAGE: &str =
    "nodes { sku name price { amount } available } pageInfo { hasNextPage endCursor }";
const FULL_PAGE: &str = r#""hasNextPage":true"#;

pub fn cases() -> Vec<Case> {
    vec![
        product(Guest).named("guest"),
        product(Customer).named("customer"),
        first_page(Guest).named("guest"),
        first_page(Customer).named("customer"),
        search(Guest).with("search", "walnut mug").gives(FULL_PAGE).named("popular-guest"),
        search(Customer).with("search", "walnut mug").gives(FULL_PAGE).named("popular-customer"),
    ]
}

fn product(caller: Caller) -> Case {
    Case::new()
        .query(caller, "product(sku: $sku)", "sku name price { amount } available")
        .gives(r#""sku":"$sku""#)
}

fn first_page(caller: Caller) -> Case {
    Case::new().query(caller, "products(first: 20)", PAGE).gives(FULL_PAGE)
}

fn search(caller: Caller) -> Case {
    Case::new().query(caller, "products(first: 20, search: $search)", PAGE)
}
