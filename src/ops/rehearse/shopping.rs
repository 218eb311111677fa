//! The first phase: ordinary shopping. Everyone looks at a product, and every fifth shopper fills a
//! cart as a guest, signs in and checks out.

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::{
    Rehearsal,
    api::{CallError, Caller},
    paying::pay_or_walk_away,
    products,
};

const SHOPPERS_PER_BUYER: usize = 5;

const PRODUCT: &str =
    "query($sku: String!) { product(sku: $sku) { name price { amount } available } }";
const CART: &str = "{ cart { lines { sku quantity total { amount } } subtotal { amount } } }";
const ADD: &str = "mutation($lines: [CartLineInput!]!, $key: String!) {
    cartLinesAdd(lines: $lines, idempotencyKey: $key) { cart { guestToken } userErrors { code } } }";
const MERGE: &str = "mutation { cartMergeStart { cartMerge { id status } userErrors { code } } }";
const ACCEPT: &str = "mutation($id: ID!) { cartMergeAccept(id: $id) { userErrors { code } } }";
const CHECKOUT: &str = r#"mutation {
    checkout(input: { idempotencyKey: "checkout" }) { order { id total { amount } } userErrors { code } } }"#;

pub(super) async fn play(rehearsal: &Rehearsal) {
    rehearsal.show_progress("Shopping", rehearsal.shoppers.len() as u64);
    let visits = stream::iter(rehearsal.shoppers.iter().enumerate());
    visits
        .for_each_concurrent(usize::from(rehearsal.plan.concurrency), async |(number, shopper)| {
            // A shopper whose request fails gives up. The report counts the error.
            shop_once(rehearsal, number, shopper).await.ok();
            rehearsal.progress.inc(1);
        })
        .await;
}

async fn shop_once(
    rehearsal: &Rehearsal,
    number: usize,
    shopper: &Caller,
) -> Result<(), CallError> {
    let api = &rehearsal.api;
    let any_sku = || products::random_ordinary_sku(&rehearsal.name);
    api.call("product", shopper, PRODUCT, json!({ "sku": any_sku() })).await?;
    if !number.is_multiple_of(SHOPPERS_PER_BUYER) {
        return Ok(());
    }
    let buyer = number / SHOPPERS_PER_BUYER;
    let two_lines = |idempotency_key: &str| {
        let lines = json!([{ "sku": any_sku() }, { "sku": any_sku(), "quantity": 2 }]);
        json!({ "lines": lines, "key": idempotency_key })
    };
    // Half of the buyers have a cart from another day, and so are asked before the two are merged.
    if buyer.is_multiple_of(2) {
        api.call("cartLinesAdd", shopper, ADD, two_lines("earlier")).await?;
    }
    let added = api.call("cartLinesAdd", &Caller::default(), ADD, two_lines("as a guest")).await?;
    let browser = Caller {
        guest_token: added["cart"]["guestToken"].as_str().map(String::from),
        ..shopper.clone()
    };
    let started = api.call("cartMergeStart", &browser, MERGE, json!({})).await?;
    if started["cartMerge"]["status"] == "OFFERED" {
        api.call("cartMergeAccept", &browser, ACCEPT, json!({ "id": started["cartMerge"]["id"] }))
            .await?;
    }
    api.call("cart", &browser, CART, json!({})).await?;
    let placed = api.call("checkout", &browser, CHECKOUT, json!({})).await?;
    pay_or_walk_away(rehearsal, buyer as u64, &placed["order"]).await.map(drop)
}
