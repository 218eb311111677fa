//! Shoppers who bring along a guest cart whose line has attributes. They accept its merge or have it
//! merged unasked, and may then undo the merge, restore the guest cart, or both.

use std::collections::HashSet;
use std::time::Instant;

use rand::prelude::*;

use super::Traffic;
use crate::faults::caller::Backoff;
use crate::faults::damage::Span;
use crate::faults::record::{Line, Visit};
use crate::support::*;

const START: &str = "mutation { cartMergeStart { cartMerge { id status } userErrors { code } } }";
const ACCEPT: &str = "mutation($id: ID!) { cartMergeAccept(id: $id) { userErrors { code } } }";
const MERGE_UNASKED: &str = "mutation { cartMergeStart(mode: AUTO) { userErrors { code } } }";
const RESTORE: &str = "mutation { cartRestore { userErrors { code } } }";
const READ_ATTRIBUTES: &str = "{ cart { lines { sku quantity attributes { key value } } } }";
const UNDO: &str = "mutation($id: ID!) { cartMergeUndo(id: $id) { userErrors { code } } }";
const READ: &str = "query($id: ID!) { cartMerge(id: $id) { id status } }";

const UNFINISHED: &str = "SELECT id::text FROM cart_merges WHERE resend_at IS NOT NULL";

/// The cart that a shopper filled as a guest.
struct GuestCart {
    guest: Client,
    line: Line,
    attributes: Value,
    created_at: Instant,
}

/// A merge whose guest must get their cart back, after an undo or a restore.
pub struct UndoneMerge {
    id: String,
    cart: GuestCart,
}

impl Traffic<'_> {
    pub(super) async fn merge(&self, visit: &mut Visit, rng: &mut StdRng) {
        // With an empty account cart the shop merges without asking, and this tests the offer.
        if visit.cart.is_empty() {
            return;
        }
        let created_at = Instant::now();
        let guest = self.guest_with_empty_cart().await;
        let attributes = json!([{ "key": "Print", "value": visit.subject }]);
        let Some(line) = self.add_any_line(&guest, &attributes, rng).await else { return };
        let client = visit.client.with_guest_token(&guest.guest_token().unwrap());
        let cart = GuestCart { guest, line, attributes, created_at };
        let is_unasked = rng.random_bool(0.4);

        let merge = self.start_and_accept_merge(visit, &client, is_unasked, rng).await;
        if merge["status"] != "APPLIED" {
            if !self.may_be_lost(&cart) {
                self.complaints.add(format!("a guest cart was not merged: {merge}"));
            }
            return;
        }
        // The shop refuses a restore until the consumer has finished the merge.
        let is_restored = is_unasked && {
            let payload = self.caller.call_maybe_twice(&cart.guest, RESTORE, json!({}), rng).await;
            payload.user_error_codes().is_empty()
        };
        let is_undone = rng.random_bool(0.3);
        if is_undone {
            let start = self.caller.start_cart_change();
            let variables = json!({ "id": merge.id() });
            self.caller.call_maybe_twice(&client, UNDO, variables, rng).await.accepted();
            self.note_cart_change(&visit.subject, start);
        } else {
            visit.add_to_cart(line);
        }
        if is_undone || is_restored {
            self.undone_merges.borrow_mut().push(UndoneMerge { id: merge.id().into(), cart });
        }
    }

    /// Checks that the guests have their carts back. Merges whose work is not finished yet are kept
    /// for the next call.
    pub async fn check_undone_merges(&self) {
        let merges = self.undone_merges.take();
        let rows = self.app.postgres().await.query(UNFINISHED, &[]).await.unwrap();
        let unfinished: HashSet<String> = rows.iter().map(|row| row.get("id")).collect();
        for merge in merges {
            if unfinished.contains(&merge.id) {
                self.undone_merges.borrow_mut().push(merge);
                continue;
            }
            let GuestCart { guest, line, attributes, .. } = &merge.cart;
            let shown = self.caller.call(guest, READ_ATTRIBUTES, json!({})).await["lines"].take();
            if !self.may_be_lost(&merge.cart) {
                let expected =
                    json!([{ "sku": line.sku, "quantity": line.units, "attributes": attributes }]);
                self.complaints.compare(
                    "a guest's cart after an undo or a restore",
                    expected,
                    shown,
                );
            }
        }
    }

    /// Returns the merge once it is no longer pending, or null if the shop offered none.
    async fn start_and_accept_merge(
        &self,
        visit: &Visit,
        client: &Client,
        is_unasked: bool,
        rng: &mut StdRng,
    ) -> Value {
        let payload = self.caller.call_maybe_twice(client, START, json!({}), rng).await;
        let offer = &payload["cartMerge"];
        if offer.is_null() {
            return Value::Null;
        }
        if offer["status"] != "OFFERED" {
            self.complaints.add(format!("two carts were mixed unasked: {offer}"));
        }
        self.check_shown_cart(visit).await;

        let start = self.caller.start_cart_change();
        let variables = json!({ "id": offer.id() });
        if is_unasked {
            // This mode merges the open offer, whose id is then known even if the answer is lost.
            self.caller.call_maybe_twice(client, MERGE_UNASKED, json!({}), rng).await;
        } else {
            self.caller.call_maybe_twice(client, ACCEPT, variables.clone(), rng).await;
        }
        let mut backoff = Backoff::new();
        let mut merge = self.caller.call(client, READ, variables.clone()).await;
        while merge["status"] == "PENDING" {
            backoff.wait().await;
            merge = self.caller.call(client, READ, variables.clone()).await;
        }
        if merge["status"] == "APPLIED" {
            self.note_cart_change(&visit.subject, start);
        }
        merge
    }

    fn may_be_lost(&self, cart: &GuestCart) -> bool {
        self.damage.borrow().explains_lost_guest_cart(Span::since(cart.created_at))
    }
}
