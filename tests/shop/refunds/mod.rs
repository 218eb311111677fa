//! Refunds and disputes. `tests/clients/stripe.test.js` has Stripe's events, signed by its SDK.

mod audit;
mod dashboard;
mod disputes;
mod erasure;
mod failed;
mod recording;
pub mod stripe;
mod webhooks;

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{orders::shop_with_mugs, support::*};

pub const WEBHOOK: (&str, &str) =
    ("RUSHCART_PAYMENT_WEBHOOK_SECRET", "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5");

const MONEY: &str =
    "id status paymentStatus version refundedTotal { amount } payments { id status }
    refunds { reference status excess amount { amount } lines { sku quantity restocked } }";

/// A shop, its admin, and an order of three of its ten mugs, paid by webhook with the reference `pay`.
pub async fn paid_order() -> (TestApp, Client, Value) {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let order = app.customer().place_order(&[("MUG", 3)]).await;
    post(&admin, &payment_event(order.id(), "pay", "28.50")).await;
    let order = money(&admin, order.id()).await;
    (app, admin, order)
}

async fn money(caller: &Client, id: &str) -> Value {
    caller.by_id("order", id, MONEY).await
}

/// The lines of a refund for mugs that go back into stock.
pub fn restocked_mugs(quantity: i64) -> Value {
    json!([{ "sku": "MUG", "quantity": quantity, "restock": true }])
}

/// The lines of a refund for mugs that do not go back into stock.
pub fn written_off_mugs(quantity: i64) -> Value {
    json!([{ "sku": "MUG", "quantity": quantity, "restock": false }])
}

/// Calls `refundRecord`.
pub async fn record(
    admin: &Client,
    payment: &Value,
    reference: &str,
    amount: &str,
    lines: Value,
) -> Value {
    let document = format!(
        "mutation($input: RefundInput!) {{ refundRecord(input: $input) {{ order {{ {MONEY} }} {USER_ERRORS} }} }}"
    );
    let input = json!({ "paymentId": payment.id(), "reference": reference, "amount": amount, "lines": lines });
    admin.call(&document, json!({ "input": input })).await
}

pub fn payment_event(order: &str, reference: &str, amount: &str) -> Value {
    let data = json!({ "orderId": order, "reference": reference, "amount": amount, "currencyCode": "USD" });
    json!({ "type": "payment.succeeded", "data": data })
}

pub fn refund_event(payment: &str, reference: &str, amount: &str) -> Value {
    let data = json!({ "paymentReference": payment, "reference": reference, "amount": amount, "currencyCode": "USD" });
    json!({ "type": "refund.succeeded", "data": data })
}

/// A dispute that opens, or that closes with the verdict `won` or `lost`.
pub fn dispute_event(payment: &str, reference: &str, amount: &str, verdict: Option<&str>) -> Value {
    let mut event = refund_event(payment, reference, amount);
    event["type"] = if verdict.is_some() { "dispute.closed" } else { "dispute.opened" }.into();
    event["data"]["status"] = verdict.into();
    event
}

/// Posts a signed event to the instance that `via` talks to, and returns the status and the answer.
pub async fn post(via: &Client, event: &Value) -> (u16, Value) {
    try_post(via, event).await.unwrap()
}

pub async fn try_post(via: &Client, event: &Value) -> reqwest::Result<(u16, Value)> {
    let id = unique("msg");
    let now = Utc::now().timestamp();
    let body = event.to_string();
    let key = BASE64_STANDARD.decode(WEBHOOK.1.trim_start_matches("whsec_")).unwrap();
    let mac =
        Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(format!("{id}.{now}.{body}"));
    let request = via
        .request(reqwest::Method::POST, "/webhooks/payment")
        .header("webhook-id", id)
        .header("webhook-timestamp", now)
        .header(
            "webhook-signature",
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())),
        );
    let response = request.body(body).send().await?;
    Ok((response.status().as_u16(), response.json().await?))
}
