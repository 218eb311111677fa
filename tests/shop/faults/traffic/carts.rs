//! Filling carts, and checking that customers read their own writes on either instance.

use std::time::Instant;

use rand::prelude::*;

use super::Traffic;
use super::products::FOR_CARTS;
use crate::faults::caller::ChangeStart;
use crate::faults::damage::CartRead;
use crate::faults::record::{Line, Lines, Visit, lines_of};
use crate::support::*;

const CREATE: &str = "mutation { cartCreate { cart { guestToken } } }";
const ADD: &str = "mutation($lines: [CartLineInput!]!, $key: String) {
    cartLinesAdd(lines: $lines, idempotencyKey: $key) { cart { guestToken } userErrors { code } } }";
const READ: &str = "{ cart { lines { sku quantity } } }";

fn add_variables(line: Line, attributes: &Value) -> Value {
    let line = json!({ "sku": line.sku, "quantity": line.units, "attributes": attributes });
    json!({ "lines": [line], "key": unique("key") })
}

impl Traffic<'_> {
    /// Makes a guest who has a token already, so that a repeated add reaches the same cart.
    pub(super) async fn guest_with_empty_cart(&self) -> Client {
        let guest = self.app.guest();
        self.caller.call(&guest, CREATE, json!({})).await;
        guest
    }

    /// Adds a line to the cart of a guest or a customer, whether or not the shop accepts it.
    pub(super) async fn add_line(&self, client: &Client, line: Line) {
        self.caller.call(client, ADD, add_variables(line, &Value::Null)).await;
    }

    /// Adds a few units of some product. Returns them, unless the shop refused.
    pub(super) async fn add_any_line(
        &self,
        client: &Client,
        attributes: &Value,
        rng: &mut StdRng,
    ) -> Option<Line> {
        let line = Line { sku: FOR_CARTS.choose(rng).unwrap().sku, units: rng.random_range(1..=3) };
        let payload =
            self.caller.call_maybe_twice(client, ADD, add_variables(line, attributes), rng).await;
        payload.user_error_codes().is_empty().then_some(line)
    }

    pub(super) async fn add_to_own_cart(&self, visit: &mut Visit, rng: &mut StdRng) {
        let start = self.caller.start_cart_change();
        if let Some(line) = self.add_any_line(&visit.client, &Value::Null, rng).await {
            self.note_cart_change(&visit.subject, start);
            visit.add_to_cart(line);
        }
    }

    /// Runs a mutation of this customer's cart, and records it unless the shop refuses.
    pub(super) async fn change_cart_of(
        &self,
        subject: &str,
        mutation: &str,
        variables: Value,
    ) -> Value {
        let start = self.caller.start_cart_change();
        let payload =
            self.caller.call(&self.app.customer_named(subject), mutation, variables).await;
        if payload.user_error_codes().is_empty() {
            self.note_cart_change(subject, start);
        }
        payload
    }

    /// Records a cart change that the shop has just acknowledged. Every change rewrites the whole
    /// cached cart, so only each customer's last change is kept.
    pub(super) fn note_cart_change(&self, subject: &str, start: ChangeStart) {
        let change = self.caller.finish_cart_change(start);
        self.last_cart_changes.borrow_mut().insert(subject.into(), change);
    }

    pub(super) async fn read_cart(&self, client: &Client) -> Lines {
        lines_of(&self.caller.call(client, READ, json!({})).await)
    }

    /// Complains if the cart is not shown as the customer left it, unless a fault explains that.
    pub(super) async fn check_shown_cart(&self, visit: &Visit) {
        let Visit { subject, client, cart, .. } = visit;
        let answer = self.caller.call_noting_instance(client, READ, json!({})).await;
        let shown = lines_of(&answer.field);
        if shown == *cart {
            return;
        }
        let read = CartRead { instance: answer.instance, answered_at: Instant::now() };
        let change = self.last_cart_changes.borrow().get(subject).cloned();
        let damage = self.damage.borrow();
        if !change.as_ref().is_some_and(|change| damage.explains_old_cart(change, read)) {
            self.complaints.add(format!(
                "{subject}'s cart of {cart:?} was shown as {shown:?}, by {read:?} after {change:?}"
            ));
        }
    }
}
