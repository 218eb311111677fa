//! Refunds and disputes, as an order and a payment show them.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};

use super::line::shown_id;
use crate::{
    api::graphql::{scalars::DateTime, shared::Money},
    domain::payment,
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "payment::RefundStatus")]
enum RefundStatus {
    Pending,
    /// The money went back. Only refunds with this status count towards `refundedTotal`.
    Succeeded,
    /// It failed or was cancelled. This is final.
    Failed,
}

/// How a cardholder's dispute with their bank stands.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "payment::DisputeStatus")]
pub enum DisputeStatus {
    Open,
    /// Decided for the shop, or closed without a chargeback.
    Won,
    Lost,
}

/// A refund of all or part of a payment. It may still be pending, or have failed.
#[derive(SimpleObject)]
pub struct Refund {
    id: ID,
    payment_id: ID,
    /// The provider's own id for the refund.
    reference: String,
    amount: Money,
    status: RefundStatus,
    /// Whether the provider reported more than was left to refund of the payment, or a different
    /// currency.
    excess: bool,
    #[graphql(complexity = "5 * child_complexity")]
    lines: Vec<RefundLine>,
    /// When Rushcart first recorded the refund.
    created_at: DateTime,
}

struct RefundLine(payment::RefundLine);

#[Object]
impl RefundLine {
    /// The `OrderLine.id` of the line that these units are from.
    async fn line_id(&self, ctx: &Context<'_>) -> ID {
        shown_id(ctx, &self.0.sku, &self.0.line_id())
    }

    async fn sku(&self) -> &str {
        &self.0.sku
    }

    async fn quantity(&self) -> i32 {
        self.0.quantity
    }

    /// Whether these units went back into the product's stock, with this refund or with a failed
    /// one that it replaces.
    async fn restocked(&self) -> bool {
        self.0.restocked
    }
}

impl From<&payment::Refund> for Refund {
    fn from(refund: &payment::Refund) -> Self {
        Self {
            id: refund.id.into(),
            payment_id: refund.payment_id.unwrap_or_default().into(),
            reference: refund.reference.clone(),
            amount: Money::reported(refund.amount.0, &refund.currency),
            status: refund.status.into(),
            excess: refund.excess,
            lines: refund.lines.iter().cloned().map(RefundLine).collect(),
            created_at: refund.created_at.into(),
        }
    }
}
