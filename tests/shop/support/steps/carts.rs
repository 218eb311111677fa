//! Reading and changing a cart. A line is given as its SKU and its quantity.

use serde_json::{Value, json};

use super::USER_ERRORS;
use crate::support::{Client, Json};

pub const CART: &str = "id version guestToken totalQuantity subtotal { amount currencyCode }
    expiresAt mergeOffer { id status }
    lines { sku name quantity selected problems
            unitPrice { amount } priceWhenAdded { amount } total { amount } }";

pub const MERGE: &str = "id status undoableUntil
    lines { sku name guestQuantity accountQuantity resultQuantity }";

impl Client {
    pub async fn cart(&self) -> Value {
        let document = format!("{{ cart {{ {CART} }} }}");
        self.call(&document, json!({})).await
    }

    pub async fn cart_lines_add(&self, lines: &[(&str, i64)]) -> Value {
        let document = format!(
            "mutation($lines: [CartLineInput!]!) {{
                cartLinesAdd(lines: $lines) {{ cart {{ {CART} }} {USER_ERRORS} }} }}"
        );
        let lines: Value = (lines.iter())
            .map(|(sku, quantity)| json!({ "sku": sku, "quantity": quantity }))
            .collect();
        self.call(&document, json!({ "lines": lines })).await
    }

    pub async fn fill_cart(&self, lines: &[(&str, i64)]) -> Value {
        self.cart_lines_add(lines).await.accepted()["cart"].take()
    }

    /// Puts this many of each SKU into the cart, with one call.
    pub async fn fill_cart_with_each(&self, skus: &[String], quantity: i64) -> Value {
        let lines: Vec<_> = skus.iter().map(|sku| (sku.as_str(), quantity)).collect();
        self.fill_cart(&lines).await
    }

    /// Runs a mutation that is given with its arguments, such as `cartClear(expectedVersion: 2)`.
    pub async fn change_cart(&self, mutation: &str) -> Value {
        let document = format!("mutation {{ {mutation} {{ cart {{ {CART} }} {USER_ERRORS} }} }}");
        self.call(&document, json!({})).await
    }
}
