//! Records refunds and disputes. Rushcart moves no money: the shop refunds through its payment
//! provider, and then an admin or the provider's webhook reports the refund.
//!
//! Each report runs in its own transaction, which locks the payment and its order. `locked_payment`
//! applies the report to them, and `rules` validates the refunds that admins record.

mod locked_payment;
mod rules;

use std::{collections::BTreeSet, sync::Arc};

use rust_decimal::Decimal;

pub use self::{locked_payment::LockedPayment, rules::NewRefundLine};
use super::{
    Order, Orders, TimelineDetail, TimelineEvent,
    model::Transfer,
    read::Loaded,
    write::{OrderWrites, lock},
};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::PaymentId,
    },
    domain::{
        audit_log::{Action, Actor},
        payment::{
            Dispute, IssueKind, Money, Payment, PaymentHistory, PaymentIssue, PaymentStatus,
            Refund, RefundStatus, ReportedRefund, fold::Fold, reference, unmatched,
        },
    },
    infra::db::{Json, Locking, Tx, lock_names},
};

pub struct NewRefund {
    pub payment_id: PaymentId,
    /// The provider's id for the refund.
    pub reference: String,
    /// The amount, in the payment's currency.
    pub amount: Decimal,
    pub lines: Vec<NewRefundLine>,
}

/// What became of a provider's event about a refund or a dispute.
pub enum Matched {
    ToItsPayment,
    /// The event is kept until its payment arrives.
    NotYet,
    /// The event contradicts an earlier one, and is kept only as an issue of this kind.
    Conflict(IssueKind),
}

impl Orders {
    /// Records a refund that an admin reports. If a webhook has already reported a refund with this
    /// reference, this only adds the lines to it. If it has those lines already, this only restocks
    /// more of their units. Returns the payment's order, if it has one.
    pub async fn record_refund(
        self: &Arc<Self>,
        actor: &Actor,
        new: NewRefund,
    ) -> Result<Option<Order>> {
        reference::check(&new.reference)?;
        let mut tx = self.infra.db.begin().await?;
        let mut locked = lock_by_id(self, &mut tx, new.payment_id, "paymentId").await?;
        let payment = &locked.history;
        let mut lines = rules::resolve_lines(payment, locked.order.as_ref(), &new.lines)?;
        let known = payment.refund(&new.reference);
        match known {
            None => rules::check_amount(payment, new.amount, &lines)?,
            Some(known) if known.amount.0 != new.amount => {
                return Err(Refund::reference_reused().into());
            }
            Some(_) if lines.is_empty() => return Ok(locked.order),
            Some(_) => {}
        }
        let mut action = Action::RefundRecorded;
        if let Some(known) = known.filter(|known| !known.lines.is_empty()) {
            let Some(restocked) = rules::with_more_restocked(known, &lines)? else {
                return Ok(locked.order);
            };
            lines = restocked;
            action = Action::RefundRestocked;
        } else if let Some(order) = &locked.order {
            rules::check_units(order, &lines)?;
        }
        if let Some(order) = &locked.order {
            rules::claim_earlier_restocks(order, known, &mut lines);
        }

        let mut refund = Refund::new(ReportedRefund {
            provider: payment.provider.clone(),
            reference: new.reference,
            payment_reference: payment.reference.clone(),
            money: Money { amount: payment.padded(new.amount), currency: payment.currency.clone() },
            status: RefundStatus::Succeeded,
            reported_at: None,
        });
        refund.lines = Json(lines);
        let detail = TimelineDetail::from(&refund);
        actor.log(&mut tx, action, locked.order_number(), detail).await?;
        locked.payment().apply_refund(&mut tx, refund).await?;
        locked.commit(tx).await
    }

    /// Marks a `RefundDue` payment as refunded. Returns the payment's order, if it has one.
    pub async fn mark_refunded(
        self: &Arc<Self>,
        actor: &Actor,
        id: PaymentId,
    ) -> Result<Option<Order>> {
        let mut tx = self.infra.db.begin().await?;
        let mut locked = lock_by_id(self, &mut tx, id, "id").await?;
        if locked.history.status == PaymentStatus::Paid {
            let message = "This payment paid its order, and no refund is due.";
            return Err(UserErrorCode::InvalidState.because(message).at("id").into());
        }
        let payment =
            Transfer { amount: locked.history.held(), ..Transfer::from(&locked.history.payment) };
        if locked.history.mark_refunded(locked.writes.now) {
            locked.history.save_status(&mut tx).await?;
            let detail = TimelineDetail::MarkedRefunded { payment };
            actor
                .log(&mut tx, Action::PaymentRefunded, locked.order_number(), detail.clone())
                .await?;
            locked.payment().record_on_order(TimelineEvent::Refunded, detail);
        }
        locked.commit(tx).await
    }
}

/// Records what a provider reports of a refund.
pub async fn receive_refund(service: &Arc<Orders>, refund: Refund) -> Result<Matched> {
    let Refund { provider, reference, payment_reference, .. } = &refund;
    let mut tx = begin_report(service, provider, reference, payment_reference).await?;
    let locked = load_locked(service, &mut tx, provider, payment_reference).await?;
    if refund.contradicts_stored(&mut tx).await? {
        let issue = PaymentIssue::of_refund(IssueKind::ConflictingRefund, &refund);
        return keep_conflict(tx, issue, locked).await;
    }
    let Some(mut locked) = locked else {
        let mut waiting = Refund::unmatched(&mut tx, provider, payment_reference).await?;
        unmatched::keep(&mut tx, &PaymentIssue::of_refund(IssueKind::UnmatchedRefund, &refund));
        refund.fold_into(&mut waiting).save(&mut tx).await?;
        tx.commit().await?;
        return Ok(Matched::NotYet);
    };
    let mut payment = locked.payment();
    let needs_another_refund = payment.apply_refund(&mut tx, refund).await?;
    if needs_another_refund {
        payment.publish_refund_due();
    }
    locked.commit(tx).await?;
    Ok(Matched::ToItsPayment)
}

/// Records what a provider reports of a dispute.
pub async fn receive_dispute(service: &Arc<Orders>, dispute: Dispute) -> Result<Matched> {
    let Dispute { provider, reference, payment_reference, .. } = &dispute;
    let mut tx = begin_report(service, provider, reference, payment_reference).await?;
    let locked = load_locked(service, &mut tx, provider, payment_reference).await?;
    if dispute.contradicts_stored(&mut tx).await? {
        let issue = PaymentIssue::of_dispute(IssueKind::ConflictingDispute, &dispute);
        return keep_conflict(tx, issue, locked).await;
    }
    let Some(mut locked) = locked else {
        let mut waiting = Dispute::unmatched(&mut tx, provider, payment_reference).await?;
        unmatched::keep(&mut tx, &PaymentIssue::of_dispute(IssueKind::UnmatchedDispute, &dispute));
        dispute.fold_into(&mut waiting).save(&mut tx).await?;
        tx.commit().await?;
        return Ok(Matched::NotYet);
    };
    let mut payment = locked.payment();
    let needs_refund = payment.apply_dispute(&mut tx, dispute).await?;
    if needs_refund {
        payment.publish_refund_due();
    }
    locked.commit(tx).await?;
    Ok(Matched::ToItsPayment)
}

/// Begins the transaction for a provider's report of a refund or a dispute. Besides the payment's
/// reference it locks the report's own, which a report about another payment may reuse.
async fn begin_report(
    service: &Orders,
    provider: &str,
    own_reference: &str,
    payment_reference: &str,
) -> Result<Tx> {
    reference::check(own_reference)?;
    reference::check(payment_reference)?;
    let own_name = reference::lock_name(provider, own_reference);
    let payments_name = reference::lock_name(provider, payment_reference);
    let tx = service.infra.db.begin().await?;
    lock_names(&tx, BTreeSet::from([own_name, payments_name]), Locking::Wait).await?;
    Ok(tx)
}

async fn keep_conflict(
    mut tx: Tx,
    issue: PaymentIssue,
    locked: Option<LockedRows<'_>>,
) -> Result<Matched> {
    let issue = issue.on_order(locked.and_then(|locked| locked.history.order_id));
    issue.save(&mut tx);
    tx.commit().await?;
    Ok(Matched::Conflict(issue.kind))
}

/// The payment and the order that a transaction has locked, with its buffered changes to the order.
struct LockedRows<'a> {
    history: PaymentHistory,
    order: Option<Order>,
    writes: OrderWrites<'a>,
}

impl<'a> LockedRows<'a> {
    fn payment(&mut self) -> LockedPayment<'_, 'a> {
        LockedPayment {
            history: &mut self.history,
            order: self.order.as_mut(),
            writes: &mut self.writes,
        }
    }

    /// The subject of an audit entry, which is empty for a payment without an order.
    fn order_number(&self) -> String {
        self.order.as_ref().map(|order| order.number.to_string()).unwrap_or_default()
    }

    async fn commit(mut self, mut tx: Tx) -> Result<Option<Order>> {
        self.writes.defer(&mut tx).await?;
        tx.commit().await?;
        Ok(self.order)
    }
}

/// Loads the payment whose reference `tx` has locked, locks and loads its order, and expires that
/// if it is overdue. Returns `None` if there is no such payment, and none can then be recorded
/// until the transaction ends.
async fn load_locked<'a>(
    service: &'a Arc<Orders>,
    tx: &mut Tx,
    provider: &str,
    payment_reference: &str,
) -> Result<Option<LockedRows<'a>>> {
    let Some(mut history) = PaymentHistory::by_reference(tx, provider, payment_reference).await?
    else {
        return Ok(None);
    };
    let Loaded { mut orders, now } =
        lock::and_load(tx, history.order_id.as_slice(), Locking::Wait).await?;
    let mut order = orders.pop();
    let mut writes = OrderWrites::new(service, now);
    if let Some(order) = &mut order {
        // An erasure locks only the order, and may have renamed the refunds' lines during the wait.
        if let Some(current) = order.payments.iter().find(|payment| payment.id == history.id) {
            history.clone_from(current);
        }
        writes.expire_if_overdue(order);
    }
    Ok(Some(LockedRows { history, order, writes }))
}

/// Locks and loads a payment and its order. `field` is the name of the input field that held `id`,
/// for the error if there is no such payment.
async fn lock_by_id<'a>(
    service: &'a Arc<Orders>,
    tx: &mut Tx,
    id: PaymentId,
    field: &str,
) -> Result<LockedRows<'a>> {
    let unknown = || UserErrorCode::NotFound.because("There is no payment with this id.").at(field);
    let payment = Payment::find(tx, id).await?.ok_or_else(unknown)?;
    reference::lock(tx, &payment.provider, &payment.reference).await?;
    let locked = load_locked(service, tx, &payment.provider, &payment.reference).await?;
    Ok(locked.ok_or_else(unknown)?)
}
