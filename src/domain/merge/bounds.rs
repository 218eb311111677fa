//! Bounds what one customer can store by merging again and again.
//!
//! Each merge has a row with copies of both carts, and each undo leaves a mark in the guest cart.
//! The oldest of both make way for new ones, at numbers that no person reaches.

use chrono::{DateTime, Utc};

use super::{Status, record::UNDO_WINDOW};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, MergeId},
    },
    domain::cart::guest::GuestCart,
    infra::db::{Tx, prelude::*, schema::cart_merges},
};

const MAX_MERGES_PER_CUSTOMER: usize = 25;

/// A mark keeps a merge's lines from being given back twice, by a redelivered message or by an undo
/// after a restore. This is more than a customer can have merges.
const MAX_RESTORES_PER_GUEST_CART: usize = 2 * MAX_MERGES_PER_CUSTOMER;

/// Each restore offer costs a query whenever the cart's `restoreOffer` is read.
const MAX_RESTORE_OFFERS_PER_GUEST_CART: usize = 5;

/// A merge without its lines.
#[derive(Queryable, Selectable)]
#[diesel(table_name = cart_merges)]
pub(super) struct Outline {
    id: MergeId,
    pub guest_id: String,
    pub guest_version: i32,
    pub status: Status,
    applied_at: Option<DateTime<Utc>>,
    resend_at: Option<DateTime<Utc>>,
}

impl Outline {
    fn is_finished(&self) -> bool {
        self.resend_at.is_none()
    }

    fn may_be_undone(&self, now: DateTime<Utc>) -> bool {
        self.status == Status::Applied && self.applied_at.is_some_and(|at| now < at + UNDO_WINDOW)
    }
}

pub(super) enum Room {
    Made {
        deleted: Vec<Outline>,
    },
    /// Too many of the customer's merges wait for the consumer, and those cannot be deleted.
    Full,
}

/// Deletes as many of the customer's merges as it takes for one more to fit. The oldest go first,
/// but those that may still be undone go last. `tx` must have locked the customer's cart.
pub(super) async fn make_room_for_merge(
    tx: &mut Tx,
    customer_id: CustomerId,
    now: DateTime<Utc>,
) -> Result<Room> {
    let mut merges: Vec<Outline> = cart_merges::table
        .filter(cart_merges::customer_id.eq(customer_id))
        .order(cart_merges::created_at)
        .select(Outline::as_select())
        .load(tx)
        .await?;
    let excess = (merges.len() + 1).saturating_sub(MAX_MERGES_PER_CUSTOMER);
    merges.retain(Outline::is_finished);
    if merges.len() < excess {
        return Ok(Room::Full);
    }
    merges.sort_by_key(|merge| merge.may_be_undone(now));
    merges.truncate(excess);
    if !merges.is_empty() {
        let ids = Vec::from_iter(merges.iter().map(|merge| merge.id));
        diesel::delete(cart_merges::table.filter(cart_merges::id.eq_any(ids))).execute(tx).await?;
    }
    Ok(Room::Made { deleted: merges })
}

/// Drops the guest cart's oldest marks of an undo, so that one more fits.
pub(super) fn make_room_for_restore(cart: &mut GuestCart) {
    let mut newest_first = Vec::from_iter(std::mem::take(&mut cart.restores));
    newest_first.sort_by_key(|(_, cart_version)| std::cmp::Reverse(*cart_version));
    cart.restores.extend(newest_first.into_iter().take(MAX_RESTORES_PER_GUEST_CART - 1));
}

/// Drops the guest cart's oldest notes of a merge that it may restore, so that one more fits.
pub(super) fn make_room_for_restore_offer(cart: &mut GuestCart) {
    // The ids of merges sort by their age.
    while cart.restorable.len() >= MAX_RESTORE_OFFERS_PER_GUEST_CART {
        cart.restorable.pop_first();
    }
}
