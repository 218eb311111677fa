//! A warehouse that keeps sending counts, in the way that `docs/stock.md` describes.
//!
//! It ships nothing. For [`COUNTED`] it takes back returns and sends accurate counts, so no count
//! may change that stock. For [`COUNTED_SHORT`] it keeps reporting fewer units than an order has
//! reserved.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use rand::prelude::*;

use super::Traffic;
use super::orders::CHECKOUT;
use super::products::{COUNTED, COUNTED_SHORT};
use super::refunds::UnitRefund;
use crate::faults::caller::PAUSE;
use crate::faults::record::Currency;
use crate::faults::record::Line;
use crate::support::*;

const SEND_COUNT: &str = "mutation($sku: String!, $units: Int!, $asOf: DateTime!) {
    stockSet(counts: [{ sku: $sku, quantity: $units }], asOf: $asOf) {
        results { applied shortfall stockLevel { onHand reserved } } userErrors { code } } }";
const READ_CHANGES: &str = "query($from: DateTime!, $after: String) {
    allOrders(updatedFrom: $from, status: PAID, first: 50, after: $after) {
        nodes { paidAt lines { sku quantity } payments { id } }
        pageInfo { hasNextPage endCursor } nextUpdatedFrom } }";
const READ_LEVEL: &str =
    "query($sku: String!) { stockLevel(sku: $sku) { onHand reserved shortfall } }";

/// The audit log has an entry for each count that changed the stock.
pub const STOCK_CHANGES_BY_ACCURATE_COUNTS: &str =
    "SELECT count(*) FROM audit_log WHERE action = 'STOCK_COUNTED' AND subject = 'COUNTED'";

/// The warehouse's copy of the paid orders of [`COUNTED`].
#[derive(Default)]
struct PaidOrders {
    by_payment_id: BTreeMap<String, PaidOrder>,
    complete_until: DateTime<Utc>,
}

struct PaidOrder {
    paid_at: DateTime<Utc>,
    units: i64,
}

impl PaidOrders {
    fn units_paid_by(&self, time: DateTime<Utc>) -> i64 {
        let orders = self.by_payment_id.values().filter(|order| order.paid_at <= time);
        orders.map(|order| order.units).sum()
    }
}

/// Returns the end of the last millisecond, since the API shows no finer time of a payment.
fn just_now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(3) - TimeDelta::microseconds(1)
}

impl Traffic<'_> {
    /// Keeps sending accurate counts of [`COUNTED`]. Each is sent late, after further sales and
    /// often a restock, which the shop must allow for.
    pub(super) async fn send_accurate_counts(&self) {
        let rng = &mut StdRng::seed_from_u64(0);
        let mut orders = PaidOrders::default();
        // One unit has come back for each of these payments.
        let mut returned = BTreeSet::<String>::new();
        while !self.is_stopping.get() {
            self.pause_background_client(2 * PAUSE).await;
            let counted_at = just_now();
            let on_the_shelf = COUNTED.initial_stock + returned.len() as i64;

            if let Some(payment_id) = orders.by_payment_id.keys().find(|id| !returned.contains(*id))
            {
                let reference = payment_id.clone();
                let refund = UnitRefund {
                    payment_id,
                    currency: Currency::default(),
                    reference,
                    sku: COUNTED.sku,
                    line_id: None,
                    restocks: true,
                };
                if self.refund_unit(refund, rng).await {
                    returned.insert(payment_id.clone());
                }
            }
            while orders.complete_until <= counted_at {
                tokio::time::sleep(PAUSE).await;
                self.fetch_newly_paid_orders(&mut orders).await;
            }
            let unsold = on_the_shelf - orders.units_paid_by(counted_at);
            self.send_count(COUNTED.sku, unsold, counted_at).await;
        }
    }

    async fn fetch_newly_paid_orders(&self, orders: &mut PaidOrders) {
        let from = orders.complete_until.to_rfc3339();
        let mut after = Value::Null;
        loop {
            let variables = json!({ "from": from, "after": after });
            let mut page = self.caller.call(&self.admin, READ_CHANGES, variables).await;
            let is_first_page = after.is_null();
            if is_first_page {
                orders.complete_until = page["nextUpdatedFrom"].text().parse().unwrap();
            }
            for order in page["nodes"].list() {
                let line = &order["lines"][0];
                if line["sku"] == COUNTED.sku {
                    let paid_at = order["paidAt"].text().parse().unwrap();
                    let paid = PaidOrder { paid_at, units: line["quantity"].int() };
                    orders.by_payment_id.insert(order["payments"][0].id().into(), paid);
                }
            }
            if page["pageInfo"]["hasNextPage"] == false {
                return;
            }
            after = page["pageInfo"]["endCursor"].take();
        }
    }

    /// Keeps causing a shortfall of [`COUNTED_SHORT`]: counts three units, orders them, and then
    /// counts only one. When the order expires, the two missing units must be written off.
    pub(super) async fn send_short_counts(&self) {
        let mut is_reserved = false;
        let mut shortfalls = 0;
        while !self.is_stopping.get() {
            if !is_reserved {
                self.find_and_order_three_units().await;
            }
            self.pause_background_client(4 * PAUSE).await;

            let result = self.send_count(COUNTED_SHORT.sku, 1, just_now()).await;
            let level = &result["stockLevel"];
            is_reserved = level["reserved"].int() > 0;
            let is_right = if is_reserved {
                level["onHand"] == 3 && result["shortfall"] == 2
            } else {
                level["onHand"] == 1 && result["shortfall"] == 0
            };
            if !is_right {
                self.complaints.add(format!("a count of one unit gave {result}"));
            }
            shortfalls += i64::from(is_reserved);
            tokio::time::sleep(PAUSE).await;
        }
        println!("  {shortfalls} counts found a shortfall");
    }

    async fn find_and_order_three_units(&self) {
        self.send_count(COUNTED_SHORT.sku, 3, just_now()).await;
        let subject = unique("customer");
        let customer = self.app.customer_named(&subject);
        // If the checkout is refused, the add is the cart's last change. So record one change that
        // spans both.
        let start = self.caller.start_cart_change();
        self.add_line(&customer, Line { sku: COUNTED_SHORT.sku, units: 3 }).await;
        self.caller.call(&customer, CHECKOUT, json!({ "key": "key" })).await;
        self.note_cart_change(&subject, start);
    }

    /// Sends a count and returns its result. Complains if it is not applied, since it is the
    /// latest.
    async fn send_count(&self, sku: &str, units: i64, as_of: DateTime<Utc>) -> Value {
        let count = json!({ "sku": sku, "units": units, "asOf": as_of.to_rfc3339() });
        let mut payload = self.caller.call(&self.admin, SEND_COUNT, count).await.accepted();
        let result = payload["results"][0].take();
        if result["applied"] != true {
            self.complaints.add(format!("the latest count of {sku} gave {result}"));
        }
        result
    }

    /// Checks both products' final stock. `units_sold` is how many units of [`COUNTED`] were paid
    /// for.
    pub(super) async fn check_warehouse(&self, units_sold: i64) {
        self.expect_none("true counts that changed the stock", STOCK_CHANGES_BY_ACCURATE_COUNTS)
            .await;
        let returned = self.restocked_units(COUNTED.sku);
        self.check_settled_stock(COUNTED.sku, COUNTED.initial_stock - units_sold + returned).await;
        self.check_settled_stock(COUNTED_SHORT.sku, 1).await;
        println!("  checked the counts, with {returned} returns");
    }

    async fn check_settled_stock(&self, sku: &str, on_hand: i64) {
        let expected = json!({ "onHand": on_hand, "reserved": 0, "shortfall": 0 });
        let found = self.caller.call(&self.admin, READ_LEVEL, json!({ "sku": sku })).await;
        self.complaints.compare(sku, expected, found);
    }
}
