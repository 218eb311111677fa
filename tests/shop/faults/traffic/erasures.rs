//! Customers who buy, leave something in their cart, and ask to be erased.

use super::Traffic;
use super::orders::MARK_PAID;
use super::products::BOUGHT_BEFORE_ERASURE;
use crate::faults::caller::PAUSE;
use crate::faults::record::{Line, Lines};
use crate::support::*;

const ONE_UNIT: Line = Line { sku: BOUGHT_BEFORE_ERASURE.sku, units: 1 };

const CHECKOUT: &str = r#"mutation {
    checkout(input: {
        idempotencyKey: "key",
        shippingAddress: { name: "A", lines: ["B"], city: "C", countryCode: "GB" }
    }) { order { id customer { id } } } }"#;
const ERASE: &str = "mutation($id: ID!) { customerErase(id: $id) { userErrors { code } } }";
const READ_ORDER: &str =
    "query($id: ID!) { order(id: $id) { status shippingAddress { name } customer { subject } } }";

/// Each erasure leaves one such row, which takes over the customer's orders.
const PLACEHOLDERS: &str = "SELECT count(*) FROM customers WHERE email IS NULL AND subject IS NULL";

pub struct ErasedCustomer {
    client: Client,
    order_id: String,
}

impl Traffic<'_> {
    pub(super) async fn run_erasures(&self) {
        while !self.is_stopping.get() {
            let client = self.app.customer();
            self.add_line(&client, ONE_UNIT).await;
            let order = self.caller.call(&client, CHECKOUT, json!({})).await["order"].take();
            let payment = json!({ "id": order.id(), "amount": "1", "reference": order.id() });
            self.caller.call(&self.admin, MARK_PAID, payment).await;
            self.add_line(&client, ONE_UNIT).await;

            self.erase(order["customer"].id()).await;
            let erased = ErasedCustomer { client, order_id: order.id().into() };
            self.erased_customers.borrow_mut().push(erased);
            self.pause_background_client(4 * PAUSE).await;
        }
    }

    /// Erasing is refused until the event `order.paid` has been sent. A NOT_FOUND ends the wait too,
    /// since it means that an earlier try succeeded and its answer was lost.
    async fn erase(&self, customer_id: &str) {
        let erase = || self.caller.call(&self.admin, ERASE, json!({ "id": customer_id }));
        while erase().await.user_error_codes().contains(&"INVALID_STATE") {
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub(super) async fn check_erasures(&self) {
        let erased = self.erased_customers.take();
        let expected =
            json!({ "status": "PAID", "shippingAddress": null, "customer": { "subject": null } });
        for ErasedCustomer { client, order_id } in &erased {
            let kept = self.caller.call(&self.admin, READ_ORDER, json!({ "id": order_id })).await;
            self.complaints.compare("an erased customer's order", &expected, &kept);
            eventually_eq(async || self.read_cart(client).await, Lines::new()).await;
        }
        self.complaints.compare(
            "erasures",
            erased.len() as i64,
            self.app.count(PLACEHOLDERS).await,
        );
        println!("  checked {} erasures", erased.len());
    }
}
