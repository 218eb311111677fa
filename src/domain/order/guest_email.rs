//! Corrects the email that a guest typed at checkout.
//!
//! The email is in the guest's own customer row, which has only this order. Limits, discount codes
//! and the order token all go by that row's id, so a new email affects none of them.

use std::sync::Arc;

use super::{
    Order, Orders, TimelineDetail, TimelineEvent,
    change::{check_amendment_count, order_not_found},
    read::Loaded,
    write::{OrderWrites, events, lock},
};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::OrderId,
    },
    domain::{
        account::{Customer, CustomerKind, Profile, normal_email},
        audit_log::{Action, Actor},
    },
    infra::db::{Conn, Locking, prelude::*, schema::order_timeline},
};

impl Orders {
    pub async fn set_guest_email(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        email: &str,
    ) -> Result<Order> {
        let email = normal_email(email)?;
        let mut tx = self.infra.db.begin().await?;
        // A claim and an erasure both lock the order before they delete its guest.
        let Loaded { mut orders, now } = lock::and_load(&tx, &[id], Locking::Wait).await?;
        let mut order = orders.pop().ok_or_else(order_not_found)?;
        if !is_a_guests(&mut tx, &order).await? {
            return Err(UserErrorCode::InvalidState.because(why_not(&order)).at("id").into());
        }
        let mut writes = OrderWrites::new(self, now);
        writes.expire_if_overdue(&mut order);

        let before = order.customer.email.replace(email.clone()).unwrap_or_default();
        if before != email {
            check_amendment_count(earlier_corrections(&mut tx, id).await?)?;
            Customer::set_guest_email(&mut tx, order.customer_id, &email).await?;
            let detail = TimelineDetail::Email { from: before, to: email };
            actor.log(&mut tx, Action::OrderEmailSet, order.number, detail.clone()).await?;
            writes.save(&mut order);
            writes.add_to_timeline(&order, TimelineEvent::EmailSet, Some(detail));
            writes.publish(events::updated(&order, now));
        }
        writes.defer(&mut tx).await?;
        tx.commit().await?;
        Ok(order)
    }

    /// Whether [`Self::set_guest_email`] would accept this order.
    pub async fn is_a_guests(&self, order: &Order) -> Result<bool> {
        is_a_guests(&mut *self.infra.db.conn().await?, order).await
    }
}

async fn is_a_guests(conn: &mut Conn, order: &Order) -> Result<bool> {
    let profile = Profile::find(conn, order.customer_id).await?;
    Ok(profile.is_some_and(|profile| profile.kind() == CustomerKind::Guest))
}

fn why_not(order: &Order) -> &'static str {
    if order.customer.is_erased() {
        "This order's customer has been erased, so it takes no email."
    } else {
        "This order belongs to an account. Only a guest's order can be given another email."
    }
}

async fn earlier_corrections(conn: &mut Conn, id: OrderId) -> Result<i64> {
    let corrections = order_timeline::table
        .filter(order_timeline::order_id.eq(id))
        .filter(order_timeline::event.eq(TimelineEvent::EmailSet));
    Ok(corrections.count().get_result(conn).await?)
}
