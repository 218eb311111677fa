//! Listing and editing products.

use crate::support::*;

pub const PAGE: &str = "query($first: Int, $after: String, $search: String) {
    products(first: $first, after: $after, search: $search) {
        nodes { sku } pageInfo { hasNextPage endCursor } } }";

pub fn skus(page: &Value) -> Vec<&str> {
    page["nodes"].list().iter().map(|product| product["sku"].text()).collect()
}

pub fn named(sku: &str, name: &str) -> Value {
    json!({ "sku": sku, "name": name, "price": "1" })
}

#[tokio::test]
async fn paging_neither_repeats_nor_skips_a_product_while_the_catalog_changes() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.create_products(&["B", "C", "D", "E", "F", "G"]).await;
    let after = async |page: &Value| {
        guest.call(PAGE, json!({ "first": 2, "after": page["pageInfo"]["endCursor"] })).await
    };

    let first = after(&Value::Null).await;
    assert_eq!(skus(&first), ["B", "C"]);
    admin.create_products(&["A"]).await;
    admin.delete_product("C").await.accepted();
    let off = json!([{ "sku": "E", "name": "E", "price": "1", "active": false }]);
    admin.products_upsert(off).await.accepted();

    let second = after(&first).await;
    assert_eq!(skus(&second), vec!["D", "F"]);
    assert_eq!(second["pageInfo"]["hasNextPage"], true);
    let last = after(&second).await;
    assert_eq!(skus(&last), vec!["G"]);
    assert_eq!(last["pageInfo"]["hasNextPage"], false);

    for mistake in [
        json!({ "first": 101 }),
        json!({ "first": -1 }),
        json!({ "after": "not a cursor" }),
        json!({ "search": "a\0b" }),
        json!({ "search": "x".repeat(101) }),
    ] {
        assert_eq!(guest.send(PAGE, mistake).await.error_code(), Some("BAD_REQUEST"));
    }
}

#[tokio::test]
async fn an_edit_is_all_or_nothing_never_undoes_a_sale_and_shows_on_every_instance() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    let admin = app.admin().await;
    let elsewhere = app.guest().on(&second);
    admin.create_product("MUG", "9.50", 10).await;
    let order = app.customer().place_order(&[("MUG", 3)]).await;
    let shown = async |field: &str| elsewhere.product("MUG").await[field].clone();
    eventually_eq(async || shown("available").await, 7).await;

    let too_exact = json!({ "sku": "TEA", "name": "Tea", "price": "1.999" });
    let bad = json!([named("POT", "Pot"), named("POT", "Twice"), named("CUP", " "), too_exact]);
    assert_eq!(admin.products_upsert(bad).await.user_error_codes().len(), 3);
    assert_eq!(admin.stock_level("POT").await, Value::Null);

    let renamed = json!([{ "sku": "MUG", "name": "Big mug", "price": "9.50", "initialStock": 10 }]);
    admin.products_upsert(renamed).await.accepted();
    eventually_eq(async || shown("name").await, "Big mug").await;
    assert_eq!(shown("available").await, 7);
    assert_eq!(admin.adjust_stock_by("MUG", -8).await.user_error_codes(), ["INSUFFICIENT_STOCK"]);

    admin.delete_product("MUG").await.accepted();
    assert_eq!(admin.delete_product("MUG").await.user_error_codes(), ["NOT_FOUND"]);
    eventually_eq(async || elsewhere.product("MUG").await, Value::Null).await;

    admin.create_product("MUG", "9.50", 5).await;
    admin.order_cancel(order.id()).await.accepted();
    eventually_eq(async || shown("available").await, 8).await;
}
