//! The payment step. While the provider's payment page is open, what it charges for cannot change.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::domain::order::{
    Access, Order, Orders, Status, TimelineEvent, amend::Amendment, model::Head, not_found,
    pay::MAX_REFERENCE_CHARS, transition::impossible,
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, check_range, check_text},
        ids::OrderId,
        money::Amount,
    },
    domain::{
        audit_log::{Action, Actor},
        payment::link,
    },
    infra::db::Json,
};

const MAX_GRACE_SECONDS: i32 = 900;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaymentAttempt {
    /// The provider's id for its payment page.
    pub reference: String,
    pub began_at: DateTime<Utc>,
}

pub struct BeginPayment {
    pub reference: String,
    pub expected_version: Option<i32>,
    /// The least time that the shopper should have left to pay.
    pub grace_seconds: i32,
    pub require_address: bool,
}

impl Orders {
    /// Opens a payment attempt. An order whose total is zero is paid at once.
    pub async fn begin_payment(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        begin: BeginPayment,
    ) -> Result<Order> {
        check_text("reference", &begin.reference, MAX_REFERENCE_CHARS)?;
        check_range("graceSeconds", begin.grace_seconds, 0..=MAX_GRACE_SECONDS)?;
        let (mut tx, mut locked) = self.lock_for(&Access::Admin(actor.clone()), id).await?;
        let (mut head, is_free) = (locked.order.head.clone(), locked.order.total == Amount(0));
        // The shop shows its page on success, so a repeat must fail once the order has ended.
        let may_repeat = head.status == Status::PendingPayment || is_free;
        if may_repeat && head.attempt_reference() == Some(&begin.reference) {
            return Ok(locked.order);
        }
        head.check_payable(&begin)?;

        let BeginPayment { reference, grace_seconds, .. } = begin;
        let graceful = locked.now + TimeDelta::seconds(grace_seconds.into());
        if graceful > head.expires_at && !head.grace_given && !is_free {
            (head.expires_at, head.grace_given) = (graceful, true);
        }
        link::add(&mut tx, &reference, id).await?;
        let detail = reference.clone();
        head.payment_attempt = Json(Some(PaymentAttempt { reference, began_at: locked.now }));
        let (event, action) = (TimelineEvent::PaymentBegun, Action::PaymentBegun);
        let amendment = Amendment { head, event, action, detail };
        self.amend(&mut tx, Some(actor), &mut locked, amendment).await?;
        if is_free {
            let nothing = self.incoming("free", format!("free-{id}"), id.to_string(), Amount(0));
            let recorded = self.record_payment_in(tx, None, Some(locked), nothing).await?;
            return Ok(recorded.order.ok_or_else(not_found)?);
        }
        tx.commit().await?;
        Ok(locked.order)
    }

    /// Lets the order change again. The shop must have closed the payment page first.
    pub async fn abort_payment(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        reference: &str,
    ) -> Result<Order> {
        let (mut tx, mut locked) = self.lock_for(&Access::Admin(actor.clone()), id).await?;
        let mut head = locked.order.head.clone();
        head.check_unpaid()?;
        match head.attempt_reference() {
            None => return Ok(locked.order),
            Some(open) if open != reference => {
                let message = format!("The open payment attempt is another one: {open}.");
                return Err(UserErrorCode::InvalidState.because(message).at("reference").into());
            }
            Some(_) => head.payment_attempt = Json(None),
        }
        let (event, action) = (TimelineEvent::PaymentAborted, Action::PaymentAborted);
        let amendment = Amendment { head, event, action, detail: reference.into() };
        self.amend(&mut tx, Some(actor), &mut locked, amendment).await?;
        tx.commit().await?;
        Ok(locked.order)
    }
}

impl Head {
    fn attempt_reference(&self) -> Option<&str> {
        self.payment_attempt.as_ref().map(|attempt| attempt.reference.as_str())
    }

    pub(in crate::domain::order) fn check_no_attempt(&self) -> Result<(), UserError> {
        match self.attempt_reference() {
            Some(_) => {
                Err(refusal("A payment of this order has begun, and must be aborted first."))
            }
            None => Ok(()),
        }
    }

    fn check_payable(&self, begin: &BeginPayment) -> Result<(), UserError> {
        if self.status != Status::PendingPayment {
            return Err(impossible("paid", self.status));
        }
        self.check_no_attempt()?;
        self.check_version(begin.expected_version)?;
        if self.adjustments_stale() {
            Err(refusal("The address has changed since the adjustments were set. Set them again."))
        } else if begin.require_address && self.shipping_address.is_none() {
            Err(refusal("The order has no shipping address."))
        } else {
            Ok(())
        }
    }
}

fn refusal(message: &str) -> UserError {
    UserErrorCode::InvalidState.because(message).at("id")
}
