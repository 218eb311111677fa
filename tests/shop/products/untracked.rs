//! Products that do not track their stock, and switching that while units are held.

use super::{field_at_fault, save};
use crate::audit::{assert_clean, complaints};
use crate::catalog_files::assert_says;
use crate::support::*;

const ENDLESS: i64 = 1_000_000_000;

async fn set_tracking(admin: &Client, tracks_stock: bool) -> Value {
    save(admin, "FEE", json!({ "tracksStock": tracks_stock })).await
}

fn level(on_hand: i64, reserved: i64, available: i64) -> Value {
    json!({ "onHand": on_hand, "reserved": reserved, "available": available })
}

#[tokio::test]
async fn an_untracked_product_never_runs_out_and_counts_pass_it_over() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let shopper = app.customer();
    set_tracking(&admin, false).await.accepted();

    shopper.buy(&[("FEE", 500)]).await;
    let counted = admin.stock_set(&[("FEE", 0)], None).await.accepted();

    assert_eq!(counted["results"][0]["applied"], false);
    assert_eq!(admin.stock_level("FEE").await, level(10, 0, ENDLESS));
    assert_eq!(shopper.product("FEE").await["available"], ENDLESS);
    assert_eq!(admin.adjust_stock_by("FEE", -11).await.user_error_codes(), ["INSUFFICIENT_STOCK"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn an_order_moves_stock_only_if_it_held_some_however_tracking_is_switched_later() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let shopper = app.customer();
    set_tracking(&admin, true).await.accepted();
    let held_and_paid = shopper.place_order(&[("FEE", 3)]).await;
    let held_and_cancelled = shopper.place_order(&[("FEE", 2)]).await;
    let counted_at = app.now().await;

    set_tracking(&admin, false).await.accepted();
    let never_held = shopper.place_order(&[("FEE", 50)]).await;
    shopper.order_pay_sandbox(held_and_paid.id()).await.accepted();
    assert_eq!(admin.stock_level("FEE").await, level(7, 2, ENDLESS));

    set_tracking(&admin, true).await.accepted();
    shopper.order_pay_sandbox(never_held.id()).await.accepted();
    shopper.order_cancel(held_and_cancelled.id()).await.accepted();
    assert_eq!(admin.stock_level("FEE").await, level(7, 0, 7));
    admin.stock_set(&[("FEE", 9)], Some(&counted_at)).await.accepted();
    assert_eq!(admin.stock_level("FEE").await, level(6, 0, 6));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_product_is_never_both_untracked_and_in_a_sale() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let offer = json!({ "items": [{ "sku": "FEE", "price": "1", "quantity": 1 }] });
    set_tracking(&admin, false).await.accepted();
    assert_eq!(field_at_fault(&admin.seckill_create(offer.clone()).await), "input.items.0.sku");

    set_tracking(&admin, true).await.accepted();
    let sale = admin.seckill_create(offer).await.accepted();
    assert_eq!(field_at_fault(&set_tracking(&admin, false).await), "products.0.tracksStock");

    app.run_sql("UPDATE products SET tracks_stock = false").await;
    assert_says(&complaints(&app).await.1, &["sale-product", "FEE does not track its stock"]);
    app.run_sql("UPDATE products SET tracks_stock = true").await;

    admin.act_on("seckillEnd", sale["seckill"].id(), "").await.accepted();
    let is_accepted = async || set_tracking(&admin, false).await.user_error_codes().is_empty();
    eventually("the sale has given its units back", is_accepted).await;
}
