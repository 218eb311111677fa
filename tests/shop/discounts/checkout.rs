//! Checking out a cart at the prices that it shows.

use super::*;
use crate::audit::assert_clean;
use crate::orders::faults;

#[tokio::test]
async fn an_order_gets_the_carts_currency_and_discount_and_the_code_leaves_the_cart() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "OFF", "percent": "10", "maxUses": 2 })).await;

    for shopper in [app.guest(), app.customer()] {
        mug_with_code(&shopper, "OFF").await;
        switch_currency(&shopper, "KWD").await;
        let input = json!({
            "idempotencyKey": "key", "email": "guest@example.com", "expectedTotal": "2.659",
        });

        let order = shopper.checkout_with(input.clone()).await.accepted()["order"].take();

        assert_eq!(order["subtotal"]["amount"], "2.955");
        assert_eq!(order["total"], json!({ "amount": "2.659", "currencyCode": "KWD" }));
        assert!(priced_cart(&shopper).await["discountCode"].is_null());
        assert_eq!(shopper.checkout_with(input).await.accepted()["order"], order);
    }
    assert_eq!(uses_of(&admin, "OFF").await, [2, 0]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_expected_total_is_the_discounted_one_in_the_expected_currency() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "OFF", "percent": "10" })).await;
    let shopper = app.customer();
    mug_with_code(&shopper, "OFF").await;
    let expecting = async |total: &str, currency: &str| {
        let input = json!({
            "idempotencyKey": "key", "expectedTotal": total, "expectedCurrencyCode": currency,
        });
        faults(&shopper.checkout_with(input).await)
    };

    assert_eq!(expecting("9.50", "USD").await, ["TOTAL_CHANGED input.expectedTotal"]);
    assert_eq!(expecting("8.55", "EUR").await, ["TOTAL_CHANGED input.expectedCurrencyCode"]);
    assert_eq!(expecting("8.55", "JPY").await, ["INVALID_INPUT input.expectedTotal"]);
    assert_eq!(expecting("8.55", "XYZ").await, ["INVALID_INPUT input.expectedCurrencyCode"]);
    assert_eq!(uses_of(&admin, "OFF").await, [0, 0]);
    assert_eq!(expecting("8.55", "usd").await, [""; 0]);
}

#[tokio::test]
async fn a_code_of_no_percent_only_marks_the_order() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "SHIPFREE", "percent": "0" })).await;
    let customer = app.customer();

    let id = order_with_code(&customer, "SHIPFREE").await;

    assert_eq!(customer.order(&id).await["total"]["amount"], "9.50");
    assert_eq!(app.count("SELECT count(*) FROM orders WHERE discount_code = 'SHIPFREE'").await, 1);
}

#[tokio::test]
async fn a_product_without_a_price_in_the_carts_currency_stops_its_checkout() {
    let (app, _admin) = shop().await;
    let shopper = app.customer();
    shopper.fill_cart(&[("MUG", 1), ("TEA", 1)]).await;
    switch_currency(&shopper, "EUR").await;

    let refused = shopper.checkout().await;

    assert_eq!(refused.user_error_codes(), ["PRODUCT_UNAVAILABLE"]);
    assert_eq!(refused["userErrors"][0]["message"], "Tea is not sold in EUR.");
    assert_eq!(refused["cart"]["subtotal"], json!({ "amount": "9.00", "currencyCode": "EUR" }));
    assert_eq!(refused["cart"]["lines"][0]["problems"], json!([]));
    assert_eq!(refused["cart"]["lines"][1]["problems"], json!(["PRODUCT_UNAVAILABLE"]));
}

#[tokio::test]
async fn two_lines_of_one_sku_must_fit_its_stock_together() {
    let (app, admin) = shop().await;
    let shopper = app.customer();
    let printed = r#"{ sku: "MUG", quantity: 2, attributes: [{ key: "Print", value: "Ann" }] }"#;
    let add = format!(r#"cartLinesAdd(lines: [{{ sku: "MUG", quantity: 2 }}, {printed}])"#);
    shopper.change_cart(&add).await.accepted();
    admin.adjust_stock_by("MUG", -997).await.accepted();

    let refused = shopper.checkout().await;

    assert_eq!(refused.user_error_codes(), ["INSUFFICIENT_STOCK"]);
    assert_eq!(refused["userErrors"][0]["availableQuantity"], 3);
}

#[tokio::test]
async fn orders_without_a_code_never_ask_for_one() {
    let (app, _admin) = shop().await;
    let before = app.statements("discount_codes").await;

    app.customer().buy(&[("MUG", 1)]).await;

    assert_eq!(app.statements("discount_codes").await, before);
}
