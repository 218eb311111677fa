//! Records parcels. Rushcart ships nothing: the shop sends a parcel, and then reports it.
//!
//! A parcel is a change to its order, and so is recorded under the order's lock. Refunds and
//! erasures take that too, so it is judged by what is due at its commit. `rules` does the judging.
//! `overview` counts the orders to ship, `audit` checks their stored status, and `erase` removes an
//! erased customer's tracking details.

mod audit;
mod erase;
mod overview;
mod rules;

pub use self::{
    audit::MisfiledOrder,
    erase::erase_tracking,
    rules::{NewParcel, NewParcelLine, check_is_repeat, pack},
};
use super::Parcel;
use crate::infra::db::{Tx, statement};

/// Inserts the parcels when `tx` commits. It must have locked their orders.
pub fn insert_all(tx: &mut Tx, new: &[Parcel]) {
    if new.is_empty() {
        return;
    }
    let insert = statement(
        "INSERT INTO fulfillments (order_id, position, reference, lines, tracking, took_all_due,
                                   earlier_refunds, created_at)
         SELECT * FROM unnest($order_id::uuid[], $position::integer[], $reference::text[],
                              $lines::jsonb[], $tracking::jsonb[], $took_all_due::boolean[],
                              $earlier_refunds::jsonb[], $created_at::timestamptz[])",
    )
    .bind_each("order_id", new.iter().map(|parcel| parcel.order_id))
    .bind_each("position", new.iter().map(|parcel| parcel.position))
    .bind_each("reference", new.iter().map(|parcel| parcel.reference.clone()))
    .bind_each("lines", new.iter().map(|parcel| parcel.lines.clone()))
    .bind_each("tracking", new.iter().map(|parcel| parcel.tracking.clone()))
    .bind_each("took_all_due", new.iter().map(|parcel| parcel.took_all_due))
    .bind_each("earlier_refunds", new.iter().map(|parcel| parcel.earlier_refunds.clone()))
    .bind_each("created_at", new.iter().map(|parcel| parcel.created_at));
    tx.defer(insert);
}
