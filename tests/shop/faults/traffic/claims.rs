//! Guests who mistype their email. Support corrects it, and two accounts then claim the order at the
//! same instant.

use futures_util::future::join_all;

use super::Traffic;
use super::products::CLAIMED;
use crate::faults::caller::PAUSE;
use crate::faults::record::Line;
use crate::guest_checkout::claims::CLAIM;
use crate::order_support::{ADD_NOTE, SET_EMAIL};
use crate::support::*;

const MISTYPED_EMAIL: &str = "claimed@exmaple.com";
const EMAIL: &str = "claimed@example.com";

const CHECKOUT: &str = r#"mutation($email: String!) {
    checkout(input: { idempotencyKey: "key", email: $email }) { order { id } orderToken } }"#;
const READ_NOTES: &str = "query($id: ID!) { order(id: $id) { notes { text } } }";
const READ_OWNER: &str = "query($id: ID!) { order(id: $id) { customer { id email } } }";

impl Traffic<'_> {
    pub(super) async fn run_claims(&self) {
        while !self.is_stopping.get() {
            let guest = self.guest_with_empty_cart().await;
            self.add_line(&guest, Line { sku: CLAIMED.sku, units: 1 }).await;
            let placed =
                self.caller.call(&guest, CHECKOUT, json!({ "email": MISTYPED_EMAIL })).await;
            // A fault in Redis may have taken the guest's cart.
            if placed["order"].is_object() {
                self.correct_email(placed["order"].id()).await;
                self.claim_from_two_accounts(&placed).await;
            }
            self.pause_background_client(10 * PAUSE).await;
        }
    }

    /// The audit then checks that the search index has followed the email and the claim.
    async fn correct_email(&self, id: &str) {
        self.caller.call(&self.admin, SET_EMAIL, json!({ "id": id, "email": EMAIL })).await;
        let note = json!({ "id": id, "text": "Corrected", "key": id });
        self.caller.call(&self.admin, ADD_NOTE, note).await;

        let stored = self.caller.call(&self.admin, READ_NOTES, json!({ "id": id })).await;
        let expected = json!([{ "text": "Corrected" }]);
        self.complaints.compare(&format!("order {id}'s notes"), &expected, &stored["notes"]);
    }

    async fn claim_from_two_accounts(&self, placed: &Value) {
        let accounts = [self.app.customer(), self.app.customer()];
        let claim =
            |account| self.caller.call(account, CLAIM, json!({ "token": placed["orderToken"] }));
        let answers = join_all(accounts.iter().map(claim)).await;
        let accepted = answers.iter().filter(|answer| answer.user_error_codes().is_empty());
        let told = Vec::from_iter(accepted.map(|answer| &answer["order"]["customer"]));

        let id = &placed["order"]["id"];
        let stored = self.caller.call(&self.admin, READ_OWNER, json!({ "id": id })).await;
        self.complaints.compare(&format!("who has order {id}"), vec![&stored["customer"]], told);
        self.complaints.compare(
            &format!("order {id}'s email"),
            &json!(EMAIL),
            &stored["customer"]["email"],
        );
    }
}
