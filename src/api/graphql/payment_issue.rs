//! Money that a person must look at, and what they can do about it.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};

use super::{
    context::{admin, shop},
    order::OrderPayload,
    scalars::{DateTime, id_or_nil},
    shared::{Money, PayloadParts, UserError, catch_user_errors, connection, page_cost},
};
use crate::{common::error::Result, domain::payment, infra::db::page::PageRequest};

/// Why money needs a person. More kinds may be added.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "payment::IssueKind")]
enum PaymentIssueKind {
    /// Stripe reported a payment that names no order of this shop.
    UnmatchedPayment,
    /// A refund belongs to a payment that is not recorded.
    UnmatchedRefund,
    /// A dispute belongs to a payment that is not recorded.
    UnmatchedDispute,
    /// A payment was reported with the reference of one that has another order or amount.
    ConflictingPayment,
    /// A refund was reported with the reference of one that has another payment or amount.
    ConflictingRefund,
    /// A dispute was reported with the reference of one that has another payment or amount.
    ConflictingDispute,
    /// A paid order's refund failed, and no later refund has made up for it.
    FailedRefund,
    /// An order was paid while its `adjustmentsStale` was true.
    StaleAdjustments,
}

pub struct PaymentIssue(payment::PaymentIssue);

/// Money that a provider reported, and that a person must look at.
#[Object]
impl PaymentIssue {
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    async fn kind(&self) -> PaymentIssueKind {
        self.0.kind.into()
    }

    async fn provider(&self) -> &str {
        &self.0.provider
    }

    /// The provider's own id for the payment, refund or dispute that has the issue.
    async fn reference(&self) -> &str {
        &self.0.reference
    }

    /// The provider's own id for that payment, or for the payment of that refund or dispute.
    async fn payment_reference(&self) -> &str {
        &self.0.payment_reference
    }

    /// The order that the issue concerns, if one is known.
    async fn order_id(&self) -> Option<ID> {
        self.0.order_id.map(Into::into)
    }

    async fn amount(&self) -> Money {
        Money::reported(self.0.amount.0, &self.0.currency)
    }

    async fn created_at(&self) -> DateTime {
        self.0.created_at.into()
    }

    /// Null while the issue is open.
    async fn dismissed_at(&self) -> Option<DateTime> {
        self.0.dismissed_at.map(Into::into)
    }
}

connection!(PaymentIssueConnection, PaymentIssue, payment::PaymentIssue);

#[derive(SimpleObject)]
struct PaymentIssuePayload {
    payment_issue: Option<PaymentIssue>,
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct PaymentIssueQuery;

#[Object]
impl PaymentIssueQuery {
    /// Admin only. The open issues, or else the dismissed ones, newest first.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn payment_issues(
        &self,
        ctx: &Context<'_>,
        #[graphql(default)] dismissed: bool,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<PaymentIssueConnection> {
        admin(ctx)?;
        let request = PageRequest::new(first, after.as_deref())?;
        Ok(shop(ctx).payments.issues(dismissed, request).await?.into())
    }
}

#[derive(Default)]
pub struct PaymentIssueMutation;

#[Object]
impl PaymentIssueMutation {
    /// Admin only. Takes an issue off the list of open ones. Repeating the call changes nothing.
    async fn payment_issue_dismiss(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<PaymentIssuePayload> {
        let admin = admin(ctx)?;
        let dismissed = shop(ctx).payments.dismiss_issue(&admin, id_or_nil(&id)).await;
        let PayloadParts { value: issue, user_errors } = catch_user_errors(dismissed)?;
        Ok(PaymentIssuePayload { payment_issue: issue.map(PaymentIssue), user_errors })
    }

    /// Admin only. Records the UNMATCHED_PAYMENT with this `reference` as a payment for an order,
    /// which it pays if it can. Without `orderId`, it is recorded as REFUND_DUE. Repeating the call
    /// changes nothing.
    async fn payment_assign(
        &self,
        ctx: &Context<'_>,
        reference: String,
        order_id: Option<ID>,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let order_id = order_id.as_ref().map(id_or_nil);
        let assigned =
            Box::pin(shop(ctx).orders.assign_payment(&admin, &reference, order_id)).await;
        let PayloadParts { value: order, user_errors } = catch_user_errors(assigned)?;
        Ok(PayloadParts { value: order.flatten(), user_errors }.into())
    }
}
