//! Products, stock and discount codes.

use super::Caller::{self, Admin, Customer, Guest};
use super::Case;

const PAGE: &str =
    "nodes { sku name price { amount } available } pageInfo { hasNextPage endCursor }";
const STOCK: &str = "sku onHand reserved available";
const FULL_PAGE: &str = r#""hasNextPage":true"#;

pub fn cases() -> Vec<Case> {
    vec![
        product(Guest).named("guest"),
        product(Customer).named("customer"),
        first_page(Guest).named("guest"),
        first_page(Customer).named("customer"),
        search(Guest).with("search", "walnut mug").gives(FULL_PAGE).named("popular-guest"),
        search(Customer).with("search", "walnut mug").gives(FULL_PAGE).named("popular-customer"),
        product(Guest).with("sku", "$oldSku").named("any"),
        first_page(Guest)
            .keep("cursor", "/pageInfo/endCursor")
            .query(Guest, "products(first: 100, after: $cursor)", PAGE)
            .gives(FULL_PAGE)
            .named("next-100"),
        search(Guest).with("search", "$oldSku").gives("$oldSku").named("any-sku"),
        search(Guest).with("search", "$oldName").gives(r#""sku""#).named("any-name"),
        search(Guest).with("search", "$word $digits").gives("nodes").named("any-words"),
        search(Guest).with("search", "$word $unique").gives(r#""nodes":[]"#).named("no-match"),
        Case::new()
            .query(Guest, "products(skus: [$oldSku, $sku])", PAGE)
            .gives("$oldSku")
            .named("skus"),
        a_product().query(Guest, "products(group: $unique)", PAGE).gives("$unique").named("group"),
        Case::new().query(Admin, "stockLevel(sku: $oldSku)", STOCK).gives("$oldSku"),
        Case::new().query(Admin, "stockLevels(skus: [$oldSku, $sku])", STOCK).gives("$oldSku"),
        a_product(),
        a_product().mutation(Admin, "productDelete(sku: $unique)", ""),
        a_product()
            .mutation(Admin, "stockAdjust(sku: $unique, delta: 5)", "stockLevel { onHand }")
            .gives(r#""onHand":15"#),
        a_product()
            .mutation(
                Admin,
                "stockSet(counts: [{ sku: $unique, quantity: 7 }])",
                "results { stockLevel { onHand } }",
            )
            .gives(r#""onHand":7"#),
        a_code(),
        a_code()
            .query(Admin, "discountCode(code: $unique)", "percent held used")
            .gives(r#""used":0"#),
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

/// Creates the product `$unique`, with ten units.
pub fn a_product() -> Case {
    let field = r#"productsUpsert(products: [
        { sku: $unique, name: $oldName, group: $unique, price: "10", initialStock: 10 }])"#;
    Case::new().mutation(Admin, field, "products { sku }").gives("$unique")
}

/// Creates the code `$unique`.
pub fn a_code() -> Case {
    let field = r#"discountCodesUpsert(codes: [{ code: $unique, percent: "10" }])"#;
    Case::new().mutation(Admin, field, "discountCodes { active }").gives("true")
}
