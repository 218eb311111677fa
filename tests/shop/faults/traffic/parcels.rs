//! Packers who record an order's parcels at the same instant as support refunds its units.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use super::orders::{CHECKOUT, MARK_PAID};
use super::products::SHIPPED;
use super::refunds::UnitRefund;
use crate::faults::caller::PAUSE;
use crate::faults::record::{Currency, Line};
use crate::support::*;

const UNITS: i64 = 4;

const RECORD: &str = "mutation($input: FulfillmentInput!) {
    fulfillmentRecord(input: $input) { userErrors { code } } }";
const READ_ORDER: &str = "query($id: ID!) { order(id: $id) {
    fulfillmentStatus payments { id } lines { quantityDue } timeline { event }
    fulfillments { reference lines { quantity } } } }";

/// An order whose parcels and refunds have all been answered.
pub struct PackedOrder {
    id: String,
    /// The references of the parcels that the shop acknowledged.
    parcels: BTreeSet<String>,
    was_a_parcel_refused: bool,
}

impl Traffic<'_> {
    pub(super) async fn run_packers(&self) {
        let mut rng = StdRng::seed_from_u64(self.seed);
        while !self.is_stopping.get() {
            let subject = unique("packed");
            let customer = self.app.customer_named(&subject);
            self.add_line(&customer, Line { sku: SHIPPED.sku, units: UNITS }).await;
            let placed = self.change_cart_of(&subject, CHECKOUT, json!({ "key": "key" })).await;
            let id = placed["order"].id();
            let payment = json!({ "id": id, "amount": UNITS.to_string(), "reference": id });
            self.caller.call(&self.admin, MARK_PAID, payment).await;

            let packed = self.race_parcels_and_refunds(id, &mut rng).await;
            self.packed_orders.borrow_mut().push(packed);
            self.pause_background_client(10 * PAUSE).await;
        }
    }

    async fn race_parcels_and_refunds(&self, id: &str, rng: &mut StdRng) -> PackedOrder {
        let order = self.caller.call(&self.admin, READ_ORDER, json!({ "id": id })).await;
        let refund = async |number: i64| {
            let refund = UnitRefund {
                payment_id: order["payments"][0].id(),
                currency: Currency::default(),
                reference: format!("{id}/{number}"),
                sku: SHIPPED.sku,
                line_id: None,
                restocks: false,
            };
            if !self.refund_unit(refund, &mut StdRng::seed_from_u64(number as u64)).await {
                self.complaints.add(format!("refund {number} of order {id} was refused"));
            }
        };
        let refunds = join_all((0..rng.random_range(1..=UNITS)).map(refund));

        // The first parcel is sent twice, as after a lost answer.
        let mut references = vec!["one", "one", "another"];
        references.extend(rng.random_bool(0.5).then_some("rest"));
        let parcels =
            join_all(references.iter().map(|reference| self.record_parcel(id, reference)));

        let (were_accepted, _) = tokio::join!(parcels, refunds);
        let accepted = references.iter().zip(&were_accepted).filter(|(_, accepted)| **accepted);
        PackedOrder {
            id: id.into(),
            parcels: accepted.map(|(reference, _)| reference.to_string()).collect(),
            was_a_parcel_refused: were_accepted.contains(&false),
        }
    }

    /// The parcel `rest` takes all that is due, and any other one unit. Returns whether the shop
    /// accepted it.
    async fn record_parcel(&self, order_id: &str, reference: &str) -> bool {
        let lines =
            (reference != "rest").then(|| json!([{ "lineId": SHIPPED.sku, "quantity": 1 }]));
        let input = json!({ "orderId": order_id, "reference": reference, "lines": lines });
        let payload = self.caller.call(&self.admin, RECORD, json!({ "input": input })).await;
        payload.user_error_codes().is_empty()
    }

    pub(super) async fn check_parcels(&self) {
        let packed_orders = self.packed_orders.take();
        for PackedOrder { id, parcels, was_a_parcel_refused } in &packed_orders {
            let order = self.caller.call(&self.admin, READ_ORDER, json!({ "id": id })).await;
            let stored = order["fulfillments"].list().iter();
            let stored =
                BTreeSet::from_iter(stored.map(|parcel| parcel["reference"].text().into()));
            self.complaints.compare(&format!("order {id}'s parcels"), parcels, &stored);

            let Some(unsent) = units_left_by_timeline(&order) else {
                self.complaints.add(format!("a parcel took a sent or refunded unit: {order}"));
                continue;
            };
            let status = match (unsent, parcels.len()) {
                (0, 0) => "NOT_DUE",
                (0, _) => "FULFILLED",
                _ => "DUE",
            };
            let is_right = order["lines"][0]["quantityDue"] == unsent
                && order["fulfillmentStatus"] == status
                && (unsent == 0 || !was_a_parcel_refused);
            if !is_right {
                self.complaints.add(format!("{unsent} units of order {id} are unsent: {order}"));
            }
        }
        println!("  checked the parcels of {} orders", packed_orders.len());
    }
}

/// Follows the order's timeline to the units that are neither sent nor refunded. Returns `None` if a
/// parcel held more than were left at its time.
fn units_left_by_timeline(order: &Value) -> Option<i64> {
    let mut parcels = order["fulfillments"].list().iter();
    let mut left = UNITS;
    for entry in order["timeline"].list() {
        match entry["event"].text() {
            "FULFILLED" => left -= parcels.next()?["lines"][0]["quantity"].int(),
            "REFUNDED" if left > 0 => left -= 1,
            _ => {}
        }
    }
    (left >= 0).then_some(left)
}
