//! What an order's lines show, and which stock they move.

use super::{buy_prints, order_prints, shop_with_hoodies, use_code, with_lines};
use crate::{
    audit::{assert_clean, complaints},
    orders::{act, make_overdue, mark_paid, stock},
    refunds::record,
    support::*,
};

#[tokio::test]
async fn lines_of_one_sku_stay_apart_and_move_their_stock_together() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();

    let order = order_prints(&customer, &[("Ann", 1), ("Bob", 2), ("", 3)]).await;

    assert_eq!(order.quantities(), [("HOOD", 1), ("HOOD", 2), ("HOOD", 3)]);
    assert_ne!(order["lines"][0].id(), order["lines"][1].id());
    assert_eq!(order["lines"][2].id(), "HOOD");
    assert_eq!(order["lines"][1]["attributes"], json!([{ "key": "Print", "value": "Bob" }]));
    assert_eq!(stock(&admin, "HOOD").await, (10, 6));
    customer.order_pay_sandbox(order.id()).await.accepted();
    assert_eq!(stock(&admin, "HOOD").await, (4, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_line_keeps_the_options_and_the_picture_that_its_product_had() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = order_prints(&app.customer(), &[("", 1)]).await;

    admin.change_product("HOOD", json!({ "imageUrl": null, "options": [] })).await;

    let line = with_lines(&admin, order.id()).await["lines"][0].take();
    assert_eq!(line["imageUrl"], "/hood.png");
    assert_eq!(line["options"], json!([{ "key": "Size", "value": "M" }]));
}

#[tokio::test]
async fn a_late_payment_needs_stock_for_the_sum_of_a_skus_lines() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = order_prints(&app.customer(), &[("Ann", 2), ("Bob", 2)]).await;
    make_overdue(&app, order.id()).await;
    mark_paid(&admin, order.id(), "1", "this only expires it").await;
    admin.adjust_stock_by("HOOD", -7).await.accepted();

    let short = mark_paid(&admin, order.id(), "160", "first").await;
    admin.adjust_stock_by("HOOD", 1).await.accepted();
    let enough = mark_paid(&admin, order.id(), "160", "second").await;

    assert_eq!(short["order"]["status"], "EXPIRED");
    assert_eq!(enough["order"]["status"], "PAID");
    assert_eq!(stock(&admin, "HOOD").await, (0, 0));
}

#[tokio::test]
async fn a_line_that_held_no_stock_moves_none_even_once_its_product_tracks_it() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    let cancelled = customer.place_order(&[("WRAP", 5)]).await;
    let paid = customer.place_order(&[("WRAP", 5), ("MUG", 1)]).await;
    let late = customer.place_order(&[("WRAP", 5)]).await;
    assert_clean(&app).await;
    admin.change_product("WRAP", json!({ "tracksStock": true })).await;

    customer.order_cancel(cancelled.id()).await.accepted();
    let paid = customer.order_pay_sandbox(paid.id()).await.accepted()["order"].take();
    make_overdue(&app, late.id()).await;
    assert_eq!(mark_paid(&admin, late.id(), "15", "late").await["order"]["status"], "PAID");
    let back = json!([{ "sku": "WRAP", "quantity": 5, "restock": true }]);
    let refunded = record(&admin, &paid["payments"][0], "back", "15", back).await.accepted();

    assert_eq!(refunded["order"]["refunds"][0]["lines"][0]["restocked"], false);
    assert_eq!(stock(&admin, "WRAP").await, (0, 0));
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn an_order_expires_while_the_product_of_a_line_without_stock_is_locked() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    app.customer().place_order(&[("WRAP", 1), ("MUG", 1)]).await;
    // The expiry worker skips locked rows only once it has met one, as it will for this order.
    app.customer().place_order(&[("HOOD", 1)]).await;
    let import = app.postgres().await;
    import
        .batch_execute("BEGIN; SELECT FROM products WHERE sku IN ('WRAP', 'HOOD') FOR UPDATE")
        .await
        .unwrap();

    app.run_sql("UPDATE orders SET expires_at = now()").await;

    eventually_eq(async || stock(&admin, "MUG").await, (10, 0)).await;
}

#[tokio::test]
async fn a_line_that_held_stock_is_paid_late_only_from_real_units() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = app.customer().place_order(&[("HOOD", 2)]).await;
    make_overdue(&app, order.id()).await;
    mark_paid(&admin, order.id(), "1", "this only expires it").await;
    admin.adjust_stock_by("HOOD", -9).await.accepted();
    admin.change_product("HOOD", json!({ "tracksStock": false })).await;

    let late = mark_paid(&admin, order.id(), "80", "late").await;

    assert_eq!(late["order"]["status"], "EXPIRED");
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_total_is_the_subtotal_less_the_discount_plus_the_adjustments() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    use_code(&admin, &customer).await;
    let order = order_prints(&customer, &[("Ann", 1), ("Bob", 3)]).await;
    let post = r#"adjustments: [{ label: "Post", amount: "4.90" }]"#;

    act(&admin, "orderAdjustmentsSet", order.id(), post).await.accepted();

    let order = with_lines(&admin, order.id()).await;
    assert_eq!(order["discountCode"], "TEN");
    assert_eq!(order["discount"]["amount"], "10.00");
    assert_eq!(order["lines"][1]["discount"]["amount"], "7.50");
    assert_eq!(order["total"]["amount"], "154.90");
    assert_clean(&app).await;
    app.run_sql("UPDATE order_lines SET discount = discount + 1 WHERE position = 0").await;
    assert_eq!(complaints(&app).await.0, "order-total");
}

#[tokio::test]
async fn an_event_has_each_lines_id_options_attributes_and_discount() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    use_code(&admin, &customer).await;
    let order = order_prints(&customer, &[("Ann", 1)]).await;

    let body: Value = eventually_some("the order's event", async || {
        let events = admin.call("{ events { nodes { body } } }", json!({})).await;
        serde_json::from_str(events["nodes"].list().first()?["body"].text()).ok()
    })
    .await;

    let sent = &body["data"]["order"];
    let line = json!({
        "id": order["lines"][0]["id"], "sku": "HOOD", "name": "Hoodie", "imageUrl": "/hood.png",
        "options": [{ "key": "Size", "value": "M" }],
        "attributes": [{ "key": "Print", "value": "Ann" }],
        "quantity": 1, "quantityDue": 0, "unitPrice": "40.00", "discount": "10.00",
    });
    assert_eq!(sent["lines"], json!([line]));
    let sums = ["discountCode", "subtotal", "discount", "total"].map(|field| sent[field].text());
    assert_eq!(sums, ["TEN", "40.00", "10.00", "30.00"]);
}

#[tokio::test]
async fn a_packer_reads_attributes_as_text_and_a_login_without_personal_data_does_not() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    use_code(&admin, &customer).await;
    let order = buy_prints(&customer, &[("<b>Quillfeather", 1)]).await;
    let path = format!("/admin/orders/{}", order.id());

    let page = app.dashboard().await.open(&path).await;
    let limited = app.dashboard_with("read").await.open(&path).await;

    assert_eq!(page.texts("#lines .detail"), ["Size: M", "Print: <b>Quillfeather"]);
    assert_eq!(page.texts("#discount td"), ["Discount code TEN", "−$10.00"]);
    assert!(!limited.body.contains("Quillfeather"));
    let by_key = with_lines(&app.admin_with("read").await, order.id()).await;
    assert_eq!(by_key["lines"][0]["attributes"], json!([]));
    assert_eq!(by_key["lines"][0]["options"], order["lines"][0]["options"]);
}
