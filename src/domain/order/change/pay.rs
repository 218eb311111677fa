//! What a payment does to its order. Money that arrives is always recorded, once. If it cannot pay
//! the order, it is flagged to be given back.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::Arc,
};

use chrono::{DateTime, Utc};

use super::{late_payment::can_retake_units, request::OrderChange};
use crate::{
    common::{error::Result, ids::new_id, money::Currency},
    domain::{
        order::{
            Order, Status, TimelineDetail, TimelineEvent,
            lifecycle::{self, Effect, Trigger},
            refund::LockedPayment,
            write::{OrderWrites, events},
        },
        payment::{
            IncomingPayment, IssueKind, Money, Payment, PaymentFlag, PaymentHistory, PaymentIssue,
            PaymentStatus, reference, unmatched,
        },
    },
    infra::{
        Infra,
        db::{Conn, DecimalText, Tx},
        stats::Metric,
    },
};

/// The payments of one batch: those that were recorded before under its references, and its own.
#[derive(Default)]
pub struct BatchPayments {
    by_lock_name: HashMap<String, Payment>,
    /// The references whose refund or dispute has arrived before their payment.
    with_early_events: HashSet<String>,
    /// Money that named no order, and whose reference one of the batch's changes begins.
    unmatched: Vec<IncomingPayment>,
    unsaved: Vec<Payment>,
}

impl BatchPayments {
    /// What this reads stays true while `conn` holds the locks on the jobs' references.
    pub async fn load(conn: &Conn, jobs: &[Arc<OrderChange>]) -> Result<Self> {
        let incoming = jobs.iter().filter_map(|job| job.incoming_payment());
        let reported = Vec::from_iter(incoming.map(|payment| payment.reference.clone()));
        let begun =
            Vec::from_iter(jobs.iter().filter_map(|job| job.begun_reference().map(String::from)));
        let (payments, unmatched) =
            tokio::join!(Self::load_reported(conn, reported), unmatched::payments(conn, begun));
        let payments = payments?;
        Ok(Self { unmatched: unmatched?, ..payments })
    }

    async fn load_reported(conn: &Conn, references: Vec<String>) -> Result<Self> {
        if references.is_empty() {
            return Ok(Self::default());
        }
        let (recorded, with_early_events) = tokio::join!(
            Payment::by_references(conn, references.clone()),
            reference::with_early_events(conn, references),
        );
        let mut payments = Self::default();
        for payment in recorded? {
            payments.remember(payment);
        }
        payments.with_early_events = with_early_events?;
        Ok(payments)
    }

    /// The first record of this payment, if it is a repeat.
    pub fn first_record<'a>(
        &'a self,
        incoming: &IncomingPayment,
        order: Option<&'a Order>,
    ) -> Option<&'a Payment> {
        // The reference of a payment without money was not looked up, but its order has it.
        self.by_lock_name.get(&incoming.lock_name()).or_else(|| {
            let mut payments = order?.payments.iter().map(|history| &history.payment);
            payments.find(|payment| {
                payment.provider == incoming.provider && payment.reference == incoming.reference
            })
        })
    }

    /// Whether [`Self::record`] may make round trips of its own for this payment, for which the
    /// rest of a batch should not wait.
    pub fn is_slow(
        &self,
        incoming: &IncomingPayment,
        order: Option<&Order>,
        now: DateTime<Utc>,
    ) -> bool {
        let is_late = order.is_some_and(|order| order.status_at(now) == Status::Expired);
        is_late || self.has_early_events(incoming)
    }

    pub fn is_unmatched(&self, reference: &str) -> bool {
        self.unmatched.iter().any(|payment| payment.reference == reference)
    }

    /// Takes the unmatched payment with this reference, which the caller must then record.
    pub fn claim_unmatched(&mut self, reference: &str) -> Option<IncomingPayment> {
        let position = self.unmatched.iter().position(|payment| payment.reference == reference)?;
        // Its refunds and disputes were not looked up, so recording it must look for them.
        self.with_early_events.insert(reference.into());
        Some(self.unmatched.swap_remove(position))
    }

    fn has_early_events(&self, incoming: &IncomingPayment) -> bool {
        incoming.is_from_webhook() && self.with_early_events.contains(&incoming.reference)
    }

    /// Records a payment that is no repeat, and pays the order with it if it can.
    pub async fn record(
        &mut self,
        tx: &mut Tx,
        writes: &mut OrderWrites<'_>,
        mut order: Option<&mut Order>,
        incoming: &IncomingPayment,
    ) -> Result<Payment> {
        let verdict = match order.as_deref_mut() {
            Some(order) => judge(tx, writes, order, &incoming.money).await?,
            None => PaymentVerdict::OwedBack(PaymentFlag::UnknownOrder),
        };
        let payment = new_payment(incoming, order.as_deref(), verdict, writes.now);
        self.remember(payment.clone());
        self.unsaved.push(payment.clone());

        if let Some(order) = order.as_deref_mut() {
            order.payments.push(payment.clone().into());
            match verdict {
                PaymentVerdict::Pays(trigger) => {
                    writes.trigger(order, trigger);
                    if order.adjustments_stale() {
                        let issue = PaymentIssue::of_payment(IssueKind::StaleAdjustments, incoming);
                        issue.on_order(Some(order.id)).save(tx);
                    }
                }
                PaymentVerdict::OwedBack(flag) => {
                    let detail = TimelineDetail::StrayPayment { payment: (&payment).into(), flag };
                    writes.save(order);
                    writes.add_to_timeline(order, TimelineEvent::RefundDue, Some(detail));
                }
            }
        }
        if !self.has_early_events(incoming) {
            if payment.flag.is_some() {
                let history = payment.clone().into();
                let event = events::refund_due(&history, order.as_deref(), writes.now);
                writes.publish(event);
            }
            return Ok(payment);
        }
        // Refunds and disputes refer to the payment's row, so that must exist first.
        self.write(tx, writes.infra());
        tx.send_deferred().await?;
        let mut history = PaymentHistory::from(payment);
        LockedPayment { history: &mut history, order, writes }.attach_early_events(tx).await?;
        Ok(history.payment)
    }

    /// Stores the new payments with the commit of `tx`, and counts them after it.
    pub fn write(&mut self, tx: &mut Tx, infra: &Arc<Infra>) {
        let new = mem::take(&mut self.unsaved);
        Payment::insert_all(tx, &new);
        let infra = infra.clone();
        tx.after_commit(move || {
            for alike in new.chunk_by(|payment, next| payment.flag == next.flag) {
                let label = alike[0].flag.map_or("PAID", Into::into);
                infra.stats.counter(Metric::Payment, label).add(alike.len() as u64);
            }
        });
    }

    fn remember(&mut self, payment: Payment) {
        let lock_name = reference::lock_name(&payment.provider, &payment.reference);
        self.by_lock_name.insert(lock_name, payment);
    }
}

/// A payment of the order's total for which no money moves. Its reference follows from the order's
/// id, so the order's lock is enough to keep it from being recorded twice.
pub fn without_money(provider: &str, order: &Order) -> IncomingPayment {
    IncomingPayment {
        provider: provider.into(),
        reference: format!("{provider}-{}", order.id),
        claimed_order: order.id.to_string(),
        money: order.money(order.total).into(),
    }
}

/// The payment that an admin has reported, with its amount read in the order's currency.
pub fn in_currency_of(
    order: Option<&Order>,
    reported: &IncomingPayment,
) -> Result<IncomingPayment> {
    let currency = match order {
        Some(order) => order.currency,
        None => Currency::parse("amount", &reported.money.currency)?,
    };
    let amount = currency.total("amount", reported.money.amount)?;
    Ok(IncomingPayment { money: amount.of(currency).into(), ..reported.clone() })
}

pub fn is_total_of(order: &Order, money: &Money) -> bool {
    let total = order.money(order.total);
    money.currency == total.currency.code && money.amount == total.decimal()
}

#[derive(Clone, Copy)]
enum PaymentVerdict {
    /// The money pays the order, by this trigger.
    Pays(Trigger),
    OwedBack(PaymentFlag),
}

/// Decides what the money does, after expiring the order if it is overdue.
async fn judge(
    tx: &mut Tx,
    writes: &mut OrderWrites<'_>,
    order: &mut Order,
    money: &Money,
) -> Result<PaymentVerdict> {
    writes.expire_if_overdue(order);
    if !is_total_of(order, money) {
        return Ok(PaymentVerdict::OwedBack(PaymentFlag::WrongAmount));
    }
    let trigger = Trigger::Payment { can_retake_units: can_retake_units(tx, writes, order).await? };
    Ok(match lifecycle::effect(order.status, trigger) {
        Effect::RefundDue(flag) => PaymentVerdict::OwedBack(flag),
        _ => PaymentVerdict::Pays(trigger),
    })
}

fn new_payment(
    incoming: &IncomingPayment,
    order: Option<&Order>,
    verdict: PaymentVerdict,
    now: DateTime<Utc>,
) -> Payment {
    let flag = match verdict {
        PaymentVerdict::Pays(_) => None,
        PaymentVerdict::OwedBack(flag) => Some(flag),
    };
    Payment {
        id: new_id(),
        provider: incoming.provider.clone(),
        reference: incoming.reference.clone(),
        order_id: order.map(|order| order.id),
        claimed_order: incoming.printable_claim(),
        amount: DecimalText(incoming.money.amount),
        currency: incoming.money.currency.clone(),
        status: if flag.is_none() { PaymentStatus::Paid } else { PaymentStatus::RefundDue },
        flag,
        received_at: now,
        marked_refunded_at: None,
        marked_amount: None,
        mark_overturned_at: None,
    }
}
