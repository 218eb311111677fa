//! Checkout: what goes into the order, and what stops it.

use super::{faults, mark_paid, shop_with_mugs, stock};
use crate::{audit::assert_clean, support::*};

fn mug(name: &str, price: &str) -> Value {
    json!([{ "sku": "MUG", "name": name, "price": price, "initialStock": 10 }])
}

#[tokio::test]
async fn checkout_takes_the_selected_lines_with_their_address_and_attributes() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("TEA", "4.25", 10).await;
    let customer = app.customer();
    assert_eq!(customer.checkout().await.user_error_codes(), ["CART_EMPTY"]);
    customer.fill_cart(&[("MUG", 2), ("TEA", 1)]).await;
    let deselect = r#"mutation {
        cartLinesUpdate(lines: [{ sku: "TEA", selected: false }]) { userErrors { code } } }"#;
    customer.call(deselect, json!({})).await.accepted();

    let bad = json!({
        "idempotencyKey": "key",
        "expectedTotal": "19.001",
        "shippingAddress": { "name": " ", "lines": [""], "city": "Köln", "countryCode": "Germany" },
        "attributes": [{ "key": "note", "value": "\0" }, { "key": "note", "value": "" }],
    });
    let fields = [
        "expectedTotal",
        "shippingAddress.name",
        "shippingAddress.lines",
        "shippingAddress.countryCode",
        "attributes.0.value",
        "attributes.1.key",
    ];
    let expected = fields.map(|field| format!("INVALID_INPUT input.{field}"));
    assert_eq!(faults(&customer.checkout_with(bad).await), expected);

    let attributes = json!([{ "key": "note", "value": "生日快乐!\n'); DROP TABLE orders; --" }]);
    let good = json!({
        "idempotencyKey": "key",
        "expectedTotal": "19",
        "shippingAddress": {
            "name": "Zoë", "lines": ["Ring 1", ""], "city": "Köln", "countryCode": "de", "phone": "",
        },
        "attributes": attributes,
    });
    let placed = customer.checkout_with(good).await.accepted();
    assert_eq!(placed["order"].quantities(), [("MUG", 2)]);
    assert_eq!(placed["cart"].quantities(), [("TEA", 1)]);
    let details = "shippingAddress { name lines countryCode phone } attributes { key value }";
    let address = json!({ "name": "Zoë", "lines": ["Ring 1"], "countryCode": "DE", "phone": null });
    assert_eq!(
        customer.by_id("order", placed["order"].id(), details).await,
        json!({ "shippingAddress": address, "attributes": attributes })
    );
    assert_eq!(customer.checkout().await.user_error_codes(), ["CART_EMPTY"]);
}

#[tokio::test]
async fn each_line_that_cannot_be_had_gets_its_own_error_and_nothing_is_held() {
    let (app, admin) = shop_with_mugs(&[]).await;
    for sku in ["GONE", "OFF", "SHORT"] {
        admin.create_product(sku, "1", 5).await;
    }
    let customer = app.customer();
    let cart = customer.fill_cart(&[("MUG", 1), ("GONE", 1), ("OFF", 1), ("SHORT", 4)]).await;
    let delete = r#"mutation { productDelete(sku: "GONE") { userErrors { code } } }"#;
    admin.call(delete, json!({})).await.accepted();
    let off = json!([{ "sku": "OFF", "name": "Off", "price": "1", "active": false }]);
    admin.products_upsert(off).await.accepted();
    app.customer().place_order(&[("SHORT", 3)]).await;

    let refused = customer.checkout().await;

    let errors = refused["userErrors"].list().iter();
    let errors: Value =
        errors.map(|e| json!([e["code"], e["sku"], e["availableQuantity"]])).collect();
    let expected = json!([
        ["PRODUCT_UNAVAILABLE", "GONE", null],
        ["PRODUCT_UNAVAILABLE", "OFF", null],
        ["INSUFFICIENT_STOCK", "SHORT", 2],
    ]);
    assert_eq!(errors, expected);
    assert_eq!(refused["cart"]["version"], cart["version"]);
    assert_eq!(stock(&admin, "MUG").await, (10, 0));
}

#[tokio::test]
async fn a_new_price_stops_a_checkout_and_an_edit_touches_neither_orders_nor_stock() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let earlier = customer.place_order(&[("MUG", 3)]).await;
    customer.order_pay_sandbox(earlier.id()).await.accepted();
    customer.fill_cart(&[("MUG", 1)]).await;

    admin.products_upsert(mug("Beaker", "11")).await.accepted();

    assert_eq!(stock(&admin, "MUG").await, (7, 0));
    assert_eq!(customer.order(earlier.id()).await["lines"], earlier["lines"]);
    let input = |total| json!({ "idempotencyKey": "one key", "expectedTotal": total });
    let refused = customer.checkout_with(input("9.50")).await;
    assert_eq!(faults(&refused), ["TOTAL_CHANGED input.expectedTotal"]);
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 1);
    let placed = customer.checkout_with(input("11.00")).await.accepted();
    assert_eq!(placed["order"]["lines"][0]["name"], "Beaker");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_cart_that_changed_unseen_is_not_ordered_although_its_total_is_the_same() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("CUP", "9.50", 10).await;
    let customer = app.customer();
    let input = |cart: &Value| json!({ "idempotencyKey": "key", "expectedTotal": "9.50", "expectedVersion": cart["version"] });
    let seen = customer.fill_cart(&[("MUG", 1)]).await;
    customer.call("mutation { cartClear { userErrors { code } } }", json!({})).await.accepted();
    let swapped = customer.fill_cart(&[("CUP", 1)]).await;

    let refused = customer.checkout_with(input(&seen)).await;
    assert_eq!(faults(&refused), ["VERSION_CONFLICT input.expectedVersion"]);
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 0);

    let placed = customer.checkout_with(input(&swapped)).await.accepted();
    assert_eq!(placed["order"].quantities(), [("CUP", 1)]);
    let repeated = customer.checkout_with(input(&swapped)).await.accepted();
    assert_eq!(repeated["order"].id(), placed["order"].id());
    let reused = customer.checkout_with(input(&seen)).await;
    assert_eq!(reused.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
}

#[tokio::test]
async fn money_is_exact_with_0_2_and_3_decimals_and_past_32_bits() {
    for (currency, price, total, too_fine) in [
        ("JPY", "1000", "999000", "0.5"),
        ("USD", "99999999.99", "99899999990.01", "1.999"),
        ("KWD", "1.234", "1232.766", "1.2345"),
    ] {
        let app = TestApp::builder().set("RUSHCART_CURRENCY", currency).start().await;
        let admin = app.admin().await;
        admin.create_product("GOLD", price, 999).await;
        let refused = admin.products_upsert(mug("Mug", too_fine)).await;
        assert_eq!(refused.user_error_codes(), ["INVALID_INPUT"]);

        let order = app.customer().place_order(&[("GOLD", 999)]).await;

        assert_eq!(order["total"], json!({ "amount": total, "currencyCode": currency }));
        let paid = mark_paid(&admin, order.id(), total, "bank 1").await.accepted();
        assert_eq!(paid["order"]["status"], "PAID");
        assert_clean(&app).await;
    }
}
