//! Shoppers check out, and then pay, cancel or abandon the order.

use rand::prelude::*;

use super::Traffic;
use crate::faults::record::{Currency, Order, Visit};
use crate::support::*;

pub const CHECKOUT: &str = "mutation($key: String!) {
    checkout(input: { idempotencyKey: $key }) { order { id } userErrors { code } } }";
pub const MARK_PAID: &str = "mutation($id: ID!, $amount: Decimal!, $reference: String!) {
    orderMarkPaid(id: $id, amount: $amount, reference: $reference) {
        order { status } userErrors { code } } }";
const SET_CURRENCY: &str = "mutation($currency: String!) {
    cartCurrencySet(currencyCode: $currency) { userErrors { code } } }";
const CANCEL: &str =
    "mutation($id: ID!) { orderCancel(id: $id) { order { status } userErrors { code } } }";

#[derive(Clone, Copy)]
enum Ending {
    Abandon,
    Cancel,
    PayByWebhook,
    MarkPaid,
}

/// Each order gets one of these at random, so two in five are marked paid by an admin.
const ENDINGS: [Ending; 5] =
    [Ending::Abandon, Ending::Cancel, Ending::PayByWebhook, Ending::MarkPaid, Ending::MarkPaid];

impl Traffic<'_> {
    pub(super) async fn check_out(&self, visit: &mut Visit, rng: &mut StdRng) {
        let currency = self.choose_currency(visit, rng).await;
        let start = self.caller.start_cart_change();
        let variables = json!({ "key": unique("key") });
        let payload = self.caller.call_maybe_twice(&visit.client, CHECKOUT, variables, rng).await;
        if payload.user_error_codes().is_empty() {
            self.note_cart_change(&visit.subject, start);
            let order = Order::unpaid(payload["order"].id(), std::mem::take(&mut visit.cart));
            self.pay_cancel_or_abandon(visit, Order { currency, ..order }, rng).await;
        }
    }

    /// Switches the customer's cart to a random currency, and returns that.
    async fn choose_currency(&self, visit: &Visit, rng: &mut StdRng) -> Currency {
        let currency = Currency::random(rng);
        if currency != Currency::default() {
            let start = self.caller.start_cart_change();
            let variables = json!({ "currency": currency.to_string() });
            self.caller
                .call_maybe_twice(&visit.client, SET_CURRENCY, variables, rng)
                .await
                .accepted();
            self.note_cart_change(&visit.subject, start);
        }
        currency
    }

    /// Applies a random one of [`ENDINGS`] to the order, and adds the order to the visit. The order
    /// may expire first.
    pub(super) async fn pay_cancel_or_abandon(
        &self,
        visit: &mut Visit,
        mut order: Order,
        rng: &mut StdRng,
    ) {
        match ENDINGS.choose(rng).unwrap() {
            Ending::Abandon => {}
            Ending::Cancel => {
                let variables = json!({ "id": order.id });
                let payload =
                    self.caller.call_maybe_twice(&visit.client, CANCEL, variables, rng).await;
                note_status(&mut order, &payload);
            }
            Ending::PayByWebhook => self.pay_and_refund_by_webhook(&mut order, rng).await,
            Ending::MarkPaid => {
                let amount = order.units().to_string();
                let variables = json!({ "id": order.id, "amount": amount, "reference": order.id });
                let payload =
                    self.caller.call_maybe_twice(&self.admin, MARK_PAID, variables, rng).await;
                order.payment_count = 1;
                note_status(&mut order, &payload);
                if order.is_paid() && rng.random_bool(0.5) {
                    self.refund_some_units(&order, rng).await;
                }
            }
        }
        visit.orders.push(order);
    }
}

/// Takes the order's status from a payload, if that has one.
pub fn note_status(order: &mut Order, payload: &Value) {
    if let Some(status) = payload["order"]["status"].as_str() {
        order.status = status.into();
    }
}
