//! Combines a provider's events about one payment into its current state. This module does no I/O.
//!
//! Events can arrive late, twice and in any order. So each event has a rank that does not depend on
//! when it arrived, and the highest-ranked event about a refund or a dispute sets its state.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};

use super::{Dispute, DisputeStatus, PaymentHistory, PaymentStatus, Refund, RefundStatus};
use crate::infra::db::DecimalText;

/// A refund or a dispute. The same type holds both a single event and the state that results from
/// all events so far.
pub trait Fold: Clone {
    fn reference(&self) -> &str;

    /// Updates `self` from `event`, if `event` has the higher rank.
    fn absorb(&mut self, event: Self);

    /// Merges this event into the entry of `known` that has the same reference, or appends it if
    /// there is none. Returns the resulting refund or dispute.
    fn fold_into(self, known: &mut Vec<Self>) -> Self {
        match known.iter_mut().find(|earlier| earlier.reference() == self.reference()) {
            Some(earlier) => {
                earlier.absorb(self);
                earlier.clone()
            }
            None => {
                known.push(self.clone());
                self
            }
        }
    }
}

impl Fold for Refund {
    fn reference(&self) -> &str {
        &self.reference
    }

    fn absorb(&mut self, event: Self) {
        if RefundRank::of(&event) > RefundRank::of(self) {
            self.status = event.status;
            self.reported_at = event.reported_at;
            self.amount = event.amount;
            self.currency = event.currency;
        }
        self.issued_at = self.issued_at.min(event.issued_at);
        // Only an admin's report has lines, so take them even if that report has the lower rank.
        if !event.lines.is_empty() {
            self.lines = event.lines;
        }
    }
}

/// Decides which of two events about a refund wins. The first field that differs decides.
#[derive(PartialEq, PartialOrd)]
struct RefundRank {
    /// A failure is final, so it outranks any other status. Of two failures, the earlier wins.
    failed_at: Option<Reverse<DateTime<Utc>>>,
    /// The later event wins. An admin's report has no time, so any provider's event outranks it.
    reported_at: Option<DateTime<Utc>>,
    /// Of two events in the same second, a success wins.
    has_succeeded: bool,
}

impl RefundRank {
    fn of(refund: &Refund) -> Self {
        Self {
            failed_at: refund.failed_at().map(Reverse),
            reported_at: refund.reported_at,
            has_succeeded: refund.status == RefundStatus::Succeeded,
        }
    }
}

impl Fold for Dispute {
    fn reference(&self) -> &str {
        &self.reference
    }

    fn absorb(&mut self, event: Self) {
        if DisputeRank::of(&event) > DisputeRank::of(self) {
            let changed_at =
                if event.status == self.status { self.changed_at } else { event.changed_at };
            *self = Self { created_at: self.created_at, changed_at, ..event };
        }
    }
}

/// Decides which of two events about a dispute wins. The first field that differs decides.
#[derive(PartialEq, PartialOrd)]
struct DisputeRank {
    /// A verdict (won or lost) outranks an event that says that the dispute is open.
    is_closed: bool,
    /// A bank can overturn its verdict, so the later one wins.
    reported_at: DateTime<Utc>,
    /// Of two verdicts in the same second, the one that needs more attention wins.
    status: DisputeStatus,
}

impl DisputeRank {
    fn of(dispute: &Dispute) -> Self {
        Self {
            is_closed: dispute.status != DisputeStatus::Open,
            reported_at: dispute.reported_at,
            status: dispute.status,
        }
    }
}

impl PaymentHistory {
    /// Adds an event about a dispute, and updates the payment's status: a lost dispute can change
    /// `RefundDue` to `Refunded`, and a later verdict can change it back.
    ///
    /// Returns whether this event means that the shop must issue a refund after all.
    pub fn add_dispute(&mut self, event: Dispute) -> bool {
        let needed_refund = self.needs_refund();
        // The provider's clock may be ahead of ours, which dates the refunds that admins record.
        let decided_at = event.reported_at.min(event.changed_at);
        Dispute { payment_id: Some(self.id), ..event }.fold_into(&mut self.disputes);
        if self.mark_overturned_at.is_none() && self.is_mark_short() {
            self.payment.mark_overturned_at = Some(decided_at).max(self.marked_refunded_at);
        }
        self.update_status();
        self.needs_refund() && !needed_refund
    }

    /// Adds an event about a refund, and updates the payment's status: a full refund changes
    /// `RefundDue` to `Refunded`, and a failed refund can change it back.
    ///
    /// Returns whether this event means that the shop must issue another refund.
    pub fn add_refund(&mut self, event: Refund) -> bool {
        let known_status = self.refund(&event.reference).map(|refund| refund.status);
        let is_new_failure =
            event.status == RefundStatus::Failed && known_status != Some(RefundStatus::Failed);
        let needed_refund = self.needs_refund();
        Refund { payment_id: Some(self.id), ..event }.fold_into(&mut self.refunds);
        self.flag_excess();
        self.update_status();
        self.needs_refund() && (is_new_failure || !needed_refund)
    }

    /// Notes an admin's word that all that was due has been refunded. Returns false, and changes
    /// nothing, if nothing was due.
    ///
    /// The mark is dated no earlier than the last known failure, so that this failure cannot undo
    /// it if the provider's clock is ahead of ours.
    pub fn mark_refunded(&mut self, now: DateTime<Utc>) -> bool {
        if self.status != PaymentStatus::RefundDue {
            return false;
        }
        self.payment.marked_refunded_at = Some(now).max(self.last_failure());
        self.payment.marked_amount = Some(DecimalText(self.amount.0 - self.charged_back()));
        self.payment.mark_overturned_at = None;
        self.update_status();
        true
    }

    fn update_status(&mut self) {
        self.payment.status = match self.status {
            PaymentStatus::Paid => PaymentStatus::Paid,
            _ if self.is_settled() => PaymentStatus::Refunded,
            _ => PaymentStatus::RefundDue,
        };
    }

    /// Sets `excess` on each successful refund that is in another currency, or is larger than what
    /// remains of the payment after the earlier refunds.
    fn flag_excess(&mut self) {
        let mut left = self.payment.amount.0;
        for refund in &mut self.refunds {
            let succeeded = refund.status == RefundStatus::Succeeded;
            let fits = refund.currency == self.payment.currency && refund.amount.0 <= left;
            refund.excess = succeeded && !fits;
            if succeeded && fits {
                left -= refund.amount.0;
            }
        }
    }
}

#[cfg(test)]
mod tests;
