//! What a payment does to its order. Money that arrives is always recorded, once; if it cannot pay
//! the order, it is flagged to be given back.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::domain::order::{
    Locked, Order, Orders, TimelineEvent,
    lifecycle::{self, Outcome, Trigger},
    money_back::LockedPayment,
};
use crate::{
    common::{
        error::{Result, check_text},
        ids::new_id,
    },
    domain::{
        audit_log::{Action, Actor},
        payment::{IncomingPayment, Payment, PaymentFlag, PaymentStatus, lock_reference},
    },
    infra::{
        db::{self, DecimalText, Tx},
        stats::Metric,
    },
};

pub(in crate::domain::order) const MAX_REFERENCE_CHARS: usize = 255;

pub struct Recorded {
    /// The earlier record, if the provider has reported this payment before.
    pub payment: Payment,
    pub order: Option<Order>,
}

impl Orders {
    /// `actor` is the admin who vouches for the payment, if no provider does.
    pub async fn record_payment(
        self: &Arc<Self>,
        actor: Option<&Actor>,
        incoming: IncomingPayment,
    ) -> Result<Recorded> {
        check_text("reference", &incoming.reference, MAX_REFERENCE_CHARS)?;
        let mut tx = self.infra.db.begin().await?;
        lock_reference(&mut tx, incoming.provider, &incoming.reference).await?;
        let locked = match incoming.order_id.parse() {
            Ok(id) => self.lock(&mut tx, id).await?,
            Err(_) => None,
        };
        self.record_payment_in(tx, actor, locked, incoming).await
    }

    pub(in crate::domain::order) async fn record_payment_in(
        self: &Arc<Self>,
        mut tx: Tx,
        actor: Option<&Actor>,
        locked: Option<Locked>,
        incoming: IncomingPayment,
    ) -> Result<Recorded> {
        let (mut order, now) = match locked {
            Some(Locked { order, now }) => (Some(order), now),
            None => (None, db::now(&tx).await?),
        };
        let effect = self.payment_effect(&mut tx, order.as_ref(), &incoming).await?;
        let is_from_webhook = incoming.is_from_webhook();
        let payment = new_payment(incoming, order.as_ref(), effect.err(), now);
        if let Some(first) = payment.insert_once(&mut tx).await? {
            return Ok(Recorded { payment: first, order });
        }

        order.iter_mut().for_each(|order| order.payments.push(payment.clone().into()));
        match effect {
            Ok(trigger) => {
                self.trigger(&mut tx, order.as_mut_slice(), trigger, now).await?;
            }
            Err(flag) => {
                if let Some(order) = &mut order {
                    order.head.save(&mut tx, now).await?;
                }
                let (detail, event) = (format!("{payment} ({flag})"), TimelineEvent::RefundDue);
                self.record_change(&mut tx, order.as_slice(), event, &detail, now)?;
                self.publish_refund_due(&mut tx, &payment, order.as_ref(), now)?;
            }
        }
        if let Some(actor) = actor {
            let number = order.as_ref().map(|order| order.number.to_string()).unwrap_or_default();
            let detail = match payment.flag {
                None => format!("Paid with {payment}."),
                Some(flag) => {
                    format!("Recorded {payment}. {}, so it must be refunded.", flag.reason())
                }
            };
            let is_stray = payment.flag.is_some();
            let action =
                if is_stray { Action::StrayPaymentRecorded } else { Action::OrderMarkedPaid };
            actor.log(&mut tx, action, number, detail).await?;
        }
        let mut locked = LockedPayment { history: payment.into(), order, now };
        if is_from_webhook {
            self.attach_early_events(&mut tx, &mut locked).await?;
        }
        tx.commit().await?;
        let (payment, order) = (locked.history.payment, locked.order);
        self.infra.stats.counter(Metric::Payment, payment.flag.map_or("PAID", Into::into)).add(1);
        Ok(Recorded { payment, order })
    }

    pub(in crate::domain::order) fn is_right_amount(
        &self,
        order: &Order,
        incoming: &IncomingPayment,
    ) -> bool {
        incoming.currency == self.currency.code
            && incoming.amount == self.currency.decimal(order.total)
    }

    /// The trigger that pays the order, or why this money cannot.
    async fn payment_effect(
        &self,
        tx: &mut Tx,
        order: Option<&Order>,
        incoming: &IncomingPayment,
    ) -> Result<Result<Trigger, PaymentFlag>> {
        let Some(order) = order else { return Ok(Err(PaymentFlag::UnknownOrder)) };
        if !self.is_right_amount(order, incoming) {
            return Ok(Err(PaymentFlag::WrongAmount));
        }
        let trigger = self.payment_trigger(tx, order).await?;
        Ok(match lifecycle::outcome(order.status, trigger) {
            Outcome::RefundDue(flag) => Err(flag),
            _ => Ok(trigger),
        })
    }
}

/// `flag` is why it pays nothing, if it does not.
pub(in crate::domain::order) fn new_payment(
    incoming: IncomingPayment,
    order: Option<&Order>,
    flag: Option<PaymentFlag>,
    now: DateTime<Utc>,
) -> Payment {
    let printable = incoming.order_id.chars().filter(|char| !char.is_control());
    Payment {
        id: new_id(),
        provider: incoming.provider.into(),
        reference: incoming.reference,
        order_id: order.map(|order| order.id),
        claimed_order: printable.take(MAX_REFERENCE_CHARS).collect(),
        amount: DecimalText(incoming.amount),
        currency: incoming.currency,
        status: if flag.is_none() { PaymentStatus::Paid } else { PaymentStatus::RefundDue },
        flag,
        received_at: now,
        marked_refunded_at: None,
    }
}
