//! Customers who try to get past a limit from several tabs, and pay their orders late.

use futures_util::future::join_all;

use super::Traffic;
use super::orders::{CHECKOUT, MARK_PAID};
use crate::faults::caller::PAUSE;
use crate::support::*;

const LIMIT: i64 = 2;
/// A racer mostly waits for an order to expire, so several are at work at once.
const RACERS: usize = 2;
const SIZES: [&str; 3] = ["LIMITED-S", "LIMITED-M", "LIMITED-L"];

const ADD: &str = "mutation($sku: String!, $key: String!) {
    cartLinesAdd(lines: [{ sku: $sku }], idempotencyKey: $key) { userErrors { code } } }";
const REMOVE: &str =
    "mutation($sku: String!) { cartLinesRemove(skus: [$sku]) { userErrors { code } } }";
const READ_ORDER: &str = "query($id: ID!) { order(id: $id) { status total { amount } } }";

/// The units of each customer's unpaid and paid orders of these products.
const UNITS_BY_CUSTOMER: &str = "SELECT sum(quantity) AS units
    FROM orders JOIN order_lines ON order_id = id
    WHERE sku LIKE 'LIMITED-%' AND status IN ('PENDING_PAYMENT', 'PAID') GROUP BY customer_id";

pub async fn create_products(admin: &Client) {
    let size = |sku| {
        json!({ "sku": sku, "name": sku, "price": "1", "initialStock": 100_000,
            "group": "limited", "maxPerCustomer": LIMIT })
    };
    admin.products_upsert(json!(SIZES.map(size))).await.accepted();
}

impl Traffic<'_> {
    pub(super) async fn run_limit_racers(&self) {
        join_all((0..RACERS).map(|_| self.race_limit_as_new_customers())).await;
    }

    async fn race_limit_as_new_customers(&self) {
        while !self.is_stopping.get() {
            let subject = unique("racer");
            let first_orders = self.order_each_size_at_once(&subject).await;
            for id in &first_orders {
                self.wait_for_expiry(id).await;
            }
            // The late payments and the new checkouts all want the room that the expiries made.
            let (_, orders) = tokio::join!(
                join_all(first_orders.iter().map(|id| self.pay_in_full(id))),
                self.order_each_size_at_once(&subject),
            );
            join_all(orders.iter().map(|id| self.pay_in_full(id))).await;
            self.pause_background_client(4 * PAUSE).await;
        }
    }

    /// Each tab adds its own size and checks out. Returns the ids of the orders that were placed.
    async fn order_each_size_at_once(&self, subject: &str) -> Vec<String> {
        let tabs = SIZES.map(|sku| self.add_and_check_out(subject, sku));
        join_all(tabs).await.into_iter().flatten().collect()
    }

    async fn add_and_check_out(&self, subject: &str, sku: &str) -> Option<String> {
        self.change_cart_of(subject, ADD, json!({ "sku": sku, "key": unique("key") })).await;
        let payload = self.change_cart_of(subject, CHECKOUT, json!({ "key": unique("key") })).await;
        // A refused size would stay in the cart, and keep the others from filling the limit.
        if payload.user_error_codes().contains(&"LIMIT_EXCEEDED") {
            self.change_cart_of(subject, REMOVE, json!({ "sku": sku })).await;
        }
        payload["order"]["id"].as_str().map(String::from)
    }

    async fn wait_for_expiry(&self, id: &str) {
        let read = || self.caller.call(&self.admin, READ_ORDER, json!({ "id": id }));
        while !self.is_stopping.get() && read().await["status"] == "PENDING_PAYMENT" {
            self.pause(10 * PAUSE).await;
        }
    }

    async fn pay_in_full(&self, id: &str) {
        let order = self.caller.call(&self.admin, READ_ORDER, json!({ "id": id })).await;
        let payment = json!({ "id": id, "amount": order["total"]["amount"], "reference": id });
        self.caller.call(&self.admin, MARK_PAID, payment).await;
    }

    pub(super) async fn check_limits(&self) {
        let count = |condition: &str| {
            format!("SELECT count(*) FROM ({UNITS_BY_CUSTOMER}) AS customers WHERE {condition}")
        };
        self.expect_none("customers past their limit", &count(&format!("units > {LIMIT}"))).await;
        let at_limit = self.app.count(&count(&format!("units = {LIMIT}"))).await;
        println!("  checked the limits, which {at_limit} customers reached");
    }
}
