//! Changes to an order's address and deadline, and the steps that every such change takes.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::domain::order::{
    Access, Address, Locked, Order, Orders, Status, TimelineEvent, model::Head,
    transition::impossible,
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_range},
        ids::OrderId,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{Json, Tx, prelude::*, schema::order_timeline},
};

pub const MAX_EXTENSION_SECONDS: i32 = 30 * 24 * 60 * 60;
/// Of each kind. Every one lengthens the timeline, which is read whole.
const MAX_CHANGES: i64 = 100;

/// An order's row as it is to be, and how the change reads on the timeline and in the audit log.
pub(in crate::domain::order) struct Amendment {
    pub head: Head,
    pub event: TimelineEvent,
    pub action: Action,
    pub detail: String,
}

impl Head {
    pub(in crate::domain::order) fn check_unpaid(&self) -> Result<(), UserError> {
        match self.status {
            Status::PendingPayment => Ok(()),
            status => Err(impossible("changed", status)),
        }
    }

    pub(in crate::domain::order) fn check_version(
        &self,
        expected: Option<i32>,
    ) -> Result<(), UserError> {
        let Some(expected) = expected.filter(|expected| *expected != self.version) else {
            return Ok(());
        };
        let message = format!(
            "The order has changed since version {expected}, and is now at {}. Look at it again.",
            self.version
        );
        Err(UserErrorCode::VersionConflict.because(message).at("expectedVersion"))
    }
}

impl Orders {
    pub async fn extend(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        seconds: i32,
        expected_version: Option<i32>,
    ) -> Result<Order> {
        check_range("seconds", seconds, 1..=MAX_EXTENSION_SECONDS)?;
        let (mut tx, mut locked) = self.lock_for(&Access::Admin(actor.clone()), id).await?;
        let mut head = locked.order.head.clone();
        head.check_unpaid()?;
        head.check_version(expected_version)?;
        head.expires_at += TimeDelta::seconds(seconds.into());
        let (event, action) = (TimelineEvent::Extended, Action::OrderExtended);
        let amendment = Amendment { head, event, action, detail: format!("by {seconds} s") };
        self.amend(&mut tx, Some(actor), &mut locked, amendment).await?;
        tx.commit().await?;
        Ok(locked.order)
    }

    /// Once an order is paid, only an admin can correct its address.
    pub async fn set_address(
        self: &Arc<Self>,
        access: &Access,
        id: OrderId,
        mut address: Address,
        expected_version: Option<i32>,
    ) -> Result<Order> {
        let mut user_errors = UserErrors::default();
        address.normalize("address", &mut user_errors);
        user_errors.finish()?;
        let (mut tx, mut locked) = self.lock_for(access, id).await?;
        let (mut head, address) = (locked.order.head.clone(), Json(Some(address)));
        if locked.order.customer.is_erased() {
            let message = "This order's customer has been erased, so it takes no address.";
            return Err(UserErrorCode::InvalidState.because(message).at("id").into());
        }
        let is_correction = head.status == Status::Paid && access.admin().is_some();
        if !is_correction {
            head.check_unpaid()?;
            head.check_no_attempt()?;
            if head.shipping_address != address {
                head.adjustments_stale = head.adjustments_stale.and(Some(true));
            }
        }
        head.check_version(expected_version)?;
        head.shipping_address = address;
        let (event, action) = (TimelineEvent::AddressSet, Action::OrderAddressSet);
        let amendment = Amendment { head, event, action, detail: String::new() };
        self.amend(&mut tx, access.admin(), &mut locked, amendment).await?;
        tx.commit().await?;
        Ok(locked.order)
    }

    /// An amendment that leaves the order as it was shows on its timeline, and nowhere else.
    pub(in crate::domain::order) async fn amend(
        self: &Arc<Self>,
        tx: &mut Tx,
        actor: Option<&Actor>,
        Locked { order, now }: &mut Locked,
        Amendment { head, event, action, detail }: Amendment,
    ) -> Result<()> {
        let alike = order_timeline::order_id.eq(order.id).and(order_timeline::event.eq(event));
        let earlier: i64 = order_timeline::table.filter(alike).count().get_result(tx).await?;
        if earlier >= MAX_CHANGES {
            let message =
                format!("An order can be changed in this way at most {MAX_CHANGES} times.");
            return Err(UserErrorCode::LimitExceeded.because(message).at("id").into());
        }
        let before = std::mem::replace(&mut order.head, head);
        if order.head != before {
            order.head.save(tx, *now).await?;
            if let Some(actor) = actor {
                actor.log(tx, action, order.number, &detail).await?;
            }
        }
        if order.shipping_address != before.shipping_address
            || order.adjustments != before.adjustments
            || order.expires_at != before.expires_at
        {
            self.publish_update(tx, order)?;
        }
        self.record_change(tx, std::slice::from_ref(order), event, &detail, *now)
    }
}
