//! Money that matches nothing yet: a payment whose order is unknown, or a refund or a dispute whose
//! payment is. Each waits as an issue, which recording the payment deletes.
//!
//! Whoever stores or claims such money must hold the lock on the payment's reference.

use super::{IncomingPayment, IssueKind, Money, PaymentIssue, provider::stripe, reference};
use crate::{
    common::error::Result,
    infra::db::{Conn, Tx, prelude::*, schema::payment_issues, statement},
};

/// Only Stripe's payments can be unmatched, since every other way to report one names its order.
pub const PROVIDER: &str = stripe::NAME;

/// The name of the lock on the reference that an unmatched payment may have.
pub fn lock_name(payment_reference: &str) -> String {
    reference::lock_name(PROVIDER, payment_reference)
}

/// Stores an issue of an unmatched kind when `tx` commits.
pub fn keep(tx: &mut Tx, issue: &PaymentIssue) {
    issue.save(tx);
    dismiss_with_payment(tx, issue);
}

/// If the issue's payment is dismissed as another system's, so are its refunds and disputes.
pub(super) fn dismiss_with_payment(tx: &mut Tx, issue: &PaymentIssue) {
    let update = statement(
        "UPDATE payment_issues AS issue SET dismissed_at = now() FROM payment_issues AS payment
         WHERE payment.reference = $payment AND payment.provider = $provider
           AND payment.kind = 'UNMATCHED_PAYMENT' AND payment.dismissed_at IS NOT NULL
           AND issue.payment_reference = payment.reference AND issue.provider = payment.provider
           AND issue.kind IN ('UNMATCHED_REFUND', 'UNMATCHED_DISPUTE') AND issue.dismissed_at IS NULL",
    )
    .bind("payment", issue.payment_reference.clone())
    .bind("provider", issue.provider.clone());
    tx.defer(update);
}

/// The unmatched payments that have these references, whether or not they were dismissed.
pub async fn payments(mut conn: &Conn, references: Vec<String>) -> Result<Vec<IncomingPayment>> {
    if references.is_empty() {
        return Ok(Vec::new());
    }
    let issues: Vec<PaymentIssue> = payment_issues::table
        .filter(payment_issues::reference.eq_any(references))
        .filter(payment_issues::provider.eq(PROVIDER))
        .filter(payment_issues::kind.eq(IssueKind::UnmatchedPayment))
        .select(PaymentIssue::as_select())
        .load(&mut conn)
        .await?;
    let payment = |issue: PaymentIssue| IncomingPayment {
        provider: issue.provider,
        reference: issue.reference,
        claimed_order: String::new(),
        money: Money { amount: issue.amount.0, currency: issue.currency },
    };
    Ok(issues.into_iter().map(payment).collect())
}
