//! Adding, changing and removing lines.

use super::both_kinds;
use crate::support::*;

async fn mug_and_tea() -> TestApp {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    admin.create_product("TEA", "4.25", 3).await;
    app
}

/// Returns the code, the path and the SKU of each user error.
fn faults(payload: &Value) -> Vec<String> {
    let fault = |error: &Value| {
        let path: Vec<_> = error["field"].list().iter().map(Json::text).collect();
        format!("{} {} {}", error["code"].text(), path.join("."), error["sku"].text())
    };
    payload["userErrors"].list().iter().map(fault).collect()
}

#[tokio::test]
async fn lines_keep_their_place_and_only_selected_ones_count() {
    let app = mug_and_tea().await;
    for shopper in both_kinds(&app) {
        let change = async |mutation| shopper.change_cart(mutation).await.accepted()["cart"].take();
        let unwritten = shopper.cart().await;
        assert_eq!(unwritten["version"].int(), 0);
        assert_eq!(unwritten.quantities(), vec![]);

        shopper.fill_cart(&[("TEA", 1), ("MUG", 1), ("MUG", 1)]).await;
        let cart = shopper.fill_cart(&[("TEA", 2)]).await;
        assert_eq!(cart.quantities(), [("TEA", 3), ("MUG", 2)]);
        assert_eq!(cart.id(), unwritten.id());
        assert_eq!(cart["version"].int(), 2);
        assert_eq!(cart["subtotal"], json!({ "amount": "31.75", "currencyCode": "USD" }));
        assert_eq!(shopper.cart().await, cart);

        let cart = change(r#"cartLinesUpdate(lines: [{ sku: "TEA", selected: false }])"#).await;
        assert_eq!(cart["lines"][0]["selected"], false);
        assert_eq!(cart["subtotal"]["amount"].text(), "19.00");
        assert_eq!(cart["totalQuantity"].int(), 5);

        for nothing in [
            "cartLinesAdd(lines: [])",
            r#"cartLinesUpdate(lines: [{ sku: "MUG", quantity: 2 }])"#,
            r#"cartLinesRemove(skus: ["POT", "\u0000"])"#,
            "cartCreate",
        ] {
            assert_eq!(change(nothing).await, cart, "{nothing}");
        }

        let cart = change(r#"cartLinesUpdate(lines: [{ sku: "MUG", quantity: 0 }])"#).await;
        assert_eq!(cart.quantities(), [("TEA", 3)]);
        assert_eq!(shopper.fill_cart(&[("MUG", 1)]).await.quantities(), [("TEA", 3), ("MUG", 1)]);
        assert_eq!(change(r#"cartLinesRemove(skus: ["TEA"])"#).await.quantities(), [("MUG", 1)]);
        let emptied = change("cartClear").await;
        assert_eq!(emptied["version"].int(), 7);
        assert_eq!(emptied.quantities(), vec![]);
        assert_eq!(shopper.cart().await, emptied);
    }
    assert_eq!(app.admin().await.stock_level("MUG").await["reserved"], 0);
}

#[tokio::test]
async fn a_call_with_a_bad_line_or_an_old_version_changes_nothing() {
    let app = mug_and_tea().await;
    for shopper in both_kinds(&app) {
        let cart = shopper.fill_cart(&[("TEA", 2)]).await;

        let lines = [("MUG", 1), ("POT", 1), ("TEA", 2), ("MUG", 0), ("mug", 1)];
        let add = shopper.cart_lines_add(&lines).await;
        let expected = [
            "PRODUCT_UNAVAILABLE lines.1.sku POT",
            "INSUFFICIENT_STOCK lines.2.quantity TEA",
            "INVALID_INPUT lines.3.quantity MUG",
            "PRODUCT_UNAVAILABLE lines.4.sku mug",
        ];
        assert_eq!(faults(&add), expected);
        assert_eq!(add["userErrors"][1]["availableQuantity"], 3);
        assert_eq!(add["cart"], cart);

        let update = r#"cartLinesUpdate(lines: [{ sku: "TEA", quantity: 1 }, { sku: "MUG" },
            { sku: "TEA", quantity: -1 }, { sku: "TEA", quantity: 4 }])"#;
        let expected = [
            "NOT_FOUND lines.1.sku MUG",
            "INVALID_INPUT lines.2.quantity TEA",
            "INSUFFICIENT_STOCK lines.3.quantity TEA",
        ];
        assert_eq!(faults(&shopper.change_cart(update).await), expected);

        for (version, call) in (1..).zip([
            r#"cartLinesAdd(lines: [{ sku: "MUG" }]"#,
            r#"cartLinesUpdate(lines: [{ sku: "TEA", quantity: 1 }]"#,
            r#"cartLinesRemove(skus: ["TEA"]"#,
            "cartClear(",
        ]) {
            let at = async |version| {
                shopper.change_cart(&format!("{call} expectedVersion: {version})")).await
            };
            let behind = at(version - 1).await;
            assert_eq!(behind.user_error_codes(), ["VERSION_CONFLICT"]);
            assert_eq!(behind["cart"]["version"], version);
            assert_eq!(at(version).await.accepted()["cart"]["version"], version + 1);
        }
    }
}

#[tokio::test]
async fn an_add_with_an_idempotency_key_takes_effect_once() {
    let app = mug_and_tea().await;
    // Everyone uses the same key, which is each caller's own.
    for shopper in both_kinds(&app).chain(both_kinds(&app)) {
        shopper.change_cart("cartCreate").await.accepted();
        let add = async |quantity: i64| {
            let lines = format!(r#"[{{ sku: "MUG", quantity: {quantity} }}]"#);
            let add = format!(r#"cartLinesAdd(lines: {lines}, idempotencyKey: "click")"#);
            shopper.change_cart(&add).await
        };

        assert_eq!(add(11).await.user_error_codes(), ["INSUFFICIENT_STOCK"]);
        for answer in in_parallel((0..10).map(|_| add(2))).await {
            assert_eq!(answer.accepted()["cart"].quantities(), [("MUG", 2)]);
        }
        assert_eq!(add(3).await.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);

        shopper.change_cart("cartClear").await.accepted();
        assert_eq!(add(2).await.accepted()["cart"].quantities(), []);
    }
}

#[tokio::test]
async fn a_cart_holds_250_lines_of_999_units() {
    let app = TestApp::start().await;
    let skus = numbered_skus(251);
    app.admin().await.create_products(&skus).await;
    for shopper in both_kinds(&app) {
        let all: Vec<_> = skus.iter().map(|sku| (sku.as_str(), 1)).collect();
        assert_eq!(shopper.cart_lines_add(&all).await.user_error_codes(), ["LIMIT_EXCEEDED"]);

        let full = shopper.fill_cart_with_each(&skus[..250], 999).await;
        assert_eq!(full["subtotal"]["amount"], "249750.00");

        let more = [("P-0250", 1), ("P-0000", 1), ("P-0001", i32::MAX.into())];
        let more = shopper.cart_lines_add(&more).await;
        assert_eq!(more.user_error_codes(), ["LIMIT_EXCEEDED"; 3]);
        assert_eq!(more["cart"], full);
    }
}
