//! An order and its parts.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};

use super::{
    fulfillment::{Fulfillment, FulfillmentStatus},
    line::{OrderLine, personal_attributes},
    payment::{Payment, PaymentStatus},
    pricing::{Adjustment, PaymentAttempt},
    refund::{DisputeStatus, Refund},
    support::OrderNote,
};
use crate::{
    api::graphql::{
        account::Customer,
        address::Address,
        answer_size::count_list,
        context::{caller, shop},
        scalars::DateTime,
        shared::{Attribute, Money},
    },
    common::error::Result,
    domain::order,
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "order::Status")]
pub enum OrderStatus {
    /// Its stock is held until expiresAt.
    PendingPayment,
    Paid,
    /// The deadline passed without payment. A late payment still pays the order if its stock, its
    /// limits and its code's use can all be taken again, and it is not a seckill order.
    Expired,
    Cancelled,
}

pub struct Order(pub order::Order);

/// What a customer has ordered, at the names and prices of that moment. All its amounts are in the
/// currency of the cart or the ticket that it came from.
#[Object]
impl Order {
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The order's number, which is short enough to read out on the phone.
    async fn number(&self) -> String {
        self.0.number.to_string()
    }

    /// Grows with every change. Send it as `expectedVersion` to change only what you have seen.
    async fn version(&self) -> i32 {
        self.0.version
    }

    async fn status(&self) -> OrderStatus {
        self.0.status.into()
    }

    /// Whether the order is paid. REFUNDED once all the money has been given back. An extra or
    /// wrong payment for a PAID or PENDING_PAYMENT order does not change this, and shows only in
    /// `payments`.
    async fn payment_status(&self) -> PaymentStatus {
        self.0.payment_status().into()
    }

    /// For a claimed order, this is the account, but its `email` is the one that the guest gave.
    async fn customer(&self, ctx: &Context<'_>) -> Customer {
        let customer = &self.0.customer;
        if caller(ctx).sees_personal_data() {
            customer.into()
        } else {
            Customer::anonymous(ctx, customer)
        }
    }

    #[graphql(complexity = "5 * child_complexity")]
    async fn lines(&self, ctx: &Context<'_>) -> Result<Vec<OrderLine<'_>>> {
        let lines = &self.0.lines;
        let text_bytes = |line: &order::OrderLine| {
            line.name.len() + line.image_url.as_ref().map_or(0, String::len)
        };
        count_list(ctx, lines.len(), lines.iter().map(text_bytes).sum()).await?;
        let shown = self.0.progress().into_iter().map(|progress| OrderLine {
            order: &self.0,
            line: progress.line,
            quantity_due: progress.units.due,
        });
        Ok(shown.collect())
    }

    /// The sum of the lines' totals, before any discount.
    async fn subtotal(&self) -> Money {
        self.0.money(self.0.subtotal).into()
    }

    /// The code that the cart had at checkout. Null for a key that has none of the scopes catalog,
    /// orders and customers.
    async fn discount_code(&self, ctx: &Context<'_>) -> Option<&str> {
        self.0.discount_code.as_deref().filter(|_| caller(ctx).sees_orders_codes())
    }

    /// What the code takes off the subtotal. It is never negative, and the lines' discounts add up
    /// to it.
    async fn discount(&self) -> Money {
        self.0.money(self.0.discount).into()
    }

    async fn adjustments(&self, ctx: &Context<'_>) -> Result<Vec<Adjustment>> {
        let text_bytes = self.0.adjustments.iter().map(|stored| stored.label.len()).sum();
        count_list(ctx, self.0.adjustments.len(), text_bytes).await?;
        Ok(self
            .0
            .adjustments
            .iter()
            .map(|stored| Adjustment::new(stored, self.0.currency))
            .collect())
    }

    /// Whether the address has changed since the adjustments were set. While this is true,
    /// `orderPaymentBegin` is refused.
    async fn adjustments_stale(&self) -> bool {
        self.0.adjustments_stale()
    }

    /// The amount due: the subtotal, less the discount, plus the adjustments that are not
    /// `included`.
    async fn total(&self) -> Money {
        self.0.money(self.0.total).into()
    }

    /// The payment page that was opened for the order. Set by `orderPaymentBegin` and cleared by
    /// `orderPaymentAbort`. It stays set when the order is paid, expires or is cancelled.
    async fn payment_attempt(&self) -> Option<PaymentAttempt> {
        self.0.payment_attempt.0.clone().map(Into::into)
    }

    /// Every payment received for the order, oldest first.
    async fn payments(&self) -> Vec<Payment> {
        self.0.payments.iter().cloned().map(Payment).collect()
    }

    /// The refunds of all the order's payments, of every status, oldest first.
    async fn refunds(&self) -> Vec<Refund> {
        self.0.refunds().into_iter().map(Into::into).collect()
    }

    /// How much of `total` has been refunded. Only refunds of the payment that paid the order
    /// count.
    async fn refunded_total(&self) -> Money {
        Money::reported(self.0.refunded_total(), self.0.currency.code)
    }

    /// The status of a dispute of the order's payments, or null if there is none. With several
    /// disputes, OPEN takes precedence, then LOST.
    async fn dispute(&self) -> Option<DisputeStatus> {
        self.0.dispute().map(Into::into)
    }

    /// Whether the shop has anything to send. Ship an order only while it is DUE.
    async fn fulfillment_status(&self) -> FulfillmentStatus {
        self.0.fulfillment_status.into()
    }

    /// The parcels that were sent, oldest first.
    async fn fulfillments(&self, ctx: &Context<'_>) -> Result<Vec<Fulfillment<'_>>> {
        let parcels = &self.0.parcels;
        let text_bytes =
            |parcel: &order::Parcel| parcel.reference.len() + parcel.tracking.text_bytes();
        count_list(ctx, parcels.len(), parcels.iter().map(text_bytes).sum()).await?;
        Ok(parcels.iter().map(|parcel| Fulfillment { order: &self.0, parcel }).collect())
    }

    /// Where the order goes. Null if no address is set, or for an API key with neither the `orders`
    /// nor the `customers` scope.
    async fn shipping_address(&self, ctx: &Context<'_>) -> Option<Result<Address>> {
        let address =
            self.0.shipping_address.0.clone().filter(|_| caller(ctx).sees_personal_data())?;
        let counted = count_list(ctx, 1, address.text_bytes()).await;
        Some(counted.map(|()| address.into()))
    }

    /// The shop's own data on the order. Empty for an API key with neither the `orders` nor the
    /// `customers` scope.
    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        personal_attributes(ctx, &self.0.attributes).await
    }

    async fn created_at(&self) -> DateTime {
        self.0.created_at.into()
    }

    /// When the order, or one of its payments, refunds, disputes or parcels, last changed.
    async fn updated_at(&self) -> DateTime {
        self.0.updated_at().into()
    }

    /// When the order was paid. Null unless it is PAID.
    async fn paid_at(&self) -> Option<DateTime> {
        self.0.paid_at().map(Into::into)
    }

    /// The deadline for payment.
    async fn expires_at(&self) -> DateTime {
        self.0.expires_at.into()
    }

    /// The seckill in which the order was won. Null for any other order.
    async fn seckill_id(&self) -> Option<ID> {
        self.0.seckill_id.map(Into::into)
    }

    /// What staff have noted, oldest first. Empty except for an API key with the `orders` or the
    /// `customers` scope.
    #[graphql(complexity = "20 + 5 * child_complexity")]
    async fn notes(&self, ctx: &Context<'_>) -> Result<Vec<OrderNote>> {
        let caller = caller(ctx);
        if !(caller.is_staff() && caller.sees_personal_data()) {
            return Ok(Vec::new());
        }
        let notes = shop(ctx).orders.notes(self.0.id).await?;
        count_list(ctx, notes.len(), notes.iter().map(|note| note.text.len()).sum()).await?;
        Ok(notes.into_iter().map(Into::into).collect())
    }

    /// All that has happened to the order, oldest first. Only an API key gets NOTE_ADDED.
    #[graphql(complexity = "20 + 5 * child_complexity")]
    async fn timeline(&self, ctx: &Context<'_>) -> Result<Vec<OrderTimelineEntry>> {
        let mut stored = shop(ctx).orders.timeline(self.0.id).await?;
        if !caller(ctx).is_staff() {
            stored.retain(|entry| entry.event != order::TimelineEvent::NoteAdded);
        }
        let sees_details = caller(ctx).sees_personal_data();
        let timeline = Vec::from_iter(stored.iter().map(|entry| OrderTimelineEntry {
            at: entry.at.into(),
            event: entry.event.into(),
            detail: if sees_details { entry.detail_text() } else { String::new() },
        }));
        let text_bytes = timeline.iter().map(|entry| entry.detail.len()).sum();
        count_list(ctx, timeline.len(), text_bytes).await?;
        Ok(timeline)
    }
}

#[derive(SimpleObject)]
struct OrderTimelineEntry {
    at: DateTime,
    event: OrderTimelineEvent,
    /// Details of the event, for people to read. May be empty, and is always empty for an API key
    /// with neither the `orders` nor the `customers` scope.
    detail: String,
}

/// What happened to an order. More events may be added.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "order::TimelineEvent")]
enum OrderTimelineEvent {
    Created,
    Paid,
    Expired,
    Cancelled,
    Extended,
    AddressSet,
    AdjustmentsSet,
    RefundDue,
    Refunded,
    PaymentBegun,
    PaymentAborted,
    RefundUpdated,
    RefundFailed,
    Disputed,
    Claimed,
    Fulfilled,
    EmailSet,
    NoteAdded,
}

/// One tick of the time left to pay.
#[derive(SimpleObject)]
pub struct OrderCountdown {
    order_id: ID,
    status: OrderStatus,
    /// Seconds left to pay, rounded up. 0 once the order has left PENDING_PAYMENT.
    remaining_seconds: i32,
    expires_at: DateTime,
    server_time: DateTime,
}

impl From<order::Countdown> for OrderCountdown {
    fn from(tick: order::Countdown) -> Self {
        Self {
            order_id: tick.order_id.into(),
            status: tick.status.into(),
            remaining_seconds: tick.remaining_seconds.try_into().unwrap_or(i32::MAX),
            expires_at: tick.expires_at.into(),
            server_time: tick.server_time.into(),
        }
    }
}
