//! Customers who check out at the same instant, each from two tabs, and so share a batch.

use futures_util::future::join_all;

use super::Traffic;
use super::orders::CHECKOUT;
use super::products::MUG;
use crate::faults::caller::PAUSE;
use crate::faults::record::{Line, Order, Visit};
use crate::support::*;

const CUSTOMERS_IN_A_CROWD: usize = 4;
const ONE_MUG: Line = Line { sku: MUG.sku, units: 1 };

impl Traffic<'_> {
    pub(super) async fn run_crowds(&self) {
        while !self.is_stopping.get() {
            let crowd = [(); CUSTOMERS_IN_A_CROWD].map(|()| Visit::new(self.app, unique("crowd")));
            join_all(crowd.iter().map(|visit| self.add_line(&visit.client, ONE_MUG))).await;
            join_all(crowd.map(|visit| self.check_out_from_two_tabs(visit))).await;
            self.pause_background_client(6 * PAUSE).await;
        }
    }

    async fn check_out_from_two_tabs(&self, mut visit: Visit) {
        let start = self.caller.start_cart_change();
        let tab = |key| self.caller.call(&visit.client, CHECKOUT, json!({ "key": key }));
        let payloads = join_all(["one", "other"].map(tab)).await;
        self.note_cart_change(&visit.subject, start);

        for order_id in payloads.iter().filter_map(|payload| payload["order"]["id"].as_str()) {
            visit.orders.push(Order::unpaid(order_id, ONE_MUG.into()));
        }
        if visit.orders.len() != 1 {
            self.complaints.add(format!("two tabs checked out one cart: {payloads:?}"));
        }
        self.visits.borrow_mut().push(visit);
    }
}
