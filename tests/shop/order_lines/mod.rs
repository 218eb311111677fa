//! Orders with several lines of one product, and with lines that hold no stock.

mod placing;
mod refunding;

use crate::{orders::shop_with_mugs, support::*};

const LINES: &str = "id discountCode discount { amount } total { amount } payments { id }
    lines { id sku quantity imageUrl options { key value } attributes { key value } discount { amount } }
    refunds { lines { lineId sku quantity restocked } }";

/// A shop with mugs, ten hoodies at 40.00, and gift wrap, which has no stock.
pub async fn shop_with_hoodies(settings: &[(&str, &str)]) -> (TestApp, Client) {
    let (app, admin) = shop_with_mugs(settings).await;
    let products = json!([
        { "sku": "HOOD", "name": "Hoodie", "price": "40", "initialStock": 10,
          "imageUrl": "/hood.png", "options": [{ "key": "Size", "value": "M" }] },
        { "sku": "WRAP", "name": "Gift wrap", "price": "3", "tracksStock": false },
    ]);
    admin.products_upsert(products).await.accepted();
    (app, admin)
}

/// Orders hoodies, given as each print with its quantity. An empty print is a plain hoodie.
pub async fn order_prints(buyer: &Client, prints: &[(&str, i64)]) -> Value {
    let line = |&(print, quantity): &(&str, i64)| {
        let attributes = (!print.is_empty()).then(|| json!([{ "key": "Print", "value": print }]));
        json!({ "sku": "HOOD", "quantity": quantity, "attributes": attributes })
    };
    let add = format!(
        "mutation($lines: [CartLineInput!]!) {{ cartLinesAdd(lines: $lines) {{ {USER_ERRORS} }} }}"
    );
    buyer
        .call(&add, json!({ "lines": Value::from_iter(prints.iter().map(line)) }))
        .await
        .accepted();
    let order = buyer.checkout().await.accepted()["order"].take();
    with_lines(buyer, order.id()).await
}

/// Like [`order_prints`], and pays the order.
pub async fn buy_prints(buyer: &Client, prints: &[(&str, i64)]) -> Value {
    let order = order_prints(buyer, prints).await;
    buyer.order_pay_sandbox(order.id()).await.accepted();
    with_lines(buyer, order.id()).await
}

pub async fn with_lines(caller: &Client, order: &str) -> Value {
    caller.by_id("order", order, LINES).await
}

/// Gives the customer's cart the code `TEN`, which takes 10.00 off.
pub async fn use_code(admin: &Client, customer: &Client) {
    let create = format!(
        r#"mutation {{ discountCodesUpsert(codes: [
            {{ code: "TEN", amounts: [{{ amount: "10", currencyCode: "USD" }}] }}]) {{ {USER_ERRORS} }} }}"#
    );
    admin.call(&create, json!({})).await.accepted();
    customer.change_cart(r#"cartDiscountCodeSet(code: "TEN")"#).await.accepted();
}
