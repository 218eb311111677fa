//! A request to change one order, and its answer.

use super::amend::Amendment;
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrorCode},
        ids::{CustomerId, OrderId},
    },
    domain::{
        audit_log::Actor,
        order::{Access, NewParcel, Order, notes::NewNote},
        payment::{IncomingPayment, Payment, unmatched},
    },
    infra::db::idempotency::IdempotencyKey,
};

pub struct OrderChange {
    /// This is `None` for a payment that has no valid order id.
    pub order_id: Option<OrderId>,
    /// Who asks for the change, or `None` for a payment provider.
    pub access: Option<Access>,
    pub change: ChangeKind,
}

pub enum ChangeKind {
    Amend(Amendment),
    Cancel,
    /// Records the money, whether or not its order exists.
    Pay(IncomingPayment),
    /// Records the money if its order exists, and is refused otherwise.
    PayIfOrderExists(IncomingPayment),
    /// Records an amount that an admin reports. They name no currency, so the payment takes its
    /// order's once that is locked. Its own stands only if there is no such order.
    MarkPaid(IncomingPayment),
    PayInSandbox,
    RecordParcel(NewParcel),
    AddNote(NewNote),
}

impl OrderChange {
    pub fn admin(&self) -> Option<&Actor> {
        self.access.as_ref()?.admin()
    }

    pub fn may_reach(&self, owner: CustomerId) -> bool {
        self.access.as_ref().is_none_or(|access| access.reaches(owner))
    }

    /// The payment to record, if any.
    pub fn incoming_payment(&self) -> Option<&IncomingPayment> {
        match &self.change {
            ChangeKind::Pay(incoming)
            | ChangeKind::PayIfOrderExists(incoming)
            | ChangeKind::MarkPaid(incoming) => Some(incoming),
            ChangeKind::Amend(_)
            | ChangeKind::Cancel
            | ChangeKind::PayInSandbox
            | ChangeKind::RecordParcel(_)
            | ChangeKind::AddNote(_) => None,
        }
    }

    /// The reference of the payment that the change begins. Its money may have arrived already.
    pub fn begun_reference(&self) -> Option<&str> {
        match &self.change {
            ChangeKind::Amend(Amendment::BeginPayment(begin)) => Some(&begin.reference),
            _ => None,
        }
    }

    pub fn idempotency_key(&self) -> Option<&IdempotencyKey> {
        match &self.change {
            ChangeKind::Amend(Amendment::Extend { key, .. })
            | ChangeKind::AddNote(NewNote { key, .. }) => key.as_ref(),
            _ => None,
        }
    }

    /// The advisory lock that must be taken before the order's: that of the change's payment
    /// reference, or of its idempotency key.
    pub fn lock_name(&self) -> Option<String> {
        (self.incoming_payment().map(IncomingPayment::lock_name))
            .or_else(|| self.begun_reference().map(unmatched::lock_name))
            .or_else(|| self.idempotency_key().map(|key| key.id.clone()))
    }

    /// Whether the change could end the order, and so move its stock.
    pub fn may_end_order(&self) -> bool {
        match &self.change {
            ChangeKind::Amend(amendment) => matches!(amendment, Amendment::BeginPayment(_)),
            ChangeKind::Cancel
            | ChangeKind::Pay(_)
            | ChangeKind::PayIfOrderExists(_)
            | ChangeKind::MarkPaid(_)
            | ChangeKind::PayInSandbox => true,
            ChangeKind::RecordParcel(_) | ChangeKind::AddNote(_) => false,
        }
    }
}

pub struct Changed {
    /// The order after the change. It is `None` if there is no order, or if a payment provider sent
    /// the change.
    pub order: Option<Order>,
    /// The payment, if the change was one. For a repeat, this is the record that was created first.
    pub payment: Option<Payment>,
}

impl Changed {
    pub fn into_payment(self) -> Result<Payment> {
        self.payment.ok_or_else(|| Error::internal("a payment was answered without its record"))
    }
}

pub fn order_not_found() -> UserError {
    UserErrorCode::NotFound.because("There is no order with this id.").at("id")
}
