//! Customers who check out at the same instant, each from two tabs, and so share a batch.

use futures_util::future::join_all;

use super::Traffic;
use crate::faults::caller::PAUSE;
use crate::faults::record::{Order, Visit};
use crate::support::*;

const CROWD: usize = 4;

const ADD: &str = r#"mutation {
    cartLinesAdd(lines: [{ sku: "MUG" }], idempotencyKey: "key") { userErrors { code } } }"#;
const CHECKOUT: &str = "mutation($key: String!) {
    checkout(input: { idempotencyKey: $key }) { order { id } userErrors { code } } }";

impl Traffic<'_> {
    pub async fn keep_crowding(&self) {
        while !self.closing.get() {
            let crowd = [(); CROWD].map(|()| Visit::new(self.app, unique("crowd")));
            join_all(crowd.iter().map(|visit| self.caller.insist(&visit.client, ADD, json!({}))))
                .await;
            join_all(crowd.map(|visit| self.check_out_from_two_tabs(visit))).await;
            self.give_way(6 * PAUSE).await;
        }
    }

    async fn check_out_from_two_tabs(&self, mut visit: Visit) {
        let tab = |key| self.caller.insist(&visit.client, CHECKOUT, json!({ "key": key }));
        let answers = join_all(["one", "other"].map(tab)).await;
        for order in answers.iter().filter_map(|answer| answer["order"]["id"].as_str()) {
            visit.orders.push(Order::unpaid(order, [("MUG".into(), 1)].into()));
        }
        if visit.orders.len() != 1 {
            self.caller.complain(format!("two tabs checked out one cart: {answers:?}"));
        }
        self.visits.borrow_mut().push(visit);
    }
}
