//! Guests who check out from two tabs. They buy what the `warehouse` keeps counting.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rand::prelude::*;

use super::Traffic;
use super::check::Complaints;
use super::warehouse::COUNTED;
use crate::faults::record::{Lines, Order};
use crate::support::*;

const ADD: &str = r#"mutation($units: Int!) {
    cartLinesAdd(lines: [{ sku: "COUNTED", quantity: $units }], idempotencyKey: "key") {
        cart { guestToken } userErrors { code } } }"#;
const CHECKOUT: &str = "mutation($key: String!, $email: String!) {
    checkout(input: { idempotencyKey: $key, email: $email }) { order { id } orderToken userErrors { code } } }";

const STORED: &str = "SELECT email, orders.id::text, status, units::bigint,
        (SELECT count(*) FROM payments WHERE order_id = orders.id)
    FROM orders JOIN customers ON customers.id = customer_id
    WHERE subject IS NULL AND email IS NOT NULL";

#[derive(Default)]
pub struct Guests {
    /// Each guest and the orders that they were told of, by email.
    visits: RefCell<BTreeMap<String, (Client, Vec<Order>)>>,
}

impl Traffic<'_> {
    pub async fn visit_as_guest(&self, rng: &mut StdRng) {
        let (guest, units) = (self.app.guest(), rng.random_range(1..=2));
        let create = "mutation { cartCreate { cart { guestToken } } }";
        self.caller.insist(&guest, create, json!({})).await;
        self.caller.insist(&guest, ADD, json!({ "units": units })).await;

        let email = format!("{}@example.com", unique("guest"));
        let tab = |key| self.caller.insist(&guest, CHECKOUT, json!({ "key": key, "email": email }));
        let answers = <[_; 2]>::from(tokio::join!(tab("one"), tab("other")));
        let mut orders = Vec::new();
        for placed in answers.iter().filter(|answer| answer.user_error_codes().is_empty()) {
            let mut order =
                Order::unpaid(placed["order"].id(), Lines::from([(COUNTED.into(), units)]));
            let ending = [None, Some("orderCancel"), Some("orderPaySandbox")].choose(rng).unwrap();
            if let Some(mutation) = ending {
                let holder = self.app.guest().with_bearer(placed["orderToken"].text());
                let end = format!(
                    "mutation($id: ID!) {{ {mutation}(id: $id) {{ order {{ status }} }} }}"
                );
                let answer = self.caller.insist(&holder, &end, json!({ "id": order.id })).await;
                order.status = answer["order"]["status"].as_str().unwrap_or("EXPIRED").into();
                order.payments = (*mutation == "orderPaySandbox").into();
            }
            orders.push(order);
        }
        self.guests.visits.borrow_mut().insert(email, (guest, orders));
    }

    /// Returns the units that they paid for.
    pub async fn check_guests(&self, complaints: &mut Complaints) -> i64 {
        let mut stored = BTreeMap::<String, Vec<_>>::new();
        for row in self.app.postgres().await.query(STORED, &[]).await.unwrap() {
            let lines = Lines::from([(COUNTED.into(), row.get(3))]);
            let order = Order { id: row.get(1), status: row.get(2), payments: row.get(4), lines };
            stored.entry(row.get(0)).or_default().push(order);
        }
        let (guests, mut bought) = (self.guests.visits.take(), 0);
        for (email, (guest, told)) in &guests {
            complaints.compare(
                &format!("{email}'s orders"),
                told,
                &stored.remove(email).unwrap_or_default(),
            );
            complaints.compare(
                &format!("whether {email} ordered one cart twice"),
                false,
                told.len() > 1,
            );
            let paid = told.iter().filter(|order| order.status == "PAID");
            bought += paid.map(|order| order.lines[COUNTED]).sum::<i64>();
            // A Redis that has gone back in time may have a cart that is brought up to date later.
            if !told.is_empty() && !self.guest_carts_at_risk.get() {
                let units = async || {
                    self.caller.insist(guest, "{ cart { totalQuantity } }", json!({})).await
                };
                eventually_eq(units, json!({ "totalQuantity": 0 })).await;
            }
        }
        println!("  checked {} guests, who bought {bought} units", guests.len());
        bought
    }
}
