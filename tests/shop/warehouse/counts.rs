//! What `stockSet` makes of a count that is a little old.

use super::{Stock, count_mugs, stock_of_mugs};
use crate::audit::{assert_clean, complaints};
use crate::orders::{faults, shop_with_mugs};
use crate::support::*;

#[tokio::test]
async fn ten_counted_before_three_were_paid_for_leave_seven() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.buy(&[("MUG", 1)]).await;
    let placed_before = customer.place_order(&[("MUG", 3)]).await;
    let counted_at = app.now().await;
    customer.order_pay_sandbox(placed_before.id()).await.accepted();
    customer.place_order(&[("MUG", 2)]).await;

    for _ in 0..2 {
        let level = json!({ "onHand": 7, "reserved": 2, "available": 5 });
        assert_eq!(
            count_mugs(&admin, 10, Some(&counted_at)).await,
            json!({ "sku": "MUG", "applied": true, "shortfall": 0, "stockLevel": level })
        );
    }

    eventually_eq(async || customer.product("MUG").await["available"].take(), 5).await;
    assert_eq!(app.count("SELECT count(*) FROM audit_log WHERE action = 'STOCK_COUNTED'").await, 1);
    assert_clean(&app).await;
}

#[tokio::test]
async fn adjustments_since_a_count_are_kept_and_earlier_ones_are_not() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.adjust_stock_by("MUG", 100).await.accepted();
    let first = app.now().await;
    admin.adjust_stock_by("MUG", 5).await.accepted();
    let second = app.now().await;
    admin.adjust_stock_by("MUG", -2).await.accepted();

    assert_eq!(count_mugs(&admin, 20, Some(&first)).await["stockLevel"]["onHand"], 23);
    assert_eq!(count_mugs(&admin, 20, Some(&second)).await["stockLevel"]["onHand"], 18);
    assert_eq!(count_mugs(&admin, 20, None).await["stockLevel"]["onHand"], 20);

    assert_eq!(app.count("SELECT count(*) FROM stock_adjustments").await, 0);
    assert_clean(&app).await;
}

#[tokio::test]
async fn an_older_count_and_an_unknown_sku_are_passed_over_and_the_rest_is_applied() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_products(&["TEA", "GONE"]).await;
    admin.delete_product("GONE").await.accepted();
    let older = app.now().await;
    // This count changes nothing, and is the latest all the same.
    count_mugs(&admin, 10, None).await;

    let counts = [("MUG", 99), ("LAMP", 1), ("GONE", 1), (" \0", 1), ("TEA", 4)];
    let set = admin.stock_set(&counts, Some(&older)).await.accepted();

    let outcome = |result: &Value| json!([result["applied"], result["stockLevel"]["onHand"]]);
    assert_eq!(
        Value::from_iter(set["results"].list().iter().map(outcome)),
        json!([[false, 10], [false, null], [false, null], [false, null], [true, 4]])
    );
}

#[tokio::test]
async fn bad_counts_are_refused_by_field_and_change_nothing() {
    let (_app, admin) = shop_with_mugs(&[]).await;
    let skus = numbered_skus(1_001);
    let too_many = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));

    let bad = admin.stock_set(&[("MUG", 1), ("TEA", -1), ("MUG", 2)], None).await;
    let future = admin.stock_set(&[("MUG", 1)], Some(&seconds_from_now(600))).await;

    assert_eq!(faults(&bad), ["INVALID_INPUT counts.1.quantity", "INVALID_INPUT counts.2.sku"]);
    assert_eq!(faults(&future), ["INVALID_INPUT asOf"]);
    assert_eq!(faults(&admin.stock_set(&too_many, None).await), ["LIMIT_EXCEEDED counts"]);
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 10, reserved: 0, shortfall: 0 });
}

#[tokio::test]
async fn a_product_that_is_created_again_is_not_bound_by_its_old_count() {
    let (app, admin) = shop_with_mugs(&[]).await;
    count_mugs(&admin, 2, None).await;

    admin.delete_product("MUG").await.accepted();
    admin.create_product("MUG", "9.50", 50).await;

    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 50, reserved: 0, shortfall: 0 });
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_audit_names_a_product_that_offers_more_than_its_count_found() {
    let (app, admin) = shop_with_mugs(&[]).await;
    count_mugs(&admin, 8, None).await;
    app.customer().buy(&[("MUG", 3)]).await;
    assert_clean(&app).await;

    app.run_sql("UPDATE products SET on_hand = on_hand + 3, supplied = supplied + 3").await;
    app.instance.terminate().await;
    app.flush_redis().await;

    let (checks, printed) = complaints(&app).await;
    assert_eq!(checks, "count");
    assert!(printed.contains("8 units are on hand and 0 short, but its last count leaves only 5"));
}
