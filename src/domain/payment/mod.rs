//! Payments, refunds and disputes: their rows in Postgres, and the formats in which payment
//! providers report them.
//!
//! `fold` combines a provider's events about one payment into its current state, and `owed` works
//! out what the shop must still give back. Money that fits nowhere becomes an `issue` for a person.
//! The effect on an order is decided in `order`, which builds on this module.

mod dispute;
mod filter;
pub mod fold;
mod history;
mod issue;
pub mod link;
mod money;
mod overview;
mod owed;
pub mod provider;
mod record;
pub mod reference;
mod refund;
mod refund_units;
mod review;
pub mod unmatched;

pub use self::{
    dispute::{Dispute, DisputeStatus, ReportedDispute},
    filter::{PaymentFilter, PaymentSearch},
    history::PaymentHistory,
    issue::{IssueKind, PaymentIssue},
    money::Money,
    record::{Payment, PaymentFlag, PaymentStatus},
    refund::{Refund, RefundLine, RefundStatus, ReportedRefund},
    refund_units::RefundedUnits,
};
use crate::infra::db::Db;

/// A provider's report that money has arrived.
#[derive(Clone)]
pub struct IncomingPayment {
    pub provider: String,
    /// The provider's id for the payment.
    pub reference: String,
    /// The order id that the provider reports. It is unchecked, so it may be any text.
    pub claimed_order: String,
    pub money: Money,
}

impl IncomingPayment {
    /// The name of the lock on the payment's reference.
    pub fn lock_name(&self) -> String {
        reference::lock_name(&self.provider, &self.reference)
    }

    /// Whether a provider's webhook reported the payment. Only then can a refund or a dispute have
    /// arrived before the payment itself.
    pub fn is_from_webhook(&self) -> bool {
        !provider::WITHOUT_WEBHOOK.contains(&self.provider.as_str())
    }

    /// As much of `claimed_order` as is stored.
    pub fn printable_claim(&self) -> String {
        let printable = self.claimed_order.chars().filter(|char| !char.is_control());
        printable.take(reference::MAX_CHARS).collect()
    }
}

/// Reads payments and their issues for admins.
pub struct Payments {
    db: Db,
}

impl Payments {
    pub fn new(db: &Db) -> Self {
        Self { db: db.clone() }
    }
}
