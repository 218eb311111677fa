//! Entrants of the draws give addresses, and staff disqualify some of them.

use rand::prelude::*;

use super::Traffic;
use crate::drops::Entrant;
use crate::entrants::{DISQUALIFY, listed};
use crate::support::*;

impl Traffic<'_> {
    /// Tries to disqualify an entry, and returns whether that was in time.
    pub(super) async fn disqualify(&self, sale_id: &str, entry: &Value, rng: &mut StdRng) -> bool {
        let variables = json!({ "id": sale_id, "tickets": [entry.id()], "reason": "Bot" });
        let payload = self.caller.call_maybe_twice(&self.admin, DISQUALIFY, variables, rng).await;
        let codes = payload.user_error_codes();
        if !codes.is_empty() {
            self.complaints.compare(
                "a refusal to disqualify",
                vec!["INVALID_STATE"],
                codes.clone(),
            );
        }
        codes.is_empty()
    }

    /// Checks that staff's list has just the disqualifications that were acknowledged, and that each
    /// entrant's ticket and order have the address that they entered with.
    pub(super) async fn check_entrants(&self, id: &str, entrants: &[Entrant], disqualified: usize) {
        let fields = "id rejectionCode shippingAddress { name } order { shippingAddress { name } }";
        let tickets = listed(&self.admin, id, None, fields).await;
        let found = tickets.iter().filter(|ticket| ticket["rejectionCode"] == "DISQUALIFIED");
        self.complaints.compare("disqualified tickets", disqualified, found.count());
        for Entrant { entry, .. } in entrants {
            let ticket = tickets.iter().find(|ticket| ticket["id"] == entry["id"]);
            let ticket = ticket.unwrap_or(&Value::Null);
            let given = &entry["shippingAddress"];
            self.complaints.compare("an entry's address", given, &ticket["shippingAddress"]);
            if let Some(on_order) = ticket["order"].get("shippingAddress") {
                self.complaints.compare("a winner's address", given, on_order);
            }
        }
    }
}
