//! Shoppers who bring a guest cart along, are asked before it is merged, and may undo the merge.

use rand::prelude::*;

use super::Traffic;
use super::check::Complaints;
use crate::faults::record::{Lines, Visit, lines_of};
use crate::support::*;

const CREATE: &str = "mutation { cartCreate { cart { guestToken } } }";
const START: &str = "mutation { cartMergeStart { cartMerge { id status } userErrors { code } } }";
const ACCEPT: &str = "mutation($id: ID!) { cartMergeAccept(id: $id) { userErrors { code } } }";
const UNDO: &str = "mutation($id: ID!) { cartMergeUndo(id: $id) { userErrors { code } } }";

impl Traffic<'_> {
    pub async fn merge(&self, visit: &mut Visit, rng: &mut StdRng) {
        if visit.cart.is_empty() {
            return;
        }
        let guest = self.app.guest();
        self.caller.insist(&guest, CREATE, json!({})).await;
        let Some((sku, units)) = self.add(&guest, rng).await else { return };

        let client = visit.client.with_guest_token(&guest.guest_token().unwrap());
        let mut merge = self.send(&client, rng, START, json!({})).await["cartMerge"].take();
        let id = json!({ "id": merge["id"] });
        if !merge.is_null() {
            if merge["status"] != "OFFERED" {
                self.caller.complain(format!("two carts were mixed unasked: {merge}"));
            }
            self.look_at_cart(visit).await;
            self.send(&client, rng, ACCEPT, id.clone()).await;
            merge = self
                .while_it_is("PENDING", &client, "cartMerge", "status", id.clone(), u32::MAX)
                .await;
        }
        if merge["status"] != "APPLIED" {
            if !self.guest_carts_at_risk.get() {
                self.caller.complain(format!("a guest cart was not merged: {merge}"));
            }
        } else if rng.random_bool(0.3) {
            self.send(&client, rng, UNDO, id).await.accepted();
            self.unmerged.borrow_mut().push((guest, Lines::from([(sku.into(), units)])));
        } else {
            visit.add(sku, units);
        }
    }

    pub async fn check_undone_merges(&self, complaints: &mut Complaints) {
        if self.guest_carts_at_risk.get() {
            return;
        }
        for (guest, lines) in self.unmerged.take() {
            let cart = self.caller.insist(&guest, "{ cart { lines { sku quantity } } }", json!({}));
            complaints.compare("a guest's cart after an undo", lines, lines_of(&cart.await));
        }
    }
}
