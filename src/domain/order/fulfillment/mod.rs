//! Records parcels. Rushcart ships nothing: the shop sends a parcel, and then reports it.
//!
//! A parcel is recorded under its order's lock, which refunds and erasures take too, so it is judged
//! by what is due at its commit. `rules` does the judging. `overview` counts the orders to ship,
//! `audit` checks their stored status, and `erase` removes an erased customer's tracking details.

mod audit;
mod erase;
mod overview;
mod rules;

use std::sync::Arc;

pub use self::{
    audit::MisfiledOrder,
    erase::erase_tracking,
    rules::{NewParcel, NewParcelLine},
};
use super::{
    Order, Orders, TimelineDetail, TimelineEvent,
    read::Loaded,
    write::{OrderWrites, events, lock},
};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::OrderId,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{Locking, prelude::*, schema::fulfillments},
};

impl Orders {
    /// Records a parcel, unless the order has the same one already.
    pub async fn record_parcel(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        mut new: NewParcel,
    ) -> Result<Order> {
        new.normalize()?;
        let mut tx = self.infra.db.begin().await?;
        let Loaded { mut orders, now } = lock::and_load(&mut tx, &[id], Locking::Wait).await?;
        let unknown =
            || UserErrorCode::NotFound.because("There is no order with this id.").at("orderId");
        let mut order = orders.pop().ok_or_else(unknown)?;
        if let Some(known) = order.parcel(&new.reference) {
            rules::check_is_repeat(&order, known, &new)?;
            return Ok(order);
        }
        let parcel = rules::pack(&order, new, now)?;

        diesel::insert_into(fulfillments::table).values(&parcel).execute(&mut tx).await?;
        let detail = TimelineDetail::from(&parcel);
        actor.log(&mut tx, Action::ParcelRecorded, order.number, detail.clone()).await?;
        order.parcels.push(parcel.clone());
        let mut writes = OrderWrites::new(self, now);
        writes.save(&mut order);
        writes.add_to_timeline(&order, TimelineEvent::Fulfilled, Some(detail));
        writes.publish(events::fulfilled(&parcel, &order, now));
        writes.send(&mut tx).await?;
        tx.commit().await?;
        Ok(order)
    }
}
