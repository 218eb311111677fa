//! What a refund or a dispute does to its payment and its order, whoever reports it.

use rust_decimal::Decimal;

use crate::{
    common::error::Result,
    domain::{
        order::{
            Order, TimelineDetail, TimelineEvent,
            write::{
                OrderWrites,
                events::{self, RefundNews},
            },
        },
        payment::{
            Dispute, Payment, PaymentHistory, PaymentIssue, PaymentStatus, Refund, RefundStatus,
            RefundedUnits,
        },
    },
    infra::db::Tx,
};

/// A payment, and its order if it has one, both locked by the current transaction.
pub struct LockedPayment<'a, 'service> {
    pub history: &'a mut PaymentHistory,
    pub order: Option<&'a mut Order>,
    pub writes: &'a mut OrderWrites<'service>,
}

impl LockedPayment<'_, '_> {
    /// Applies the refunds and disputes that arrived before this new payment. Then it publishes
    /// `payment.refund_due`, if they have left anything to refund.
    pub async fn attach_early_events(&mut self, tx: &mut Tx) -> Result<()> {
        let refunds =
            Refund::unmatched(tx, &self.history.provider, &self.history.reference).await?;
        for refund in refunds {
            self.apply_refund(tx, refund).await?;
        }
        let disputes =
            Dispute::unmatched(tx, &self.history.provider, &self.history.reference).await?;
        for dispute in disputes {
            self.apply_dispute(tx, dispute).await?;
        }
        if self.history.needs_refund() {
            self.publish_refund_due();
        }
        Ok(())
    }

    /// Applies and stores a report of a refund. Returns whether the shop must issue another refund.
    pub async fn apply_refund(&mut self, tx: &mut Tx, reported: Refund) -> Result<bool> {
        let before = self.history.clone();
        let reference = reported.reference.clone();
        let needs_another_refund = self.history.add_refund(reported);
        // Save every refund that changed, since one refund can change `excess` on the later ones.
        for refund in &self.history.refunds {
            if !before.refunds.contains(refund) {
                refund.save(tx).await?;
            }
        }
        self.save_consequences(tx, &before.payment).await?;

        let Some(refund) = self.history.refund(&reference).cloned() else { return Ok(false) };
        let known = before.refund(&reference);
        let has_new_status = known.is_none_or(|known| known.status != refund.status);
        let has_new_lines = known.is_none_or(|known| known.lines != refund.lines);
        let has_new_amount = known
            .is_none_or(|known| known.amount != refund.amount || known.currency != refund.currency);
        if !(has_new_status || has_new_lines || has_new_amount) {
            return Ok(false);
        }

        // If the payment was already `Refunded`, as after an admin's mark, the timeline has a
        // `Refunded` entry, and must not get a second.
        let was_marked = before.status == PaymentStatus::Refunded;
        let event = match refund.status {
            RefundStatus::Succeeded if has_new_status && !was_marked => TimelineEvent::Refunded,
            RefundStatus::Failed if has_new_status => TimelineEvent::RefundFailed,
            _ => TimelineEvent::RefundUpdated,
        };
        self.record_on_order(event, TimelineDetail::from(&refund));
        let units_before = known.map_or(Vec::new(), |known| RefundedUnits::of(&known.lines));
        let is_new_and_pending = known.is_none() && refund.status == RefundStatus::Pending;
        if let Some(order) = self.order.as_deref()
            && !is_new_and_pending
        {
            let money_moved = refund.returned() != known.map_or(Decimal::ZERO, Refund::returned);
            let lines_added = units_before.is_empty() && !refund.lines.is_empty();
            let news = RefundNews { refund: &refund, money_moved, lines_added };
            let event = events::refunded(&news, self.history, order, self.writes.now);
            self.writes.publish(event);
        }
        for units in RefundedUnits::of(&refund.lines) {
            let moved = units.moved_since(&units_before);
            if moved > 0 {
                self.writes.restock(&units.sku, moved);
            }
        }
        Ok(needs_another_refund)
    }

    /// Applies and stores a report of a dispute. Returns whether the shop must issue a refund after
    /// all, because a verdict against it was overturned.
    pub async fn apply_dispute(&mut self, tx: &mut Tx, reported: Dispute) -> Result<bool> {
        let before = self.history.payment.clone();
        let reference = reported.reference.clone();
        let known = self.history.dispute(&reference).cloned();
        let needs_refund = self.history.add_dispute(reported);
        let Some(dispute) = self.history.dispute(&reference).cloned() else { return Ok(false) };
        dispute.save(tx).await?;
        self.save_consequences(tx, &before).await?;
        if known
            .is_some_and(|known| known.status == dispute.status && known.amount == dispute.amount)
        {
            return Ok(false);
        }
        self.record_on_order(TimelineEvent::Disputed, TimelineDetail::from(&dispute));
        if let Some(order) = self.order.as_deref() {
            let event = events::disputed(&dispute, self.history, order, self.writes.now);
            self.writes.publish(event);
        }
        Ok(needs_refund)
    }

    /// Stores what a refund or a dispute has done to the payment and to its issues.
    async fn save_consequences(&mut self, tx: &mut Tx, before: &Payment) -> Result<()> {
        if self.history.payment != *before {
            self.history.save_status(tx).await?;
        }
        PaymentIssue::track_failed_refunds(tx, self.history);
        Ok(())
    }

    /// Publishes `payment.refund_due`, which tells the shop to refund the payment.
    pub fn publish_refund_due(&mut self) {
        let event = events::refund_due(self.history, self.order.as_deref(), self.writes.now);
        self.writes.publish(event);
    }

    /// Updates the order's copy of the payment, increments the order's version, and adds a timeline
    /// entry. Does nothing if the payment has no order.
    pub fn record_on_order(&mut self, event: TimelineEvent, detail: TimelineDetail) {
        let Some(order) = self.order.as_deref_mut() else { return };
        if let Some(copy) = order.payments.iter_mut().find(|copy| copy.id == self.history.id) {
            copy.clone_from(self.history);
        }
        self.writes.save(order);
        self.writes.add_to_timeline(order, event, Some(detail));
    }
}
