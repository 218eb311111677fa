//! Waiting for the traffic to make progress. A fault lasts for an amount of traffic and not for a
//! fixed time, so that it tests as much on a slow machine as on a fast one.

use std::time::Instant;

use super::Traffic;
use crate::support::*;

const ANSWERS_DURING_A_FAULT: u64 = 40;

impl Traffic<'_> {
    /// Waits until each shopper has finished this many more visits.
    pub async fn wait_for_visits_per_shopper(&self, more: u32) {
        let goals = self.visit_counts.each_ref().map(|count| count.get() + more);
        let is_reached =
            async || self.visit_counts.iter().zip(goals).all(|(count, goal)| count.get() >= goal);
        eventually("every shopper to finish a visit", is_reached).await;
    }

    /// Waits for `ANSWERS_DURING_A_FAULT` more responses. The shop must respond whichever server is
    /// down, even if only with `UNAVAILABLE`.
    pub async fn wait_for_more_answers(&self) {
        let goal = self.caller.answers.get() + ANSWERS_DURING_A_FAULT;
        eventually("answers during the fault", async || self.caller.answers.get() >= goal).await;
    }

    /// Waits until each shopper has finished a visit and both instances are ready, and then records
    /// that all faults so far have ended.
    pub async fn wait_for_recovery(&self) {
        self.wait_for_visits_per_shopper(1).await;
        for instance in self.caller.instances() {
            let probe = self.app.guest().on(instance);
            let status =
                async || probe.get("/readyz").await.json::<Value>().await.unwrap()["status"].take();
            eventually_eq(status, "ready").await;
        }
        self.damage.borrow_mut().note_recovery(Instant::now());
        self.check_connections().await;
    }

    /// Adds to a new customer's cart through each running instance, retrying until the write
    /// succeeds.
    pub async fn write_through_each_instance(&self) {
        let add = r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { code } } }"#;
        for instance in self.caller.instances() {
            let has_exited = instance.process().status().is_some();
            if has_exited {
                continue;
            }
            let subject = unique("writer");
            let customer = self.app.customer_named(&subject).on(instance);
            let start = self.caller.start_cart_change();
            let writes = async || customer.send(add, json!({})).await.error_code().is_none();
            eventually("an instance to write", writes).await;
            self.note_cart_change(&subject, start);
        }
    }
}
