//! The rules of amendments, which are the changes that do not affect an order's status. This module
//! does no I/O.

use chrono::{DateTime, TimeDelta, Utc};
use rust_decimal::Decimal;

use crate::{
    common::error::{Message, Result, UserError, UserErrorCode},
    domain::{
        audit_log::Action,
        order::{
            Address, Adjustment, Order, PaymentAttempt, Status, TimelineDetail, TimelineEvent,
            model::{OrderRow, check_adjustments},
        },
    },
    infra::db::{Json, idempotency::IdempotencyKey},
};

/// The most amendments of one kind that an order can have. Each adds an entry to the timeline,
/// which is read without paging.
const MAX_AMENDMENTS_PER_KIND: i64 = 100;

pub enum Amendment {
    SetAddress { address: Address, expected_version: Option<i32> },
    SetAdjustments { adjustments: Vec<Adjustment<Decimal>>, expected_version: Option<i32> },
    Extend { seconds: i32, expected_version: Option<i32>, key: Option<IdempotencyKey> },
    BeginPayment(BeginPayment),
    AbortPayment { reference: String },
}

pub struct BeginPayment {
    /// The provider's id for its payment page, or for the payment itself.
    pub reference: String,
    pub expected_version: Option<i32>,
    /// If the shopper has less time left to pay than this, the deadline is extended to give them
    /// this much. That happens at most once for each order.
    pub grace_seconds: i32,
    pub require_address: bool,
}

/// What the rules need to know besides the order itself.
pub struct Circumstances {
    pub now: DateTime<Utc>,
    pub is_by_admin: bool,
    /// How many amendments of the same kind the order has had.
    pub earlier_of_its_kind: i64,
}

impl Amendment {
    /// Returns the order's row as the amendment leaves it, or `None` if the amendment repeats one
    /// that has been made.
    pub fn applied_to(
        &self,
        order: &Order,
        circumstances: &Circumstances,
    ) -> Result<Option<OrderRow>> {
        let mut row = order.row.clone();
        row.status = row.status_at(circumstances.now);
        if self.is_repeat(order, &row) {
            return Ok(None);
        }
        match self {
            Self::SetAddress { address, expected_version } => {
                if order.customer.is_erased() {
                    let message = "This order's customer has been erased, so it takes no address.";
                    return Err(invalid_state(message).into());
                }
                set_address(&mut row, address, circumstances)?;
                check_version(&row, *expected_version)?;
            }
            Self::SetAdjustments { adjustments, expected_version } => {
                let adjustments = check_adjustments(adjustments, row.currency)?;
                check_unpaid(&row)?;
                check_no_attempt(&row)?;
                check_version(&row, *expected_version)?;
                set_adjustments(&mut row, adjustments)?;
            }
            Self::Extend { seconds, expected_version, .. } => {
                check_unpaid(&row)?;
                check_version(&row, *expected_version)?;
                row.expires_at += TimeDelta::seconds((*seconds).into());
            }
            Self::BeginPayment(begin) => begin_payment(&mut row, begin, circumstances.now)?,
            Self::AbortPayment { reference } => abort_payment(&mut row, reference)?,
        }
        check_amendment_count(circumstances.earlier_of_its_kind)?;
        Ok(Some(row))
    }

    fn is_repeat(&self, order: &Order, row: &OrderRow) -> bool {
        let is_unpaid = row.status == Status::PendingPayment;
        match self {
            // The shop sends the shopper to its payment page whenever this call succeeds, so a
            // repeat must fail once the order has ended. The exception is an order that the
            // first call has paid.
            Self::BeginPayment(begin) => {
                (is_unpaid || is_free(row) || was_paid_as_payment_began(order))
                    && attempt_reference(row) == Some(&begin.reference)
            }
            Self::AbortPayment { .. } => is_unpaid && row.payment_attempt.is_none(),
            Self::SetAddress { .. } | Self::SetAdjustments { .. } | Self::Extend { .. } => false,
        }
    }

    pub fn timeline_event(&self) -> TimelineEvent {
        match self {
            Self::SetAddress { .. } => TimelineEvent::AddressSet,
            Self::SetAdjustments { .. } => TimelineEvent::AdjustmentsSet,
            Self::Extend { .. } => TimelineEvent::Extended,
            Self::BeginPayment(_) => TimelineEvent::PaymentBegun,
            Self::AbortPayment { .. } => TimelineEvent::PaymentAborted,
        }
    }

    pub fn audit_action(&self) -> Action {
        match self {
            Self::SetAddress { .. } => Action::OrderAddressSet,
            Self::SetAdjustments { .. } => Action::OrderAdjusted,
            Self::Extend { .. } => Action::OrderExtended,
            Self::BeginPayment(_) => Action::PaymentBegun,
            Self::AbortPayment { .. } => Action::PaymentAborted,
        }
    }

    /// What the timeline and the audit log say of the amendment, given the row that it led to.
    pub fn detail(&self, amended: &OrderRow) -> Option<TimelineDetail> {
        match self {
            Self::SetAddress { .. } => None,
            Self::SetAdjustments { .. } => Some(TimelineDetail::Total {
                amount: amended.money(amended.total).decimal(),
                currency: amended.currency.code.into(),
            }),
            Self::Extend { seconds, .. } => Some(TimelineDetail::Extension { seconds: *seconds }),
            Self::BeginPayment(BeginPayment { reference, .. })
            | Self::AbortPayment { reference } => {
                Some(TimelineDetail::PaymentPage { reference: reference.clone() })
            }
        }
    }
}

pub fn check_amendment_count(earlier_of_its_kind: i64) -> Result<(), UserError> {
    if earlier_of_its_kind < MAX_AMENDMENTS_PER_KIND {
        return Ok(());
    }
    let message =
        format!("An order can be changed in this way at most {MAX_AMENDMENTS_PER_KIND} times.");
    Err(UserErrorCode::LimitExceeded.because(message).at("id"))
}

fn set_address(
    row: &mut OrderRow,
    address: &Address,
    circumstances: &Circumstances,
) -> Result<(), UserError> {
    let is_correction = row.status == Status::Paid && circumstances.is_by_admin;
    if !is_correction {
        check_unpaid(row)?;
        check_no_attempt(row)?;
        let has_been_adjusted = row.adjustments_stale.is_some();
        if has_been_adjusted && row.shipping_address.as_ref() != Some(address) {
            row.adjustments_stale = Some(true);
        }
    }
    row.shipping_address = Json(Some(address.clone()));
    Ok(())
}

fn set_adjustments(row: &mut OrderRow, adjustments: Vec<Adjustment>) -> Result<()> {
    let mut total = row.money(row.subtotal).minus(row.money(row.discount))?;
    for adjustment in adjustments.iter().filter(|adjustment| !adjustment.included) {
        total = total.plus(row.money(adjustment.amount))?;
    }
    if total.is_negative() {
        let message = format!("The total would be {total}, which is below zero.");
        return Err(UserError::invalid("adjustments", message).into());
    }
    row.total = total.amount;
    row.adjustments = Json(adjustments);
    row.adjustments_stale = Some(false);
    Ok(())
}

fn begin_payment(
    row: &mut OrderRow,
    begin: &BeginPayment,
    now: DateTime<Utc>,
) -> Result<(), UserError> {
    if row.status != Status::PendingPayment {
        return Err(cannot_be("paid", row.status));
    }
    check_no_attempt(row)?;
    check_version(row, begin.expected_version)?;
    if row.adjustments_stale() {
        let message = "The address has changed since the adjustments were set. Set them again.";
        return Err(invalid_state(message));
    }
    if begin.require_address && row.shipping_address.is_none() {
        return Err(invalid_state("The order has no shipping address."));
    }
    let end_of_grace = now + TimeDelta::seconds(begin.grace_seconds.into());
    if end_of_grace > row.expires_at && !row.grace_given && !is_free(row) {
        row.expires_at = end_of_grace;
        row.grace_given = true;
    }
    row.payment_attempt =
        Json(Some(PaymentAttempt { reference: begin.reference.clone(), began_at: now }));
    Ok(())
}

fn abort_payment(row: &mut OrderRow, reference: &str) -> Result<(), UserError> {
    check_unpaid(row)?;
    if let Some(open) = attempt_reference(row).filter(|open| *open != reference) {
        let message = format!("The open payment attempt is another one: {open}.");
        return Err(UserErrorCode::InvalidState.because(message).at("reference"));
    }
    row.payment_attempt = Json(None);
    Ok(())
}

pub fn is_free(row: &OrderRow) -> bool {
    row.money(row.total).is_zero()
}

/// Whether beginning the payment found its money already there.
fn was_paid_as_payment_began(order: &Order) -> bool {
    let attempt_and_payment = order.payment_attempt.as_ref().zip(order.paying_payment());
    attempt_and_payment.is_some_and(|(attempt, payment)| {
        payment.reference == attempt.reference && payment.received_at == attempt.began_at
    })
}

fn attempt_reference(row: &OrderRow) -> Option<&str> {
    row.payment_attempt.as_ref().map(|attempt| attempt.reference.as_str())
}

fn check_unpaid(row: &OrderRow) -> Result<(), UserError> {
    match row.status {
        Status::PendingPayment => Ok(()),
        status => Err(cannot_be("changed", status)),
    }
}

/// Fails if a payment attempt is open, because the shopper may be paying for the order as it is.
fn check_no_attempt(row: &OrderRow) -> Result<(), UserError> {
    if row.payment_attempt.is_some() {
        return Err(invalid_state("A payment of this order has begun, and must be aborted first."));
    }
    Ok(())
}

fn check_version(row: &OrderRow, expected: Option<i32>) -> Result<(), UserError> {
    let Some(expected) = expected.filter(|expected| *expected != row.version) else {
        return Ok(());
    };
    let message = format!(
        "The order has changed since version {expected}, and is now at {}. Look at it again.",
        row.version
    );
    Err(UserErrorCode::VersionConflict.because(message).at("expectedVersion"))
}

/// The error for an action that the order's status does not allow. `participle` completes "An order
/// that is paid cannot be …", as `cancelled` does.
pub fn cannot_be(participle: &str, status: Status) -> UserError {
    invalid_state(
        Message::from("An order that is ")
            .then_status(status)
            .then(format!(" cannot be {participle}.")),
    )
}

fn invalid_state(message: impl Into<Message>) -> UserError {
    UserErrorCode::InvalidState.because(message).at("id")
}
