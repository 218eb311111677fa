//! Stripe's events, for tests that need the dashboard or the database beside them.

use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::support::*;

pub const STRIPE: (&str, &str) = ("RUSHCART_STRIPE_WEBHOOK_SECRET", "whsec_a-secret-for-tests");

/// A PaymentIntent that has succeeded. `order` is what its metadata gives as the order's id.
pub fn intent(reference: &str, cents: i64, order: Option<&str>) -> Value {
    let object = json!({
        "id": reference, "amount_received": cents, "currency": "usd", "metadata": { "order_id": order }
    });
    json!({ "type": "payment_intent.succeeded", "data": { "object": object } })
}

/// A refund as it stood at the Unix time `second`.
pub fn refund(payment: &str, reference: &str, cents: i64, status: &str, second: i64) -> Value {
    let object = json!({
        "id": reference, "payment_intent": payment, "amount": cents, "currency": "usd", "status": status
    });
    json!({ "type": "refund.updated", "created": second, "data": { "object": object } })
}

/// The payment's dispute as it stood at the Unix time `second`.
pub fn dispute(payment: &str, cents: i64, status: &str, second: i64) -> Value {
    let mut event = refund(payment, &format!("dp_{payment}"), cents, status, second);
    let is_open = status == "needs_response";
    event["type"] = if is_open { "charge.dispute.created" } else { "charge.dispute.closed" }.into();
    event
}

/// Posts a signed event, which must be answered with 200, and returns the answer.
pub async fn send(via: &Client, event: &Value) -> Value {
    let body = event.to_string();
    let now = Utc::now().timestamp();
    let mac = Hmac::<Sha256>::new_from_slice(STRIPE.1.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(format!("{now}.{body}")).finalize().into_bytes());
    let request = via.request(reqwest::Method::POST, "/webhooks/stripe");
    let request = request.header("stripe-signature", format!("t={now},v1={signature}"));
    let response = request.body(body).send().await.unwrap();
    let status = response.status();
    let answer: Value = response.json().await.unwrap();
    assert_eq!(status, 200, "{answer}");
    answer
}
