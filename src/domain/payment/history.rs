//! A payment together with its refunds and disputes.

use rust_decimal::Decimal;

use super::{Dispute, DisputeStatus, Payment, Refund, RefundStatus};
use crate::{
    common::{error::Result, money::with_decimals},
    infra::db::{
        Conn,
        prelude::*,
        schema::{disputes, refunds},
    },
};

#[derive(Debug, Clone)]
pub struct PaymentHistory {
    pub payment: Payment,
    /// All of the payment's refunds, whatever their status, oldest first.
    pub refunds: Vec<Refund>,
    pub disputes: Vec<Dispute>,
}

impl From<Payment> for PaymentHistory {
    fn from(payment: Payment) -> Self {
        Self { payment, refunds: Vec::new(), disputes: Vec::new() }
    }
}

impl std::ops::Deref for PaymentHistory {
    type Target = Payment;

    fn deref(&self) -> &Payment {
        &self.payment
    }
}

impl PaymentHistory {
    /// Loads the refunds and disputes of these payments. It takes one round trip, or none if there
    /// are no payments.
    pub async fn load(conn: &Conn, payments: Vec<Payment>) -> Result<Vec<Self>> {
        if payments.is_empty() {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(payments.iter().map(|payment| payment.id));
        let [for_refunds, for_disputes] = &mut [conn; 2];
        let refunds = refunds::table
            .filter(refunds::payment_id.eq_any(&ids))
            .order((refunds::created_at, refunds::id))
            .select(Refund::as_select())
            .load::<Refund>(for_refunds);
        let disputes = disputes::table
            .filter(disputes::payment_id.eq_any(&ids))
            .order(disputes::created_at)
            .select(Dispute::as_select())
            .load::<Dispute>(for_disputes);
        let (refunds, disputes) = tokio::join!(refunds, disputes);
        let mut refunds = refunds?;
        let mut disputes = disputes?;
        let history = |payment: Payment| Self {
            refunds: refunds
                .extract_if(.., |refund| refund.payment_id == Some(payment.id))
                .collect(),
            disputes: disputes
                .extract_if(.., |dispute| dispute.payment_id == Some(payment.id))
                .collect(),
            payment,
        };
        Ok(payments.into_iter().map(history).collect())
    }

    pub fn refund(&self, reference: &str) -> Option<&Refund> {
        self.refunds.iter().find(|refund| refund.reference == reference)
    }

    /// The sum of the successful refunds. It is capped at the payment's amount, even if the
    /// provider reports more.
    pub fn refunded(&self) -> Decimal {
        let sum = self.sum_of_refunds(|status| status == RefundStatus::Succeeded);
        with_decimals(sum.min(self.amount.0), self.amount.0.scale())
    }

    /// Sums the refunds that are in the payment's currency, and for whose status `counts` is true.
    pub(super) fn sum_of_refunds(&self, counts: impl Fn(RefundStatus) -> bool) -> Decimal {
        let refunds = self
            .refunds
            .iter()
            .filter(|refund| counts(refund.status) && refund.currency == self.currency);
        refunds.map(|refund| refund.amount.0).fold(Decimal::ZERO, Decimal::saturating_add)
    }

    /// What can still be refunded.
    pub fn remaining(&self) -> Decimal {
        with_decimals(self.amount.0 - self.refunded(), self.amount.0.scale())
    }

    /// Whether the whole amount has been refunded. A payment of zero never counts as refunded.
    pub fn is_fully_refunded(&self) -> bool {
        self.remaining().is_zero() && !self.amount.0.is_zero()
    }

    /// The status of the dispute that most needs attention, if there is any.
    pub fn dispute_status(&self) -> Option<DisputeStatus> {
        self.disputes.iter().map(|dispute| dispute.status).max()
    }
}
