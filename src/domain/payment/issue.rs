//! An issue: money that a provider has reported, and that a person must look at.
//!
//! An issue is stored with the event that causes it, and deleted with the one that resolves it.
//! Otherwise it stays open until an admin dismisses it. `review` has what admins do with issues.

use chrono::{DateTime, Utc};

use super::{Dispute, IncomingPayment, PaymentHistory, Refund};
use crate::{
    common::{
        clock, digest,
        ids::{OrderId, PaymentIssueId, new_id},
    },
    infra::db::{DecimalText, Tx, prelude::*, schema::payment_issues, statement, text_enum},
};

text_enum! {
    pub enum IssueKind {
        UnmatchedPayment, UnmatchedRefund, UnmatchedDispute,
        ConflictingPayment, ConflictingRefund, ConflictingDispute,
        FailedRefund, StaleAdjustments,
    }
}

impl IssueKind {
    pub const UNMATCHED: [Self; 3] =
        [Self::UnmatchedPayment, Self::UnmatchedRefund, Self::UnmatchedDispute];

    pub fn reason(self) -> &'static str {
        match self {
            Self::UnmatchedPayment => "This payment names no order of this shop",
            Self::UnmatchedRefund => "This refund is of a payment that the shop does not have",
            Self::UnmatchedDispute => "This dispute is of a payment that the shop does not have",
            Self::ConflictingPayment => "A payment of another order or amount has this reference",
            Self::ConflictingRefund => "A refund of another payment or amount has this reference",
            Self::ConflictingDispute => "A dispute of another payment or amount has this reference",
            Self::FailedRefund => "This refund failed, so the customer does not have the money",
            Self::StaleAdjustments => "The order was paid with another address's shipping and tax",
        }
    }

    fn is_conflict(self) -> bool {
        matches!(
            self,
            Self::ConflictingPayment | Self::ConflictingRefund | Self::ConflictingDispute
        )
    }
}

#[derive(Debug, Clone, Queryable, Selectable)]
#[diesel(table_name = payment_issues)]
pub struct PaymentIssue {
    pub id: PaymentIssueId,
    pub kind: IssueKind,
    pub provider: String,
    /// The provider's id for the payment, refund or dispute that has the issue.
    pub reference: String,
    /// The provider's id for that payment, or for the payment of that refund or dispute.
    pub payment_reference: String,
    pub order_id: Option<OrderId>,
    pub amount: DecimalText,
    pub currency: String,
    /// Tells apart the conflicting reports that share a reference. It is empty for other kinds.
    fingerprint: String,
    pub created_at: DateTime<Utc>,
    pub dismissed_at: Option<DateTime<Utc>>,
}

/// What a provider has reported of a payment, a refund or a dispute.
struct Report<'a> {
    provider: &'a str,
    reference: &'a str,
    payment_reference: &'a str,
    /// The order or the payment that the report says it belongs to.
    belongs_to: &'a str,
    amount: DecimalText,
    currency: &'a str,
}

impl PaymentIssue {
    pub fn of_payment(kind: IssueKind, payment: &IncomingPayment) -> Self {
        let report = Report {
            provider: &payment.provider,
            reference: &payment.reference,
            payment_reference: &payment.reference,
            belongs_to: &payment.claimed_order,
            amount: DecimalText(payment.money.amount),
            currency: &payment.money.currency,
        };
        Self::new(kind, &report)
    }

    pub fn of_refund(kind: IssueKind, refund: &Refund) -> Self {
        let report = Report {
            provider: &refund.provider,
            reference: &refund.reference,
            payment_reference: &refund.payment_reference,
            belongs_to: &refund.payment_reference,
            amount: refund.amount,
            currency: &refund.currency,
        };
        Self::new(kind, &report)
    }

    pub fn of_dispute(kind: IssueKind, dispute: &Dispute) -> Self {
        let report = Report {
            provider: &dispute.provider,
            reference: &dispute.reference,
            payment_reference: &dispute.payment_reference,
            belongs_to: &dispute.payment_reference,
            amount: dispute.amount,
            currency: &dispute.currency,
        };
        Self::new(kind, &report)
    }

    fn new(kind: IssueKind, report: &Report<'_>) -> Self {
        let amount = report.amount.to_string();
        let content = [report.belongs_to, amount.as_str(), report.currency].map(str::as_bytes);
        Self {
            id: new_id(),
            kind,
            provider: report.provider.into(),
            reference: report.reference.into(),
            payment_reference: report.payment_reference.into(),
            order_id: None,
            amount: report.amount,
            currency: report.currency.into(),
            fingerprint: if kind.is_conflict() { digest::text(&content) } else { String::new() },
            created_at: clock::now(),
            dismissed_at: None,
        }
    }

    pub fn on_order(self, order_id: Option<OrderId>) -> Self {
        Self { order_id, ..self }
    }

    /// Stores the issue when `tx` commits. If it is stored already, it can only become dismissed.
    pub fn save(&self, tx: &mut Tx) {
        let insert = statement(
            "INSERT INTO payment_issues (id, kind, provider, reference, payment_reference, order_id,
                                         amount, currency, fingerprint, created_at, dismissed_at)
             VALUES ($id, $kind, $provider, $reference, $payment_reference, $order_id,
                     $amount, $currency, $fingerprint, $created_at, $dismissed_at)
             ON CONFLICT (reference, provider, kind, fingerprint)
             DO UPDATE SET dismissed_at = excluded.dismissed_at
             WHERE payment_issues.dismissed_at IS NULL AND excluded.dismissed_at IS NOT NULL",
        )
        .bind("id", self.id.0)
        .bind("kind", <&str>::from(self.kind))
        .bind("provider", self.provider.clone())
        .bind("reference", self.reference.clone())
        .bind("payment_reference", self.payment_reference.clone())
        .bind("order_id", self.order_id)
        .bind("amount", self.amount.to_string())
        .bind("currency", self.currency.clone())
        .bind("fingerprint", self.fingerprint.clone())
        .bind("created_at", self.created_at)
        .bind("dismissed_at", self.dismissed_at);
        tx.defer(insert);
    }

    /// Makes the payment's open issues of failed refunds agree with its history when `tx` commits.
    pub fn track_failed_refunds(tx: &mut Tx, payment: &PaymentHistory) {
        if payment.last_failure().is_none() {
            return;
        }
        let failures = payment.unreplaced_failures();
        let delete_replaced = statement(
            "DELETE FROM payment_issues
             WHERE payment_reference = $payment AND provider = $provider AND kind = 'FAILED_REFUND'
               AND dismissed_at IS NULL AND reference <> ALL ($failures)",
        )
        .bind("payment", payment.reference.clone())
        .bind("provider", payment.provider.clone())
        .bind_each("failures", failures.iter().map(|refund| refund.reference.clone()));
        tx.defer(delete_replaced);
        for refund in failures {
            Self::of_refund(IssueKind::FailedRefund, refund).on_order(payment.order_id).save(tx);
        }
    }
}
