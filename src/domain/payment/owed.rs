//! What the shop must still give back of a payment. This module does no I/O.
//!
//! Money goes back in three ways: by a refund, by a lost dispute, or by an admin's mark. A mark
//! stands for refunds that nobody has reported, so a refund that is reported takes its place.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;

use super::{PaymentHistory, PaymentStatus, Refund, RefundStatus};
use crate::common::money::with_decimals;

impl PaymentHistory {
    /// The part of the payment that has not gone back in any way.
    pub fn held(&self) -> Decimal {
        self.left_after(self.refunded())
    }

    /// The money that went back by an admin's mark, and that no refund accounts for.
    pub fn refunded_by_mark(&self) -> Decimal {
        self.at_least_zero(self.standing_mark().unwrap_or_default() - self.refunded())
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
        failures.sort_by_key(|failure| Reverse(failure.failed_at()));
        let mut unspent = Vec::from_iter(self.refunds.iter().map(|refund| refund.amount.0));
        failures.retain(|failure| {
            let mut owed = failure.amount.0;
            for (refund, left) in self.refunds.iter().zip(&mut unspent) {
                if may_replace(refund, failure) {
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
        self.held().is_zero() && (!self.amount.0.is_zero() || self.standing_mark().is_some())
    }

    pub(super) fn last_failure(&self) -> Option<DateTime<Utc>> {
        self.refunds.iter().filter_map(Refund::failed_at).max()
    }

    /// The amount of the admin's mark, unless a refund has failed since.
    fn standing_mark(&self) -> Option<Decimal> {
        let stands = self.marked_refunded_at >= self.last_failure();
        self.marked_amount.filter(|_| stands).map(|amount| amount.0)
    }

    fn held_after_pending(&self) -> Decimal {
        let refunded = self.sum_of_refunds(|status| status != RefundStatus::Failed);
        self.left_after(refunded.min(self.amount.0))
    }

    fn left_after(&self, refunded: Decimal) -> Decimal {
        let given_back = refunded.max(self.standing_mark().unwrap_or_default());
        self.at_least_zero(self.amount.0 - given_back - self.charged_back())
    }

    fn at_least_zero(&self, amount: Decimal) -> Decimal {
        with_decimals(amount.max(Decimal::ZERO), self.amount.0.scale())
    }
}

/// Whether `refund` was made after `failure` had failed. A provider's times are whole seconds, so
/// the order in which Rushcart heard of the two breaks a tie.
fn may_replace(refund: &Refund, failure: &Refund) -> bool {
    refund.currency == failure.currency
        && (Some(refund.issued_at), refund.created_at) > (failure.failed_at(), failure.created_at)
}
