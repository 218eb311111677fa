//! Customers who buy, leave something in their cart, and ask to be erased.

use std::cell::RefCell;

use super::Traffic;
use super::check::Complaints;
use crate::faults::caller::PAUSE;
use crate::support::*;

const SKU: &str = "FAREWELL";

const ADD: &str = r#"mutation($key: String) {
    cartLinesAdd(lines: [{ sku: "FAREWELL" }], idempotencyKey: $key) { userErrors { code } } }"#;
const CHECKOUT: &str = r#"mutation {
    checkout(input: { idempotencyKey: "key", shippingAddress: { name: "A", lines: ["B"], city: "C", countryCode: "GB" } }) {
        order { id customer { id } } } }"#;
const PAY: &str = r#"mutation($id: ID!, $reference: String!) {
    orderMarkPaid(id: $id, amount: "1", reference: $reference) { userErrors { code } } }"#;
const ERASE: &str = "mutation($id: ID!) { customerErase(id: $id) { userErrors { code } } }";
const ORDER: &str =
    "query($id: ID!) { order(id: $id) { status shippingAddress { name } customer { subject } } }";

/// Each customer and their order.
pub struct Leavers(RefCell<Vec<(Client, Value)>>);

impl Leavers {
    pub async fn stock_up(app: &TestApp) -> Self {
        app.admin().await.create_product(SKU, "1", 100_000).await;
        Self(RefCell::default())
    }
}

impl Traffic<'_> {
    pub async fn keep_erasing(&self) {
        while !self.closing.get() {
            let customer = self.app.customer();
            self.caller.insist(&customer, ADD, json!({ "key": "first" })).await;
            let order = self.caller.insist(&customer, CHECKOUT, json!({})).await["order"].take();
            self.caller
                .insist(&self.admin, PAY, json!({ "id": order.id(), "reference": order.id() }))
                .await;
            self.caller.insist(&customer, ADD, json!({ "key": "second" })).await;
            // It is refused until `order.paid` has left. NOT_FOUND means that a lost answer was a yes.
            let erase =
                async || self.caller.insist(&self.admin, ERASE, order["customer"].clone()).await;
            while erase().await.user_error_codes() == ["INVALID_STATE"] {
                tokio::time::sleep(PAUSE).await;
            }
            self.leavers.0.borrow_mut().push((customer, order));
            self.give_way(4 * PAUSE).await;
        }
    }

    pub async fn check_erasures(&self, complaints: &mut Complaints) {
        let leavers = self.leavers.0.take();
        for (customer, order) in &leavers {
            let expected = json!({ "status": "PAID", "shippingAddress": null, "customer": { "subject": null } });
            let kept = self.caller.insist(&self.admin, ORDER, json!({ "id": order.id() })).await;
            complaints.compare("an erased customer's order", expected, kept);
            let cart = async || {
                self.caller.insist(customer, "{ cart { totalQuantity } }", json!({})).await
            };
            eventually_eq(cart, json!({ "totalQuantity": 0 })).await;
        }
        let placeholders = "SELECT count(*) FROM customers WHERE email IS NULL AND subject IS NULL";
        complaints.compare("erasures", leavers.len() as i64, self.app.count(placeholders).await);
        println!("  checked {} erasures", leavers.len());
    }
}
