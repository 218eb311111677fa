//! What the shop must still give back of a payment. This module does no I/O.
//!
//! Money goes back in three ways: by a refund, by a lost dispute, or by an admin's mark. A mark
//! stands for refunds that nobody has reported, so a refund that is reported takes its place.
//! Once a failure or an overturned verdict has made money due again, new refunds are for that
//! money, and count on top of the mark.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;

use super::{PaymentHistory, PaymentStatus, Refund, RefundStatus};
use crate::common::money::with_decimals;

impl PaymentHistory {
    /// The part of the payment that has not gone back in any way.
    pub fn held(&self) -> Decimal {
        self.left_after(has_succeeded)
    }

    /// The money that went back by an admin's mark, and that no refund accounts for.
    pub fn refunded_by_mark(&self) -> Decimal {
        self.mark_left_after(has_succeeded)
    }

    /// The part of the payment that will still be held if its pending refunds succeed.
    pub fn held_after_pending(&self) -> Decimal {
        self.left_after(|refund| refund.status != RefundStatus::Failed)
    }

    /// Whether the payment must be refunded, and its pending refunds will not be enough.
    pub fn needs_refund(&self) -> bool {
        self.status == PaymentStatus::RefundDue && !self.held_after_pending().is_zero()
    }

    /// The failed refunds of a payment that paid its order, which no later refund has made up for.
    ///
    /// A later refund counts even if it has failed too, since it is then listed in place of the
    /// earlier one.
    pub fn unreplaced_failures(&self) -> Vec<&Refund> {
        if self.status != PaymentStatus::Paid || self.held_after_pending().is_zero() {
            return Vec::new();
        }
        let mut failures =
            Vec::from_iter(self.refunds.iter().filter(|refund| refund.failed_at().is_some()));
        failures.sort_by_key(|failure| Reverse((failure.failed_at(), failure.created_at)));
        let mut unspent = Vec::from_iter(self.refunds.iter().map(|refund| refund.amount.0));
        failures.retain(|failure| {
            let mut owed = failure.amount.0;
            for (refund, left) in self.refunds.iter().zip(&mut unspent) {
                if refund.currency == failure.currency && follows(refund, failure) {
                    let spent = owed.min(*left);
                    owed -= spent;
                    *left -= spent;
                }
            }
            !owed.is_zero()
        });
        failures
    }

    /// Whether all of the payment has gone back. Only a mark settles a payment of zero.
    pub(super) fn is_settled(&self) -> bool {
        self.held().is_zero() && (!self.amount.0.is_zero() || self.marked_amount.is_some())
    }

    pub(super) fn last_failure(&self) -> Option<DateTime<Utc>> {
        self.refunds.iter().filter_map(Refund::failed_at).max()
    }

    /// Whether the admin's mark counted on money that a dispute no longer takes.
    pub(super) fn is_mark_short(&self) -> bool {
        self.marked_amount.is_some_and(|marked| marked.0 < self.amount.0 - self.charged_back())
    }

    /// What is held if the refunds for which `counts` is true have gone back.
    fn left_after(&self, counts: fn(&Refund) -> bool) -> Decimal {
        let not_refunded = self.at_least_zero(self.amount.0 - self.sum_of_refunds(counts));
        let not_marked = self.at_least_zero(not_refunded - self.mark_left_after(counts));
        self.at_least_zero(not_marked - self.charged_back())
    }

    /// What the mark stands for besides its refunds for which `counts` is true.
    fn mark_left_after(&self, counts: fn(&Refund) -> bool) -> Decimal {
        let reported = self.sum_of_refunds(|refund| counts(refund) && self.is_in_mark(refund));
        self.at_least_zero(self.standing_mark() - reported)
    }

    /// The amount of the admin's mark, less those of its refunds that have failed since. A failure
    /// in another currency cannot be subtracted, so it undoes the whole mark.
    fn standing_mark(&self) -> Decimal {
        let Some(marked) = self.marked_amount else { return Decimal::ZERO };
        let is_undone = |refund: &Refund| self.failed_after_mark(refund) && self.is_in_mark(refund);
        if self.refunds.iter().any(|refund| refund.currency != self.currency && is_undone(refund)) {
            return Decimal::ZERO;
        }
        self.at_least_zero(marked.0 - self.sum_of_refunds(is_undone))
    }

    /// Whether the refund was issued before any money became due again.
    fn is_in_mark(&self, refund: &Refund) -> bool {
        let mut failures = self.refunds.iter().filter(|other| self.failed_after_mark(other));
        self.mark_overturned_at.is_none_or(|overturned_at| refund.issued_at < overturned_at)
            && !failures.any(|failure| follows(refund, failure))
    }

    fn failed_after_mark(&self, refund: &Refund) -> bool {
        self.marked_refunded_at.is_some_and(|marked_at| refund.failed_at() > Some(marked_at))
    }

    fn at_least_zero(&self, amount: Decimal) -> Decimal {
        with_decimals(amount.max(Decimal::ZERO), self.amount.0.scale())
    }
}

fn has_succeeded(refund: &Refund) -> bool {
    refund.status == RefundStatus::Succeeded
}

/// Whether `refund` was made after `failure` had failed. A provider's times are whole seconds, so
/// the order in which Rushcart heard of the two breaks a tie.
fn follows(refund: &Refund, failure: &Refund) -> bool {
    (Some(refund.issued_at), refund.created_at) > (failure.failed_at(), failure.created_at)
}
