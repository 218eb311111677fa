//! What a refund or a dispute does to its payment and its order, whoever reports it.

use crate::{
    common::error::Result,
    domain::{
        order::{
            Order, TimelineDetail, TimelineEvent,
            write::{OrderWrites, events},
        },
        payment::{Dispute, PaymentHistory, PaymentStatus, Refund, RefundStatus},
    },
    infra::db::Tx,
};

/// A payment, and its order if it has one, which no other transaction can change.
pub struct LockedPayment<'a, 'service> {
    pub history: &'a mut PaymentHistory,
    pub order: Option<&'a mut Order>,
    pub writes: &'a mut OrderWrites<'service>,
}

impl LockedPayment<'_, '_> {
    /// Gives a new payment the refunds and disputes that were reported before it. If it paid
    /// nothing, the shop has just been told so, and an early failure does not tell it again.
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
        Ok(())
    }

    /// Returns whether the shop must now make another refund.
    pub async fn apply_refund(&mut self, tx: &mut Tx, reported: Refund) -> Result<bool> {
        let before = self.history.clone();
        let reference = reported.reference.clone();
        let needs_another_refund = self.history.add_refund(reported);
        // One refund can change whether the later ones are in excess.
        for refund in &self.history.refunds {
            if !before.refunds.contains(refund) {
                refund.save(tx).await?;
            }
        }
        if self.history.status != before.status {
            self.history.save_status(tx).await?;
        }

        let Some(refund) = self.history.refund(&reference).cloned() else { return Ok(false) };
        let known = before.refund(&reference);
        let has_new_status = known.is_none_or(|known| known.status != refund.status);
        let has_new_lines = known.is_none_or(|known| known.lines != refund.lines);
        let has_new_amount = known.is_none_or(|known| known.amount != refund.amount);
        if !(has_new_status || has_new_lines || has_new_amount) {
            return Ok(false);
        }

        // A payment that was marked refunded is on the timeline as such already.
        let was_marked = before.status == PaymentStatus::Refunded;
        let event = match refund.status {
            RefundStatus::Succeeded if has_new_status && !was_marked => TimelineEvent::Refunded,
            RefundStatus::Failed if has_new_status => TimelineEvent::RefundFailed,
            _ => TimelineEvent::RefundUpdated,
        };
        self.record_on_order(event, TimelineDetail::from(&refund));
        let has_only_begun = known.is_none() && refund.status == RefundStatus::Pending;
        if let Some(order) = self.order.as_deref()
            && !has_only_begun
        {
            let currency = self.writes.currency();
            let event = events::refunded(&refund, self.history, order, currency, self.writes.now);
            self.writes.publish(event);
        }
        // A refund gets its lines once, so each unit is restocked once.
        if has_new_lines {
            for line in refund.lines.iter().filter(|line| line.restocked) {
                self.writes.restock(&line.sku, line.quantity);
            }
        }
        Ok(needs_another_refund)
    }

    pub async fn apply_dispute(&mut self, tx: &mut Tx, reported: Dispute) -> Result<()> {
        let known =
            self.history.disputes.iter().find(|known| known.reference == reported.reference);
        let known_status = known.map(|known| known.status);
        let dispute = self.history.add_dispute(reported);
        dispute.save(tx).await?;
        if known_status == Some(dispute.status) {
            return Ok(());
        }
        self.record_on_order(TimelineEvent::Disputed, TimelineDetail::from(&dispute));
        if let Some(order) = self.order.as_deref() {
            let currency = self.writes.currency();
            let event = events::disputed(&dispute, self.history, order, currency, self.writes.now);
            self.writes.publish(event);
        }
        Ok(())
    }

    /// Tells the shop that it owes the payment back.
    pub fn publish_refund_due(&mut self) {
        let currency = self.writes.currency();
        let event =
            events::refund_due(self.history, self.order.as_deref(), currency, self.writes.now);
        self.writes.publish(event);
    }

    /// Makes what happened to the payment the next version of its order.
    pub fn record_on_order(&mut self, event: TimelineEvent, detail: TimelineDetail) {
        let Some(order) = self.order.as_deref_mut() else { return };
        if let Some(copy) = order.payments.iter_mut().find(|copy| copy.id == self.history.id) {
            copy.clone_from(self.history);
        }
        self.writes.save(order);
        self.writes.add_to_timeline(order, event, Some(detail));
    }
}
