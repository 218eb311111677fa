//! The events that tell the shop of its orders and payments. `docs/events.md` has their format,
//! which is public.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::domain::{
    event::{Event, EventType},
    order::{LineProgress, Order, Parcel, Status},
    payment::{Dispute, Payment, PaymentHistory, Refund},
};

/// The event for an order that has just been placed, paid, expired or cancelled.
pub fn status_reached(order: &Order, now: DateTime<Utc>) -> Event {
    let kind = match order.status {
        Status::PendingPayment => EventType::OrderCreated,
        Status::Paid => EventType::OrderPaid,
        Status::Expired => EventType::OrderExpired,
        Status::Cancelled => EventType::OrderCancelled,
    };
    Event::new(kind, now, json!({ "order": order_json(order) }))
}

/// The event for an order that has a new address, new adjustments, a new deadline or a new owner.
pub fn updated(order: &Order, now: DateTime<Utc>) -> Event {
    Event::new(EventType::OrderUpdated, now, json!({ "order": order_json(order) }))
}

/// The event for a payment that the shop must refund. `order` is `None` if the payment matched no
/// order.
pub fn refund_due(payment: &PaymentHistory, order: Option<&Order>, now: DateTime<Utc>) -> Event {
    let order = order.map(order_json);
    let data = json!({
        "payment": payment_json(payment),
        "amountDue": payment.held_after_pending().to_string(),
        "order": order,
    });
    Event::new(EventType::PaymentRefundDue, now, data)
}

/// What a report has changed about a refund.
pub struct RefundNews<'a> {
    pub refund: &'a Refund,
    /// Whether money has gone to the customer, or has come back because the refund failed.
    pub money_moved: bool,
    pub lines_added: bool,
}

pub fn refunded(
    news: &RefundNews<'_>,
    payment: &Payment,
    order: &Order,
    now: DateTime<Utc>,
) -> Event {
    let data = json!({
        "refund": refund_json(news.refund),
        "moneyMoved": news.money_moved,
        "linesAdded": news.lines_added,
        "order": order_json(order),
        "payment": payment_json(payment),
    });
    Event::new(EventType::OrderRefunded, now, data)
}

pub fn disputed(dispute: &Dispute, payment: &Payment, order: &Order, now: DateTime<Utc>) -> Event {
    let data = json!({
        "dispute": dispute_json(dispute),
        "order": order_json(order),
        "payment": payment_json(payment),
    });
    Event::new(EventType::OrderDisputed, now, data)
}

pub fn fulfilled(parcel: &Parcel, order: &Order, now: DateTime<Utc>) -> Event {
    let data = json!({ "fulfillment": parcel_json(parcel, order), "order": order_json(order) });
    Event::new(EventType::OrderFulfilled, now, data)
}

pub fn order_json(order: &Order) -> Value {
    let money = |amount| order.currency.decimal(amount).to_string();
    let lines = order.progress().into_iter().map(|LineProgress { line, units, .. }| {
        json!({
            "id": line.id(),
            "sku": line.sku,
            "name": line.name,
            "options": line.options,
            "attributes": line.attributes,
            "imageUrl": line.image_url,
            "quantity": line.quantity,
            "quantityDue": units.due,
            "unitPrice": money(line.unit_price),
            "discount": money(line.discount),
        })
    });
    let adjustments = order.adjustments.iter().map(|adjustment| {
        json!({
            "label": adjustment.label,
            "amount": money(adjustment.amount),
            "kind": adjustment.kind,
            "included": adjustment.included,
        })
    });
    let parcels = order.parcels.iter().map(|parcel| parcel_json(parcel, order));
    let customer = &order.customer;
    json!({
        "id": order.id,
        "number": order.number.to_string(),
        "status": order.status,
        "version": order.version,
        "customer": { "id": customer.id, "email": customer.email, "subject": customer.subject },
        "seckillId": order.seckill_id,
        "currencyCode": order.currency,
        "lines": Value::from_iter(lines),
        "subtotal": money(order.subtotal),
        "discountCode": order.discount_code,
        "discount": money(order.discount),
        "adjustments": Value::from_iter(adjustments),
        "adjustmentsStale": order.adjustments_stale(),
        "total": money(order.total),
        "paymentAttempt": order.payment_attempt,
        "payments": Value::from_iter(order.payments.iter().map(|payment| payment_json(payment))),
        "paymentStatus": order.payment_status(),
        "refunds": Value::from_iter(order.refunds().into_iter().map(refund_json)),
        "refundedTotal": order.refunded_total().to_string(),
        "dispute": order.dispute(),
        "fulfillmentStatus": order.fulfillment_status,
        "fulfillments": Value::from_iter(parcels),
        "shippingAddress": order.shipping_address,
        "attributes": order.attributes,
        "createdAt": order.created_at,
        "expiresAt": order.expires_at,
        "updatedAt": order.updated_at(),
        "paidAt": order.paid_at(),
    })
}

fn parcel_json(parcel: &Parcel, order: &Order) -> Value {
    let lines = order.contents_of(parcel).into_iter().map(|packed| {
        json!({ "lineId": packed.line.id(), "sku": packed.line.sku, "quantity": packed.quantity })
    });
    json!({
        "reference": parcel.reference,
        "lines": Value::from_iter(lines),
        "carrier": parcel.tracking.carrier,
        "trackingNumber": parcel.tracking.number,
        "trackingUrl": parcel.tracking.url,
        "createdAt": parcel.created_at,
    })
}

fn payment_json(payment: &Payment) -> Value {
    json!({
        "id": payment.id,
        "provider": payment.provider,
        "reference": payment.reference,
        "claimedOrderId": payment.claimed_order,
        "amount": payment.amount.to_string(),
        "currencyCode": payment.currency,
        "status": payment.status,
        "refundReason": payment.flag,
        "receivedAt": payment.received_at,
    })
}

fn dispute_json(dispute: &Dispute) -> Value {
    json!({
        "paymentId": dispute.payment_id,
        "reference": dispute.reference,
        "amount": dispute.amount.to_string(),
        "currencyCode": dispute.currency,
        "status": dispute.status,
    })
}

fn refund_json(refund: &Refund) -> Value {
    let lines = refund.lines.iter().map(|line| {
        json!({
            "lineId": line.line_id(),
            "sku": line.sku,
            "quantity": line.quantity,
            "restocked": line.restocked,
            "restockedEarlier": line.restocked_earlier,
        })
    });
    json!({
        "id": refund.id,
        "paymentId": refund.payment_id,
        "reference": refund.reference,
        "amount": refund.amount.to_string(),
        "currencyCode": refund.currency,
        "status": refund.status,
        "excess": refund.excess,
        "lines": Value::from_iter(lines),
        "createdAt": refund.created_at,
    })
}
