//! What becomes of the guest cart once a merge has been applied, has expired, or must give its
//! lines back. This is the consumer's third step, and is safe to repeat.

use super::{
    Merge, Merges, Status, bounds,
    plan::{self, Step},
    record::UNDO_WINDOW,
};
use crate::{
    common::error::Result,
    domain::cart::{Line, guest::GuestCart},
};

impl Merges {
    pub(super) async fn settle_guest_cart(&self, merge: &Merge) -> Result<GuestCart> {
        let settle = |cart: &mut GuestCart| {
            if let Some(claim) = cart.claims.remove(&merge.id) {
                release_claim(cart, claim, merge);
            }
            if merge.gives_back() && !cart.restores.contains_key(&merge.id) {
                give_back(cart, merge);
                self.carts.guests.renew(cart);
            }
            Ok(())
        };
        let cart = self.carts.guests.update(&merge.guest_id, None, settle).await?;
        if merge.status == Status::Applied && !merge.gives_back() {
            // Without this, a script could merge any number of carts away, and then undo them all.
            let lines = merge.chosen_lines();
            self.carts.guests.keep_room(&cart, &lines, &merge.guest_choices, UNDO_WINDOW)?;
        }
        Ok(cart)
    }
}

/// Returns to the cart what the merge has not taken of its claim.
fn release_claim(cart: &mut GuestCart, claim: Vec<Line>, merge: &Merge) {
    let untaken = match merge.status {
        Status::Expired => claim,
        _ => plan::portions(&claim, &merge.steps, |step| step.left),
    };
    let lines = plan::give_back(&cart.contents.lines, untaken);
    // The attributes and the code leave with the last line, so that the next person at this browser
    // does not find them.
    let choices = if lines.is_empty() {
        let moved = &merge.guest_choices;
        cart.contents.choices.without(&moved.attributes, moved.discount_code.as_deref())
    } else {
        cart.contents.choices.clone()
    };
    cart.set(lines, choices);
    if let Some(until) = merge.restorable_until() {
        bounds::make_room_for_restore_offer(cart);
        cart.restorable.insert(merge.id, until);
    }
}

/// Returns to the cart what the merge has taken, and marks that it has.
fn give_back(cart: &mut GuestCart, merge: &Merge) {
    // If the guest cart is gone and is being recreated, it must not reuse an old version.
    cart.contents.version = cart.contents.version.max(merge.guest_version + 1);
    let taken = plan::portions(&merge.guest_lines, &merge.steps, Step::taken);
    let lines = plan::give_back(&cart.contents.lines, taken);
    let choices = plan::choices::merge(&cart.contents, &merge.guest_choices, &lines);
    cart.set(lines, choices);
    if merge.restored_at.is_some() {
        // The guest is at the browser, so SMART may move the cart into their own account.
        cart.used_at = cart.contents.changed_at;
    }
    bounds::make_room_for_restore(cart);
    cart.restores.insert(merge.id, cart.contents.version);
}
