//! What a refund or a dispute does to its order, whoever tells of it. Rushcart moves no money.

use std::{slice, sync::Arc};

use chrono::{DateTime, Utc};

use crate::domain::order::{Order, Orders, TimelineEvent};
use crate::{
    common::error::Result,
    domain::{
        catalog::stock::{Move, Moves},
        payment::{
            Dispute, Payment, PaymentHistory, PaymentStatus, Refund, RefundStatus, lock_reference,
        },
    },
    infra::db::{self, Tx},
};

/// A payment, and its order if it has one, which no other transaction can change.
pub(in crate::domain::order) struct LockedPayment {
    pub history: PaymentHistory,
    pub order: Option<Order>,
    pub now: DateTime<Utc>,
}

impl Orders {
    /// If there is no such payment, none can be recorded until the transaction ends.
    pub(in crate::domain::order) async fn lock_payment(
        self: &Arc<Self>,
        tx: &mut Tx,
        provider: &str,
        reference: &str,
    ) -> Result<Option<LockedPayment>> {
        lock_reference(tx, provider, reference).await?;
        let found = Payment::by_reference(tx, provider, reference).await?;
        let Some(history) = PaymentHistory::load(tx, Vec::from_iter(found)).await?.pop() else {
            return Ok(None);
        };
        let order = match history.order_id {
            Some(id) => self.lock(tx, id).await?.map(|locked| locked.order),
            None => None,
        };
        Ok(Some(LockedPayment { history, order, now: db::now(tx).await? }))
    }

    /// Gives a new payment the refunds and disputes that were reported before it. If it paid
    /// nothing, the shop has just been told so, and an early failure does not tell it again.
    pub(in crate::domain::order) async fn attach_early_events(
        self: &Arc<Self>,
        tx: &mut Tx,
        locked: &mut LockedPayment,
    ) -> Result<()> {
        let Payment { provider, reference, .. } = locked.history.payment.clone();
        for refund in Refund::unmatched(tx, &provider, &reference).await? {
            self.apply_refund(tx, locked, refund).await?;
        }
        for dispute in Dispute::unmatched(tx, &provider, &reference).await? {
            self.apply_dispute(tx, locked, dispute).await?;
        }
        Ok(())
    }

    /// Returns whether the shop must now make another refund.
    pub(in crate::domain::order) async fn apply_refund(
        self: &Arc<Self>,
        tx: &mut Tx,
        locked: &mut LockedPayment,
        event: Refund,
    ) -> Result<bool> {
        let (before, reference) = (locked.history.clone(), event.reference.clone());
        let is_due_again = locked.history.add_refund(event);
        for changed in locked.history.refunds.iter().filter(|one| !before.refunds.contains(one)) {
            changed.save(tx).await?;
        }
        if (locked.history.status, locked.history.marked_refunded_at)
            != (before.status, before.marked_refunded_at)
        {
            locked.history.save_status(tx).await?;
        }
        let Some(refund) = locked.history.refund(&reference).cloned() else { return Ok(false) };
        let known = before.refund(&reference);
        let has_new_status = known.is_none_or(|known| known.status != refund.status);
        let has_new_lines = known.is_none_or(|known| known.lines != refund.lines);
        if !has_new_status && !has_new_lines && known.is_some_and(|one| one.amount == refund.amount)
        {
            return Ok(false);
        }

        // A payment that was marked refunded is on the timeline as such already.
        let is_news = has_new_status && before.status != PaymentStatus::Refunded;
        let entry = match refund.status {
            RefundStatus::Succeeded if is_news => TimelineEvent::Refunded,
            RefundStatus::Failed if has_new_status => TimelineEvent::RefundFailed,
            _ => TimelineEvent::RefundUpdated,
        };
        self.record_on_order(tx, locked, entry, &describe(&refund)).await?;
        if known.is_some() || refund.status != RefundStatus::Pending {
            self.publish_refund(tx, locked, &refund)?;
        }
        // A refund gets its lines once, which is what restocks each unit once.
        let mut moves = Moves::default();
        for line in refund.lines.iter().filter(|line| has_new_lines && line.restocked) {
            moves.add(Move::Restock, &line.sku, line.quantity);
        }
        self.catalog.move_stock(tx, moves).await?;
        Ok(is_due_again)
    }

    pub(in crate::domain::order) async fn apply_dispute(
        self: &Arc<Self>,
        tx: &mut Tx,
        locked: &mut LockedPayment,
        event: Dispute,
    ) -> Result<()> {
        let known = locked.history.disputes.iter().find(|one| one.reference == event.reference);
        let known = known.map(|dispute| dispute.status);
        let dispute = locked.history.add_dispute(event);
        dispute.save(tx).await?;
        if known != Some(dispute.status) {
            self.record_on_order(tx, locked, TimelineEvent::Disputed, &dispute.to_string()).await?;
            self.publish_dispute(tx, locked, &dispute)?;
        }
        Ok(())
    }

    /// Makes what happened to the payment the next version of its order.
    pub(in crate::domain::order) async fn record_on_order(
        self: &Arc<Self>,
        tx: &mut Tx,
        LockedPayment { history, order, now }: &mut LockedPayment,
        entry: TimelineEvent,
        detail: &str,
    ) -> Result<()> {
        let Some(order) = order else { return Ok(()) };
        if let Some(own) = order.payments.iter_mut().find(|own| own.id == history.id) {
            own.clone_from(history);
        }
        order.head.save(tx, *now).await?;
        self.record_change(tx, slice::from_ref(order), entry, detail, *now)
    }
}

/// Such as `9.50 USD, re_1 (pending); 1 × MUG restocked`.
pub(in crate::domain::order) fn describe(refund: &Refund) -> String {
    let remark = match refund.status {
        RefundStatus::Pending => " (pending)",
        _ if refund.excess => " (more than was paid)",
        _ => "",
    };
    let lines = refund.lines.iter().map(|line| {
        let fate = if line.restocked { " restocked" } else { "" };
        format!("; {} × {}{fate}", line.quantity, line.sku)
    });
    format!("{refund}{remark}{}", String::from_iter(lines))
}
