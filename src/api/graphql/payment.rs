//! Listing payments, and recording payments and refunds.

use async_graphql::{Context, ID, InputObject, Object};

use super::{
    context::{admin, order_access, shop},
    order::{OrderPayload, Payment, PaymentStatus},
    scalars::{Decimal, id_or_nil},
    shared::{
        PartialSuccess, PayloadParts, catch_user_errors, catch_user_errors_with_partial_success,
        connection, page_cost,
    },
};
use crate::{
    common::error::Result,
    domain::{
        order::{MarkedPaid, NewRefund, NewRefundLine},
        payment,
    },
    infra::db::page::PageRequest,
};

connection!(PaymentConnection, Payment, payment::PaymentHistory);

#[derive(InputObject)]
struct RefundInput {
    payment_id: ID,
    /// The provider's own id for the refund.
    reference: String,
    /// The amount refunded, in the payment's currency. At most the part of the payment that has not
    /// been refunded yet.
    amount: Decimal,
    /// The units that the refund is for. Each unit of the order can be refunded only once.
    lines: Option<Vec<RefundLineInput>>,
}

/// Units of one of the order's lines. Give `lineId` or `sku`.
#[derive(InputObject)]
struct RefundLineInput {
    /// The line's `OrderLine.id`.
    line_id: Option<ID>,
    /// Names the SKU's line without attributes, or else its only line.
    sku: Option<String>,
    quantity: i32,
    /// Puts the units back into the product's stock, if the line took any from it. Units that a
    /// failed refund has put back are not added again.
    #[graphql(default)]
    restock: bool,
}

#[derive(Default)]
pub struct PaymentQuery;

#[Object]
impl PaymentQuery {
    /// Admin only. Payments with one status, oldest first.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn payments(
        &self,
        ctx: &Context<'_>,
        status: PaymentStatus,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<PaymentConnection> {
        admin(ctx)?;
        let request = PageRequest::new(first, after.as_deref())?;
        let filter = payment::PaymentFilter::with_status(status.into());
        Ok(shop(ctx).payments.page(filter, request).await?.into())
    }
}

#[derive(Default)]
pub struct PaymentMutation;

#[Object]
impl PaymentMutation {
    /// Pays an order with a test payment, in which no money moves. FORBIDDEN unless sandbox
    /// payments are switched on.
    async fn order_pay_sandbox(&self, ctx: &Context<'_>, id: ID) -> Result<OrderPayload> {
        let access = order_access(ctx)?;
        Ok(catch_user_errors(shop(ctx).orders.pay_in_sandbox(&access, id_or_nil(&id)).await)?
            .into())
    }

    /// Admin only. Records a payment for an order, in the order's currency. Repeating a
    /// `reference` changes nothing. A wrong amount or an unknown order is reported in `userErrors`,
    /// but the payment is still recorded, as REFUND_DUE.
    async fn order_mark_paid(
        &self,
        ctx: &Context<'_>,
        id: ID,
        amount: Decimal,
        reference: String,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let marked = shop(ctx).orders.mark_paid(&admin, &id, amount.0, reference).await;
        let marked = marked.map(|MarkedPaid { order, mistake }| PartialSuccess {
            value: order,
            user_error: mistake,
        });
        Ok(catch_user_errors_with_partial_success(marked)?.into())
    }

    /// Admin only. Records that a payment flagged REFUND_DUE was given back.
    async fn payment_mark_refunded(&self, ctx: &Context<'_>, id: ID) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let marked = Box::pin(shop(ctx).orders.mark_refunded(&admin, id_or_nil(&id))).await;
        let PayloadParts { value: order, user_errors } = catch_user_errors(marked)?;
        Ok(PayloadParts { value: order.flatten(), user_errors }.into())
    }

    /// Admin only. Records a refund that the shop has made. Repeating the call changes nothing. If
    /// a webhook has already reported a refund with this `reference`, this only adds `lines` to it.
    /// To restock its units later, repeat the call with `restock` on those that have come back.
    async fn refund_record(&self, ctx: &Context<'_>, input: RefundInput) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let line = |RefundLineInput { line_id, sku, quantity, restock }| NewRefundLine {
            line_id: line_id.map(|id| id.0),
            sku,
            quantity,
            restock,
        };
        let refund = NewRefund {
            payment_id: id_or_nil(&input.payment_id),
            reference: input.reference,
            amount: input.amount.0,
            lines: input.lines.into_iter().flatten().map(line).collect(),
        };
        let recorded = Box::pin(shop(ctx).orders.record_refund(&admin, refund)).await;
        let PayloadParts { value: order, user_errors } =
            catch_user_errors(recorded.map_err(|error| error.fields_under("input")))?;
        Ok(PayloadParts { value: order.flatten(), user_errors }.into())
    }
}
