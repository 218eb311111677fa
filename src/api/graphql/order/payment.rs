//! A payment, as an order lists it and as the payment operations return it.

use async_graphql::{Enum, ID, Object};

use super::refund::{DisputeStatus, Refund};
use crate::{
    api::graphql::{scalars::DateTime, shared::Money},
    domain::payment,
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "payment::PaymentStatus")]
pub enum PaymentStatus {
    Unpaid,
    Paid,
    /// Money arrived but was not applied to an order, and must be refunded. `Payment.refundReason`
    /// says why.
    RefundDue,
    Refunded,
}

/// Why a payment was not applied to an order, and must be refunded.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "payment::PaymentFlag")]
enum RefundReason {
    /// The order had expired, and its stock, its limits or its code's use could not be taken again,
    /// or it was a seckill order.
    Late,
    /// The order had been cancelled.
    Cancelled,
    /// The order was already paid.
    Second,
    /// The amount was not the order's total, or not in the order's currency.
    WrongAmount,
    /// The payment named no order of this shop.
    UnknownOrder,
}

pub struct Payment(pub payment::PaymentHistory);

/// A payment that the shop received, whether or not it paid an order.
#[Object]
impl Payment {
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// Where the payment came from: `stripe`, `manual`, `sandbox`, `free` for an order whose total
    /// is zero, or the name that its event gave to /webhooks/payment, which is `webhook` by default.
    async fn provider(&self) -> &str {
        &self.0.provider
    }

    /// The provider's own id for the payment.
    async fn reference(&self) -> &str {
        &self.0.reference
    }

    /// The amount as the provider reported it, which may not be in the order's currency.
    async fn amount(&self) -> Money {
        Money::reported(self.0.amount.0, &self.0.currency)
    }

    /// The payment's refunds of every status, oldest first.
    async fn refunds(&self) -> Vec<Refund> {
        self.0.refunds.iter().map(Into::into).collect()
    }

    /// How much of the payment has been refunded. Never more than `amount`.
    async fn refunded_total(&self) -> Money {
        Money::reported(self.0.refunded(), &self.0.currency)
    }

    /// The status of the payment's dispute. Of several, OPEN counts before LOST, and LOST before WON.
    async fn dispute(&self) -> Option<DisputeStatus> {
        self.0.dispute_status().map(Into::into)
    }

    /// How much of the payment lost disputes have taken back. Never more than `amount`.
    async fn charged_back_total(&self) -> Money {
        Money::reported(self.0.charged_back(), &self.0.currency)
    }

    /// PAID if the payment paid its order, even after a refund. REFUND_DUE if it came too late
    /// (LATE), was for a cancelled order (CANCELLED) or an already paid one (SECOND), had the wrong
    /// amount or currency (WRONG_AMOUNT), or named no order of this shop (UNKNOWN_ORDER);
    /// `refundReason` says which. A REFUND_DUE payment becomes REFUNDED once it has gone back,
    /// by refunds or by a lost dispute.
    async fn status(&self) -> PaymentStatus {
        self.0.status.into()
    }

    /// Why the payment was not applied to an order. Null for a payment that paid its order.
    async fn refund_reason(&self) -> Option<RefundReason> {
        self.0.flag.map(Into::into)
    }

    /// The order that the payment was for. Null if it named no order of this shop.
    async fn order_id(&self) -> Option<ID> {
        self.0.order_id.map(Into::into)
    }

    async fn received_at(&self) -> DateTime {
        self.0.received_at.into()
    }
}
