//! A repeat with an idempotency key keeps what has happened since the first call.

use super::mutate;
use crate::audit::assert_clean;
use crate::orders::{faults, shop_with_mugs, stock};
use crate::support::*;

const COUNT: &str = r#"stockSet(counts: [{ sku: "MUG", quantity: 20 }], idempotencyKey: "count")"#;

#[tokio::test]
async fn a_count_that_is_retried_with_its_key_does_not_put_back_what_was_sold_since() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let other = app.start_instance().await;
    mutate(&admin, COUNT).await.accepted();
    app.customer().buy(&[("MUG", 3)]).await;

    let document =
        format!("mutation {{ {COUNT} {{ results {{ applied stockLevel {{ onHand }} }} }} }}");
    let retry = admin.on(&other).call(&document, json!({})).await;

    assert_eq!(retry["results"], json!([{ "applied": true, "stockLevel": { "onHand": 17 } }]));
    assert_eq!(stock(&admin, "MUG").await, (17, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_key_belongs_to_one_caller_and_one_input_and_a_refusal_does_not_use_it_up() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let refused = mutate(&admin, &COUNT.replace("20", "-1")).await;
    assert_eq!(faults(&refused), ["INVALID_INPUT counts.0.quantity"]);
    let blank_key = mutate(&admin, &COUNT.replace(r#""count""#, r#"" ""#)).await;
    assert_eq!(faults(&blank_key), ["INVALID_INPUT idempotencyKey"]);

    for answer in in_parallel((0..5).map(|_| mutate(&admin, COUNT))).await {
        answer.accepted();
    }
    let reordered = r#"stockSet(idempotencyKey: "count", counts: [{ quantity: 20, sku: "MUG" }])"#;
    mutate(&admin, reordered).await.accepted();
    let another_count = COUNT.replace("20", "30");
    assert_eq!(mutate(&admin, &another_count).await.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    assert_eq!(stock(&admin, "MUG").await, (20, 0));

    mutate(&app.admin_with("catalog").await, &another_count).await.accepted();
    assert_eq!(stock(&admin, "MUG").await, (30, 0));
}

#[tokio::test]
async fn late_repeats_neither_bring_a_deleted_product_back_nor_delete_its_successor() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let create = r#"productsUpsert(idempotencyKey: "k",
        products: [{ sku: "MUG", name: "Mug", price: "1", initialStock: 5 }])"#;
    let delete = r#"productDelete(sku: "MUG", idempotencyKey: "k")"#;
    mutate(&admin, create).await.accepted();
    mutate(&admin, delete).await.accepted();

    mutate(&admin, create).await.accepted();
    assert_eq!(admin.stock_level("MUG").await, Value::Null);

    admin.create_product("MUG", "2", 7).await;
    mutate(&admin, delete).await.accepted();
    assert_eq!(stock(&admin, "MUG").await, (7, 0));
}

#[tokio::test]
async fn late_repeats_do_not_undo_a_colleagues_pause_resumption_or_edit_of_a_sale() {
    let (_app, admin) = shop_with_mugs(&[]).await;
    let sale = admin.create_seckill("MUG", 5).await;
    let call = async |mutation: &str, arguments: &str| {
        mutate(&admin, &format!("{mutation}(id: {} {arguments})", sale["id"])).await.accepted();
    };
    let read = async || admin.by_id("seckill", sale.id(), "name stock { state }").await;
    let key = r#"idempotencyKey: "k""#;
    let first_edit = r#"input: { name: "First" }, idempotencyKey: "k""#;

    call("seckillPause", key).await;
    call("seckillResume", key).await;
    call("seckillPause", key).await;
    assert_eq!(read().await["stock"]["state"], "LIVE");

    call("seckillPause", "").await;
    call("seckillResume", key).await;
    eventually_eq(async || read().await["stock"]["state"].take(), "PAUSED").await;

    call("seckillUpdate", first_edit).await;
    call("seckillUpdate", r#"input: { name: "Second" }"#).await;
    call("seckillUpdate", first_edit).await;
    assert_eq!(read().await["name"], "Second");
    assert_eq!(read().await["stock"]["state"], "PAUSED");
}
