//! How a provider's events about one payment fold into one result. This module does no I/O.
//!
//! Events come late, twice and in any order. So each has a rank that does not depend on when it
//! arrived, and of all events about one refund or dispute, the highest decides.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};

use super::{Dispute, DisputeStatus, PaymentHistory, PaymentStatus, Refund, RefundStatus};

/// A refund or a dispute, either as one event reports it or as all events so far add up.
pub trait Fold: Clone {
    fn reference(&self) -> &str;

    /// Takes what `event` says, if it outranks what is known.
    fn absorb(&mut self, event: Self);

    /// Adds this event to what is `known`, and returns the refund or dispute as it now stands.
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
        // Only an admin's report brings lines, so they are taken whatever its rank.
        if self.lines.is_empty() {
            self.lines = event.lines;
        }
    }
}

/// Ranks are compared field by field.
#[derive(PartialEq, PartialOrd)]
struct RefundRank {
    /// A failure is final, and dates from the first event that reports it.
    failed_at: Option<Reverse<DateTime<Utc>>>,
    /// The later event wins. An admin's report has no time, and so gives way to the provider's.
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
            *self = Self { created_at: self.created_at, ..event };
        }
    }
}

/// Ranks are compared field by field.
#[derive(PartialEq, PartialOrd)]
struct DisputeRank {
    /// A verdict wins over a report that the dispute is open.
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
    /// Adds an event about a dispute, and returns the dispute as it now stands.
    pub fn add_dispute(&mut self, event: Dispute) -> Dispute {
        Dispute { payment_id: Some(self.id), ..event }.fold_into(&mut self.disputes)
    }

    /// Adds an event about a refund, which may settle a payment that is owed back, or make it owed
    /// again. Returns whether the shop must now make another refund.
    pub fn add_refund(&mut self, event: Refund) -> bool {
        let known_status = self.refund(&event.reference).map(|refund| refund.status);
        let is_new_failure =
            event.status == RefundStatus::Failed && known_status != Some(RefundStatus::Failed);
        let needed_refund = self.needs_refund();
        Refund { payment_id: Some(self.id), ..event }.fold_into(&mut self.refunds);
        self.flag_excess();
        let mark_stands =
            self.marked_refunded_at.is_some() && self.marked_refunded_at >= self.last_failure();
        self.payment.status = match self.status {
            PaymentStatus::Paid => PaymentStatus::Paid,
            _ if mark_stands || self.is_fully_refunded() => PaymentStatus::Refunded,
            _ => PaymentStatus::RefundDue,
        };
        self.needs_refund() && (is_new_failure || !needed_refund)
    }

    /// Takes an admin's word that the payment has gone back. Only a refund that fails later makes
    /// it due again. A failure that is known already came earlier, whatever the provider's clock
    /// says.
    pub fn mark_refunded(&mut self, now: DateTime<Utc>) {
        self.payment.status = PaymentStatus::Refunded;
        self.payment.marked_refunded_at = Some(now).max(self.last_failure());
    }

    fn last_failure(&self) -> Option<DateTime<Utc>> {
        self.refunds.iter().filter_map(Refund::failed_at).max()
    }

    /// Whether money is due that has not gone back, and is not on its way either.
    fn needs_refund(&self) -> bool {
        self.status == PaymentStatus::RefundDue
            && self.sum_of_refunds(|status| status != RefundStatus::Failed) < self.amount.0
    }

    /// Flags each successful refund that does not fit into what the earlier ones left.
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
