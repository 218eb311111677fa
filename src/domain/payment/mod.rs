//! Payments, refunds and disputes: their rows in Postgres, and the formats in which payment
//! providers report them.
//!
//! `fold` combines a provider's events about one payment into its current state. The effect on an
//! order is decided in `order`, which builds on this module.

mod dispute;
mod filter;
pub mod fold;
mod history;
pub mod link;
mod money;
mod overview;
pub mod provider;
mod record;
pub mod reference;
mod refund;

pub use self::{
    dispute::{Dispute, DisputeStatus},
    filter::{PaymentFilter, PaymentSearch},
    history::PaymentHistory,
    money::Money,
    record::{Payment, PaymentFlag, PaymentStatus},
    refund::{Refund, RefundLine, RefundStatus, ReportedRefund},
};
use crate::infra::db::Db;

/// A provider's report that money has arrived.
#[derive(Clone)]
pub struct IncomingPayment {
    pub provider: &'static str,
    /// The provider's id for the payment.
    pub reference: String,
    /// The order id that the provider reports. It is unchecked, so it may be any text.
    pub claimed_order: String,
    pub money: Money,
}

impl IncomingPayment {
    /// The name of the lock on the payment's reference.
    pub fn lock_name(&self) -> String {
        reference::lock_name(self.provider, &self.reference)
    }

    /// Whether a provider's webhook reported the payment. Only then can a refund or a dispute have
    /// arrived before the payment itself.
    pub fn is_from_webhook(&self) -> bool {
        [provider::standard::NAME, provider::stripe::NAME].contains(&self.provider)
    }
}

/// Reads payments for admins.
pub struct Payments {
    db: Db,
}

impl Payments {
    pub fn new(db: &Db) -> Self {
        Self { db: db.clone() }
    }
}
