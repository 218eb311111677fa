//! A payment together with its refunds and disputes.

use diesel::pg::Pg;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::{Dispute, DisputeStatus, Payment, Refund, RefundStatus};
use crate::{
    common::{error::Result, money::with_decimals},
    infra::db::{Conn, Json, JsonSubquery, prelude::*, schema::payments},
};

/// A row of `payments` as a [`PaymentHistory`]. One statement sees one snapshot, so the payment's
/// status always agrees with its refunds and disputes.
const AS_JSON: &str = "json_build_object(
    'payment', payments,
    'refunds', ARRAY (SELECT refunds FROM refunds WHERE payment_id = payments.id ORDER BY created_at, id),
    'disputes', ARRAY (SELECT disputes FROM disputes WHERE payment_id = payments.id ORDER BY created_at))";

#[derive(Debug, Clone, Deserialize)]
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
    /// In a query of `orders`, the list of each order's payments, oldest first. Payments that were
    /// recorded in one batch share a `received_at`, so their time-ordered ids break the tie.
    pub const OF_ORDER: JsonSubquery = JsonSubquery(&[
        "to_json(ARRAY (SELECT ",
        AS_JSON,
        " FROM payments WHERE order_id = orders.id ORDER BY received_at, id))",
    ]);

    /// Reads the payments that `rows` finds.
    pub async fn load(
        conn: &mut Conn,
        rows: payments::BoxedQuery<'static, Pg>,
    ) -> Result<Vec<Self>> {
        let found: Vec<Json<Self>> = rows.select(JsonSubquery(&[AS_JSON])).load(conn).await?;
        Ok(found.into_iter().map(|history| history.0).collect())
    }

    pub async fn by_reference(
        conn: &mut Conn,
        provider: &str,
        reference: &str,
    ) -> Result<Option<Self>> {
        let same = payments::provider
            .eq(provider.to_owned())
            .and(payments::reference.eq(reference.to_owned()));
        Ok(Self::load(conn, payments::table.filter(same).into_boxed()).await?.pop())
    }

    pub fn refund(&self, reference: &str) -> Option<&Refund> {
        self.refunds.iter().find(|refund| refund.reference == reference)
    }

    pub fn dispute(&self, reference: &str) -> Option<&Dispute> {
        self.disputes.iter().find(|dispute| dispute.reference == reference)
    }

    /// The sum of the lost disputes that are in the payment's currency, up to its amount.
    pub fn charged_back(&self) -> Decimal {
        let lost = self.disputes.iter().filter(|dispute| {
            dispute.status == DisputeStatus::Lost && dispute.currency == self.currency
        });
        let sum = lost.map(|dispute| dispute.amount.0).fold(Decimal::ZERO, Decimal::saturating_add);
        self.padded(sum.min(self.amount.0))
    }

    /// The sum of the successful refunds. It is capped at the payment's amount, even if the
    /// provider reports more.
    pub fn refunded(&self) -> Decimal {
        let sum = self.sum_of_refunds(|refund| refund.status == RefundStatus::Succeeded);
        self.padded(sum.min(self.amount.0))
    }

    /// Sums the refunds that are in the payment's currency, and for which `counts` is true.
    pub(super) fn sum_of_refunds(&self, counts: impl Fn(&Refund) -> bool) -> Decimal {
        let refunds =
            self.refunds.iter().filter(|refund| refund.currency == self.currency && counts(refund));
        refunds.map(|refund| refund.amount.0).fold(Decimal::ZERO, Decimal::saturating_add)
    }

    /// What can still be refunded.
    pub fn remaining(&self) -> Decimal {
        self.padded(self.amount.0 - self.refunded())
    }

    /// Gives an amount as many decimals as the payment's own, so that 9.9 reads 9.90.
    pub fn padded(&self, amount: Decimal) -> Decimal {
        with_decimals(amount, self.amount.0.scale())
    }

    /// Whether the whole amount has been refunded. A payment of zero never counts as refunded.
    pub fn is_fully_refunded(&self) -> bool {
        self.remaining().is_zero() && !self.amount.0.is_zero()
    }

    /// Whether the shop keeps nothing for which to ship: the whole amount is refunded or pending to
    /// be, or a dispute is lost. A payment of zero never counts as refunded.
    pub fn is_undone(&self) -> bool {
        let going_back = self.sum_of_refunds(|refund| refund.status != RefundStatus::Failed);
        (!self.amount.0.is_zero() && going_back >= self.amount.0)
            || self.disputes.iter().any(|dispute| dispute.status == DisputeStatus::Lost)
    }

    /// The status of the dispute that most needs attention, if there is any.
    pub fn dispute_status(&self) -> Option<DisputeStatus> {
        self.disputes.iter().map(|dispute| dispute.status).max()
    }
}
