//! Describes an order's timeline entries. It reuses the API's text, except where that has codes or
//! raw seconds in it. A timeline writes money as the order's page does, and the audit log with its
//! currency's code.

use rust_decimal::Decimal;

use crate::{
    api::admin::request::AdminRequest,
    common::time,
    domain::order::{TimelineDetail, TimelineEntry},
};

impl TimelineEntry {
    pub(in crate::api::admin) fn detail_in_words(&self, request: &AdminRequest) -> String {
        self.detail.as_deref().map(|detail| on_timeline(detail, request)).unwrap_or_default()
    }
}

fn on_timeline(detail: &TimelineDetail, request: &AdminRequest) -> String {
    let money = |amount: Decimal, currency_code: &str| request.reported(amount, currency_code);
    match detail {
        TimelineDetail::Extension { seconds } => extension(*seconds),
        TimelineDetail::StrayPayment { payment, flag } => {
            format!("{}. {}.", payment.in_words(money), flag.reason())
        }
        as_in_the_api => as_in_the_api.in_words(money),
    }
}

fn extension(seconds: i32) -> String {
    format!("by {}", time::in_words(seconds))
}

/// Describes a detail for the audit log. Payments get a sentence about what the admin did.
pub fn in_audit_log(detail: &TimelineDetail) -> String {
    match detail {
        TimelineDetail::Payment { payment } => format!("Paid with {payment}."),
        TimelineDetail::StrayPayment { payment, flag } => {
            format!("Recorded {payment}. {}, so it must be refunded.", flag.reason())
        }
        TimelineDetail::MarkedRefunded { payment } => format!("Refunded {payment}."),
        TimelineDetail::Extension { seconds } => extension(*seconds),
        as_in_the_api => as_in_the_api.to_string(),
    }
}
