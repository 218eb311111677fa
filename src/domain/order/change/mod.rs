//! Changes to an order that exists: amending it, paying it, cancelling it, and adding its parcels
//! and notes.
//!
//! Each method here validates its input and submits one [`OrderChange`], which is defined in
//! `request`. `job` runs the changes that arrive together in one transaction. `batch` holds that
//! transaction's locks and pending writes, and `plan` decides what each change will do. They use
//! `amend` for the rules of amendments, `pay` and `late_payment` to record payments, and `audit`
//! for audit entries.

mod amend;
mod audit;
mod batch;
mod job;
mod late_payment;
mod pay;
mod plan;
mod request;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use rust_decimal::Decimal;

use self::{amend::Amendment, job::InBatch, request::Changed};
pub use self::{
    amend::{BeginPayment, check_amendment_count},
    request::{ChangeKind, OrderChange, order_not_found},
};
use super::{Access, Address, Adjustment, NewParcel, Order, Orders, notes::NewNote};
use crate::{
    common::{
        error::{Error, Result, Server, UserError, UserErrorCode, UserErrors, check_range},
        ids::OrderId,
    },
    domain::{
        audit_log::{Actor, Via},
        payment::{IncomingPayment, Money, Payment, PaymentFlag, provider, reference},
    },
    infra::db::idempotency::IdempotencyKey,
};

pub const MAX_EXTENSION_SECONDS: i32 = 30 * 24 * 60 * 60;
const MAX_GRACE_SECONDS: i32 = 900;
/// How often, and how soon, a late payment tries again while its customer's limits are in doubt.
const MAX_RETRIES: u32 = 5;
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// The result of [`Orders::mark_paid`].
pub struct MarkedPaid {
    pub order: Option<Order>,
    /// Set if the admin gave a wrong order id or amount. The payment is still recorded, to be
    /// refunded.
    pub mistake: Option<UserError>,
}

impl Orders {
    /// Sets the shipping address. Once the order is paid, only an admin can change it.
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
        let amendment = Amendment::SetAddress { address, expected_version };
        self.change(access.clone(), id, ChangeKind::Amend(amendment)).await
    }

    /// Replaces the adjustments, and clears `adjustments_stale`.
    pub async fn set_adjustments(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        adjustments: Vec<Adjustment<Decimal>>,
        expected_version: Option<i32>,
    ) -> Result<Order> {
        let amendment = Amendment::SetAdjustments { adjustments, expected_version };
        self.amend_as_admin(actor, id, amendment).await
    }

    /// Moves the deadline later.
    pub async fn extend(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        seconds: i32,
        expected_version: Option<i32>,
        idempotency_key: Option<&str>,
    ) -> Result<Order> {
        check_range("seconds", seconds, 1..=MAX_EXTENSION_SECONDS)?;
        let input = (id, seconds, expected_version);
        let key = idempotency_key
            .map(|key| {
                IdempotencyKey::new("idempotencyKey", key, [&actor.name, "orderExtend"], &input)
            })
            .transpose()?;
        self.amend_as_admin(actor, id, Amendment::Extend { seconds, expected_version, key }).await
    }

    /// Opens a payment attempt, during which the address and the adjustments cannot change. An
    /// order is paid at once if its total is zero, or if the money has arrived already.
    pub async fn begin_payment(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        begin: BeginPayment,
    ) -> Result<Order> {
        reference::check(&begin.reference)?;
        check_range("graceSeconds", begin.grace_seconds, 0..=MAX_GRACE_SECONDS)?;
        self.amend_as_admin(actor, id, Amendment::BeginPayment(begin)).await
    }

    /// Closes the payment attempt, so that the address and the adjustments can change again. The
    /// shop must have closed the provider's payment page first.
    pub async fn abort_payment(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        reference: String,
    ) -> Result<Order> {
        self.amend_as_admin(actor, id, Amendment::AbortPayment { reference }).await
    }

    pub async fn cancel(self: &Arc<Self>, access: &Access, id: OrderId) -> Result<Order> {
        self.change(access.clone(), id, ChangeKind::Cancel).await
    }

    /// Records a pretend payment of the order's total, which is then handled like a real one.
    pub async fn pay_in_sandbox(self: &Arc<Self>, access: &Access, id: OrderId) -> Result<Order> {
        if !self.sandbox_payments {
            return Err(Error::Forbidden("Sandbox payments are switched off."));
        }
        self.change(access.clone(), id, ChangeKind::PayInSandbox).await
    }

    /// Records a payment that an admin reports, even if the order id or the amount is wrong. It is
    /// in the order's currency, or in the shop's default if there is no such order.
    pub async fn mark_paid(
        self: &Arc<Self>,
        actor: &Actor,
        claimed_order: &str,
        amount: Decimal,
        reference: String,
    ) -> Result<MarkedPaid> {
        reference::check(&reference)?;
        let incoming = IncomingPayment {
            provider: provider::MANUAL.into(),
            reference,
            claimed_order: claimed_order.into(),
            money: Money { amount, currency: self.currency.code.into() },
        };
        let job = OrderChange {
            order_id: claimed_order.parse().ok(),
            access: Some(Access::Admin(actor.clone())),
            change: ChangeKind::MarkPaid(incoming),
        };
        let mut changed = self.submit(job).await?;
        let order = changed.order.take();
        let payment = changed.into_payment()?;
        let is_this_payment =
            payment.amount.0 == amount && payment.order_id == order.as_ref().map(|order| order.id);
        if !is_this_payment {
            let message = "Another payment has this reference.";
            return Err(UserErrorCode::IdempotencyKeyReused
                .because(message)
                .at("reference")
                .into());
        }
        Ok(MarkedPaid { order, mistake: admins_mistake(&payment) })
    }

    /// Records a parcel, unless the order has the same one already.
    pub async fn record_parcel(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        mut new: NewParcel,
    ) -> Result<Order> {
        new.normalize()?;
        self.change(Access::Admin(actor.clone()), id, ChangeKind::RecordParcel(new)).await
    }

    pub async fn add_note(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        text: &str,
    ) -> Result<Order> {
        let new = NewNote::by(actor, text)?;
        self.change(Access::Admin(actor.clone()), id, ChangeKind::AddNote(new)).await
    }

    async fn amend_as_admin(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        amendment: Amendment,
    ) -> Result<Order> {
        self.change(Access::Admin(actor.clone()), id, ChangeKind::Amend(amendment)).await
    }

    async fn change(
        self: &Arc<Self>,
        access: Access,
        id: OrderId,
        change: ChangeKind,
    ) -> Result<Order> {
        let job = OrderChange { order_id: Some(id), access: Some(access), change };
        Ok(self.submit(job).await?.order.ok_or_else(order_not_found)?)
    }

    /// Makes the change in a shared transaction if it can be made there, and else in its own.
    pub(super) async fn submit(self: &Arc<Self>, job: OrderChange) -> Result<Changed> {
        // Writing an audit entry sets the form's `has_logged` flag in memory, and a rollback does
        // not reset it. A batch may roll back and run again, so a dashboard change runs alone.
        let may_share = job.admin().is_none_or(|actor| actor.via != Via::Dashboard);
        let job = Arc::new(job);
        if may_share && let InBatch::Made(changed) = self.changes.run(job.clone()).await? {
            return Ok(*changed);
        }
        let mut retries = 0;
        loop {
            let tx = self.infra.db.begin().await?;
            // The box keeps the future of every caller small.
            match OrderChange::commit_alone(self, tx, job.clone()).boxed().await {
                // A late payment has met another order of its customer that is just ending.
                Err(Error::Unavailable { server: Server::Rushcart, .. })
                    if retries < MAX_RETRIES =>
                {
                    retries += 1;
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                answer => return answer,
            }
        }
    }
}

fn admins_mistake(payment: &Payment) -> Option<UserError> {
    let owed_back = |why| format!("{why} The payment is recorded, to be refunded.");
    match payment.flag? {
        PaymentFlag::UnknownOrder => {
            let message = owed_back("There is no order with this id.");
            Some(UserErrorCode::NotFound.because(message).at("id"))
        }
        PaymentFlag::WrongAmount => {
            let message = owed_back("This is not the order's total.");
            Some(UserErrorCode::AmountMismatch.because(message).at("amount"))
        }
        PaymentFlag::Late | PaymentFlag::Cancelled | PaymentFlag::Second => None,
    }
}
