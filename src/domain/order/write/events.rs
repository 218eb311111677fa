//! The events that tell the shop of its orders and payments. `docs/events.md` has their format,
//! which is public.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::domain::order::{Adjustment, Order, Orders, TimelineEvent, money_back::LockedPayment};
use crate::{
    common::error::Result,
    domain::{
        event::Event,
        payment::{Dispute, Payment, Refund},
    },
    infra::db::Tx,
};

impl Orders {
    pub(in crate::domain::order) fn publish(
        &self,
        tx: &mut Tx,
        orders: &[Order],
        what: TimelineEvent,
        now: DateTime<Utc>,
    ) -> Result<()> {
        use TimelineEvent::*;
        let kind = match what {
            Created => "order.created",
            Paid => "order.paid",
            Expired => "order.expired",
            Cancelled => "order.cancelled",
            // Whether these send an event depends on what changed.
            Extended | AddressSet | AdjustmentsSet | PaymentBegun | PaymentAborted | RefundDue
            | Refunded | RefundUpdated | RefundFailed | Disputed => return Ok(()),
        };
        let event = |order| Event::new(kind, now, json!({ "order": self.order_json(order) }));
        self.events.publish(tx, &orders.iter().map(event).collect::<Vec<_>>())
    }

    /// Tells the shop of a new address, new adjustments or a new deadline.
    pub(in crate::domain::order) fn publish_update(
        &self,
        tx: &mut Tx,
        order: &Order,
    ) -> Result<()> {
        let data = json!({ "order": self.order_json(order) });
        self.events.publish(tx, &[Event::new("order.updated", order.updated_at(), data)])
    }

    /// Tells the shop that it owes this payment back. There is no order if the payment named none of ours.
    pub fn publish_refund_due(
        &self,
        tx: &mut Tx,
        payment: &Payment,
        order: Option<&Order>,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let data = json!({ "payment": payment_json(payment), "order": order.map(|order| self.order_json(order)) });
        self.events.publish(tx, &[Event::new("payment.refund_due", now, data)])
    }

    pub(in crate::domain::order) fn publish_refund(
        &self,
        tx: &mut Tx,
        locked: &LockedPayment,
        refund: &Refund,
    ) -> Result<()> {
        self.publish_about_payment(
            tx,
            "order.refunded",
            locked,
            json!({ "refund": refund_json(refund) }),
        )
    }

    pub(in crate::domain::order) fn publish_dispute(
        &self,
        tx: &mut Tx,
        locked: &LockedPayment,
        dispute: &Dispute,
    ) -> Result<()> {
        let dispute = json!({
            "paymentId": dispute.payment_id,
            "reference": dispute.reference,
            "amount": dispute.amount.to_string(),
            "currencyCode": dispute.currency,
            "status": dispute.status,
        });
        self.publish_about_payment(tx, "order.disputed", locked, json!({ "dispute": dispute }))
    }

    fn publish_about_payment(
        &self,
        tx: &mut Tx,
        kind: &'static str,
        LockedPayment { history, order, now }: &LockedPayment,
        mut data: Value,
    ) -> Result<()> {
        let Some(order) = order else { return Ok(()) };
        (data["order"], data["payment"]) = (self.order_json(order), payment_json(history));
        self.events.publish(tx, &[Event::new(kind, *now, data)])
    }

    pub(in crate::domain::order) fn order_json(&self, order: &Order) -> Value {
        let money = |amount| self.currency.decimal(amount).to_string();
        let lines = order.lines.iter().map(|line| {
            json!({ "sku": line.sku, "name": line.name, "quantity": line.quantity, "unitPrice": money(line.unit_price) })
        });
        let adjustments = order.adjustments.iter().map(|Adjustment { label, amount, kind, included }| {
            json!({ "label": label, "amount": money(*amount), "kind": kind, "included": included })
        });
        json!({
            "id": order.id,
            "number": order.number.to_string(),
            "status": order.status,
            "version": order.version,
            "customer": { "id": order.customer.id, "email": order.customer.email, "subject": order.customer.subject },
            "seckillId": order.seckill_id,
            "currencyCode": self.currency.code,
            "lines": Value::from_iter(lines),
            "subtotal": money(order.subtotal),
            "adjustments": Value::from_iter(adjustments),
            "adjustmentsStale": order.adjustments_stale(),
            "total": money(order.total),
            "paymentAttempt": order.payment_attempt,
            "payments": Value::from_iter(order.payments.iter().map(|payment| payment_json(payment))),
            "paymentStatus": order.payment_status(),
            "refunds": Value::from_iter(order.refunds().into_iter().map(refund_json)),
            "refundedTotal": order.refunded_total(self.currency).to_string(),
            "dispute": order.dispute(),
            "shippingAddress": order.shipping_address,
            "attributes": order.attributes,
            "createdAt": order.created_at,
            "expiresAt": order.expires_at,
            "updatedAt": order.updated_at(),
            "paidAt": order.paid_at(),
        })
    }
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

fn refund_json(refund: &Refund) -> Value {
    json!({
        "id": refund.id,
        "paymentId": refund.payment_id,
        "reference": refund.reference,
        "amount": refund.amount.to_string(),
        "currencyCode": refund.currency,
        "status": refund.status,
        "excess": refund.excess,
        "lines": refund.lines,
        "createdAt": refund.created_at,
    })
}
