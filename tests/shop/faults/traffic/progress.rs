//! What a fault waits for. Faults last for an amount of traffic and not for a time, so that they
//! test as much on a slow machine as on a fast one.

use std::time::Instant;

use super::Traffic;
use crate::support::*;

const ANSWERS_DURING_A_FAULT: u64 = 40;

impl Traffic<'_> {
    /// Waits until each shopper has finished this many more visits.
    pub async fn visits_each(&self, more: u32) {
        let goals = self.visit_counts.each_ref().map(|count| count.get() + more);
        let is_reached =
            async || self.visit_counts.iter().zip(goals).all(|(count, goal)| count.get() >= goal);
        eventually("every shopper to finish a visit", is_reached).await;
    }

    /// Waits for more answers, which must come whatever is down, if only as UNAVAILABLE.
    pub async fn keeps_answering(&self) {
        let goal = self.caller.answers.get() + ANSWERS_DURING_A_FAULT;
        eventually("answers during the fault", async || self.caller.answers.get() >= goal).await;
    }

    /// Waits until the shoppers are served and both instances are ready. From then on, the faults so
    /// far excuse nothing new.
    pub async fn recovers(&self) {
        self.visits_each(1).await;
        for instance in self.caller.instances() {
            let probe = self.app.guest().on(instance);
            let status =
                async || probe.get("/readyz").await.json::<Value>().await.unwrap()["status"].take();
            eventually_eq(status, "ready").await;
        }
        self.damage.borrow_mut().note_recovery(Instant::now());
    }

    /// Waits until each instance that runs has written to Postgres, for a customer of its own.
    pub async fn each_running_instance_writes(&self) {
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
