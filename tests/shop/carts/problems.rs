//! What a cart shows when its products change under it.

use super::both_kinds;
use crate::support::*;

fn problems(cart: &Value) -> Value {
    cart["lines"].list().iter().map(|line| line["problems"].clone()).collect()
}

#[tokio::test]
async fn a_line_whose_product_is_gone_short_or_repriced_is_flagged_and_can_be_mended() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let skus = ["DELETED", "OFF", "SHORT", "DEARER", "FINE"];
    for sku in skus {
        admin.create_product(sku, "1", 5).await;
    }
    let shoppers: Vec<_> = both_kinds(&app).collect();
    for shopper in &shoppers {
        shopper.fill_cart(&skus.map(|sku| (sku, 4))).await;
    }

    admin.delete_product("DELETED").await.accepted();
    admin.adjust_stock_by("SHORT", -3).await.accepted();
    let edits = json!([
        { "sku": "OFF", "name": "Switched off", "price": "7", "active": false },
        { "sku": "DEARER", "name": "Dearer", "price": "2" },
    ]);
    admin.products_upsert(edits).await.accepted();

    let gone = ["PRODUCT_UNAVAILABLE"];
    let flagged = json!([gone, gone, ["INSUFFICIENT_STOCK"], ["PRICE_CHANGED"], []]);
    eventually_eq(async || problems(&shoppers[1].cart().await), flagged.clone()).await;
    let checkout = shoppers[1].checkout().await;
    let named = checkout["userErrors"].list().iter().map(|error| error["sku"].text());
    assert_eq!(named.collect::<Vec<_>>(), ["DELETED", "OFF", "SHORT"]);

    for shopper in &shoppers {
        let cart = shopper.cart().await;
        assert_eq!(problems(&cart), flagged);
        assert_eq!(cart["subtotal"]["amount"], "16.00");
        let off = &cart["lines"][1];
        let dearer = &cart["lines"][3];
        assert_eq!(off["name"].text(), "Product OFF");
        assert_eq!(dearer["name"].text(), "Dearer");
        assert_eq!(dearer["unitPrice"]["amount"], "2.00");
        assert_eq!(dearer["priceWhenAdded"]["amount"], "1.00");
        let products = shopper.call("{ cart { lines { product { sku } } } }", json!({})).await;
        assert_eq!(products["lines"][0]["product"], Value::Null);
        assert_eq!(products["lines"][4]["product"]["sku"], "FINE");

        let lower = r#"cartLinesUpdate(lines: [{ sku: "OFF", quantity: 1 },
            { sku: "SHORT", quantity: 3 }, { sku: "DEARER", quantity: 3 }])"#;
        let cart = shopper.change_cart(lower).await.accepted()["cart"].take();
        assert_eq!(problems(&cart), json!([gone, gone, ["INSUFFICIENT_STOCK"], [], []]));
        let raise = r#"cartLinesUpdate(lines: [{ sku: "OFF", quantity: 2 }])"#;
        assert_eq!(shopper.change_cart(raise).await.user_error_codes(), gone);

        let remove = r#"cartLinesRemove(skus: ["DELETED", "OFF", "SHORT"])"#;
        assert_eq!(problems(&shopper.change_cart(remove).await["cart"]), json!([[], []]));
    }
}
