//! Checking out, paying and cancelling.

use serde_json::{Value, json};

use super::{CART, USER_ERRORS};
use crate::support::{Client, Json, unique};

pub const ORDER: &str = "id number status paymentStatus createdAt expiresAt
    subtotal { amount } total { amount currencyCode }
    lines { sku name quantity unitPrice { amount } total { amount } }
    payments { id reference status amount { amount } }";

impl Client {
    /// Checks out with a fresh idempotency key.
    pub async fn checkout(&self) -> Value {
        let input = json!({ "idempotencyKey": unique("key") });
        self.checkout_with(input).await
    }

    pub async fn checkout_with(&self, input: Value) -> Value {
        let document = format!(
            "mutation($input: CheckoutInput!) {{ checkout(input: $input) {{
                order {{ {ORDER} }} cart {{ {CART} }} {USER_ERRORS} }} }}"
        );
        self.call(&document, json!({ "input": input })).await
    }

    pub async fn place_order(&self, lines: &[(&str, i64)]) -> Value {
        self.fill_cart(lines).await;
        self.checkout().await.accepted()["order"].take()
    }

    /// Places an order, pays it in the sandbox, and returns it.
    pub async fn buy(&self, lines: &[(&str, i64)]) -> Value {
        let order = self.place_order(lines).await;
        self.order_pay_sandbox(order.id()).await.accepted()["order"].take()
    }

    pub async fn order(&self, id: &str) -> Value {
        self.by_id("order", id, ORDER).await
    }

    pub async fn order_pay_sandbox(&self, id: &str) -> Value {
        let selection = format!("order {{ {ORDER} }}");
        self.act_on("orderPaySandbox", id, &selection).await
    }

    pub async fn order_cancel(&self, id: &str) -> Value {
        let selection = format!("order {{ {ORDER} }}");
        self.act_on("orderCancel", id, &selection).await
    }
}
