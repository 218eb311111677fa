//! The payment webhooks, refunds, and money that needs a person.

use super::Caller::{Admin, Customer};
use super::Case;
use super::orders::{PAYMENT, a_paid_order, an_order};

const RECORDED: &str = r#""recorded":true"#;
const STRIPE_REFUND: &str = r#"{ "id": "re_$unique", "payment_intent": "$unique",
    "amount": 1000, "currency": "usd", "status": "succeeded" }"#;
const STRIPE_DISPUTE: &str = r#"{ "id": "dp_$unique", "payment_intent": "$unique",
    "amount": 1000, "currency": "usd", "status": "needs_response" }"#;
const MONEY_BACK: &str = r#"{ "paymentReference": "$unique", "reference": "back-$unique",
    "amount": "10.00", "currencyCode": "USD" }"#;
const VERDICT: &str = r#"{ "paymentReference": "$unique", "reference": "back-$unique",
    "amount": "10.00", "currencyCode": "USD", "status": "lost" }"#;

pub fn cases() -> Vec<Case> {
    vec![
        a_paid_order(),
        a_refund().named("refund"),
        a_dispute().named("dispute"),
        a_dispute().webhook("dispute.closed", VERDICT).named("verdict"),
        paid_through_stripe(),
        paid_through_stripe()
            .stripe("refund.updated", STRIPE_REFUND)
            .gives(RECORDED)
            .named("refund"),
        paid_through_stripe()
            .stripe("charge.dispute.created", STRIPE_DISPUTE)
            .gives(RECORDED)
            .named("dispute"),
        with_payment_id(a_paid_order())
            .mutation(
                Admin,
                r#"refundRecord(input: { paymentId: $paymentId, reference: $fresh, amount: "4" })"#,
                "order { refundedTotal { amount } }",
            )
            .gives("4.00"),
        a_late_payment()
            .mutation(Admin, "paymentMarkRefunded(id: $paymentId)", "order { paymentStatus }")
            .gives("REFUNDED"),
        Case::new()
            .query(
                Admin,
                "payments(status: PAID, first: 100)",
                "nodes { reference amount { amount } refunds { id } }",
            )
            .gives("reference"),
        an_issue().query(Admin, "paymentIssues", "nodes { id kind reference }").gives("$issueId"),
        an_issue()
            .mutation(Admin, "paymentIssueDismiss(id: $issueId)", "paymentIssue { id dismissedAt }")
            .gives("$issueId"),
        an_issue()
            .mutation(
                Admin,
                "paymentAssign(reference: $unique, orderId: $orderId)",
                "order { status }",
            )
            .gives(r#""status":"PAID""#),
    ]
}

pub fn a_refund() -> Case {
    a_paid_order().webhook("refund.succeeded", MONEY_BACK)
}

pub fn a_dispute() -> Case {
    a_paid_order().webhook("dispute.opened", MONEY_BACK)
}

fn paid_through_stripe() -> Case {
    let intent = r#"{ "id": "$unique", "amount_received": 1000, "currency": "usd",
        "metadata": { "order_id": "$orderId" } }"#;
    an_order().stripe("payment_intent.succeeded", intent).gives(r#""status":"PAID""#)
}

pub fn with_payment_id(case: Case) -> Case {
    case.query(Admin, "order(id: $orderId)", "payments { id }").keep("paymentId", "/payments/0/id")
}

/// Pays an order that was cancelled, so that a refund is due.
pub fn a_late_payment() -> Case {
    let cancelled = an_order().mutation(Customer, "orderCancel(id: $orderId)", "");
    with_payment_id(cancelled.webhook("payment.succeeded", PAYMENT).gives("REFUND_DUE"))
}

/// Makes an unpaid order, and a payment for it that does not name it.
pub fn an_issue() -> Case {
    let intent =
        r#"{ "id": "$unique", "amount_received": 1000, "currency": "usd", "metadata": {} }"#;
    an_order()
        .stripe("payment_intent.succeeded", intent)
        .gives(r#""recorded":false"#)
        .sql(r#"SELECT id::text AS "issueId" FROM payment_issues WHERE reference = '$unique'"#)
}
