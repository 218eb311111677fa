//! Refunds and disputes, as an order and a payment show them.

use async_graphql::{Enum, ID, SimpleObject};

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

#[derive(SimpleObject)]
struct RefundLine {
    /// The `OrderLine.id` of the line that these units are from.
    line_id: ID,
    sku: String,
    quantity: i32,
    /// Whether these units went back into the product's stock.
    restocked: bool,
}

impl From<&payment::Refund> for Refund {
    fn from(refund: &payment::Refund) -> Self {
        let line = |line: &payment::RefundLine| RefundLine {
            line_id: line.line_id().into(),
            sku: line.sku.to_string(),
            quantity: line.quantity,
            restocked: line.restocked,
        };
        Self {
            id: refund.id.into(),
            payment_id: refund.payment_id.unwrap_or_default().into(),
            reference: refund.reference.clone(),
            amount: Money::reported(refund.amount.0, &refund.currency),
            status: refund.status.into(),
            excess: refund.excess,
            lines: refund.lines.iter().map(line).collect(),
            created_at: refund.created_at.into(),
        }
    }
}
