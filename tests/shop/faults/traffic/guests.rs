//! Guests who check out from two tabs. They buy the product that the warehouse keeps counting.

use std::collections::BTreeMap;
use std::time::Instant;

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use super::orders::note_status;
use super::products::COUNTED;
use crate::faults::damage::{CopyWrite, Span};
use crate::faults::record::{Line, Lines, Order};
use crate::support::*;

const CHECKOUT: &str = "mutation($key: String!, $email: String!) {
    checkout(input: { idempotencyKey: $key, email: $email }) {
        order { id } orderToken userErrors { code } } }";
const CANCEL: &str = "mutation($id: ID!) { orderCancel(id: $id) { order { status } } }";
const PAY: &str = "mutation($id: ID!) { orderPaySandbox(id: $id) { order { status } } }";

const STORED_ORDERS: &str = "SELECT email, orders.id::text, status, currency, units::bigint,
        (SELECT count(*) FROM payments WHERE order_id = orders.id) AS payment_count
    FROM orders JOIN customers ON customers.id = customer_id
    WHERE subject IS NULL AND email IS NOT NULL";

pub struct GuestVisit {
    email: String,
    client: Client,
    /// The orders that the guest was told of.
    orders: Vec<Order>,
    /// The write that takes the ordered lines out of the cart, which lives in Redis.
    cart_clearing: CopyWrite,
}

impl Traffic<'_> {
    pub(super) async fn visit_as_guest(&self, rng: &mut StdRng) {
        let client = self.guest_with_empty_cart().await;
        let line = Line { sku: COUNTED.sku, units: rng.random_range(1..=2) };
        self.add_line(&client, line).await;

        let email = format!("{}@example.com", unique("guest"));
        let sent_at = Instant::now();
        let tab = |key| self.caller.call(&client, CHECKOUT, json!({ "key": key, "email": email }));
        let payloads = join_all(["one", "other"].map(tab)).await;
        let mut orders = Vec::new();
        for payload in payloads.iter().filter(|payload| payload.user_error_codes().is_empty()) {
            orders.push(self.pay_cancel_or_abandon_as_guest(payload, line, rng).await);
        }

        let cart_clearing = if self.read_cart(&client).await.is_empty() {
            CopyWrite::Taken(Span::since(sent_at))
        } else {
            CopyWrite::LeftToWorker { since: sent_at }
        };
        self.guest_visits.borrow_mut().push(GuestVisit { email, client, orders, cart_clearing });
    }

    /// Pays, cancels or abandons the order at random, using the checkout's `orderToken`.
    async fn pay_cancel_or_abandon_as_guest(
        &self,
        checkout: &Value,
        line: Line,
        rng: &mut StdRng,
    ) -> Order {
        let mut order = Order::unpaid(checkout["order"].id(), line.into());
        if let Some(mutation) = *[None, Some(CANCEL), Some(PAY)].choose(rng).unwrap() {
            let holder = self.app.guest().with_bearer(checkout["orderToken"].text());
            let payload = self.caller.call(&holder, mutation, json!({ "id": order.id })).await;
            note_status(&mut order, &payload);
            order.payment_count = i64::from(mutation == PAY);
        }
        order
    }

    pub(super) async fn check_guests(&self, visits: &[GuestVisit]) {
        let mut stored = self.stored_orders_by_email().await;
        for visit in visits {
            let GuestVisit { email, client, orders, .. } = visit;
            let stored = stored.remove(email).unwrap_or_default();
            self.complaints.compare(&format!("{email}'s orders"), orders, &stored);
            if orders.len() > 1 {
                self.complaints.add(format!("{email} ordered one cart twice"));
            }
            if !orders.is_empty() && !self.may_keep_ordered_lines(visit) {
                eventually_eq(async || self.read_cart(client).await, Lines::new()).await;
            }
        }
        let units = units_paid_for(visits);
        println!("  checked {} guests, who bought {units} units", visits.len());
    }

    /// Says whether a fault explains that the guest's cart still has what they ordered.
    pub(super) fn may_keep_ordered_lines(&self, visit: &GuestVisit) -> bool {
        self.damage.borrow().explains_old_copy(visit.cart_clearing)
    }

    async fn stored_orders_by_email(&self) -> BTreeMap<String, Vec<Order>> {
        let mut orders = BTreeMap::<String, Vec<Order>>::new();
        for row in self.app.postgres().await.query(STORED_ORDERS, &[]).await.unwrap() {
            orders.entry(row.get("email")).or_default().push(Order {
                id: row.get("id"),
                lines: Line { sku: COUNTED.sku, units: row.get("units") }.into(),
                currency: row.get::<_, &str>("currency").parse().unwrap(),
                status: row.get("status"),
                payment_count: row.get("payment_count"),
            });
        }
        orders
    }
}

impl GuestVisit {
    pub fn has_order(&self, order_id: &str) -> bool {
        self.orders.iter().any(|order| order.id == order_id)
    }
}

pub fn units_paid_for(visits: &[GuestVisit]) -> i64 {
    let orders = visits.iter().flat_map(|visit| &visit.orders);
    orders.filter(|order| order.is_paid()).map(Order::units).sum()
}
