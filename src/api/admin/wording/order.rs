//! Puts what has happened to an order into words, where the API's have codes or seconds in them.

use crate::{
    common::time,
    domain::order::{TimelineDetail, TimelineEntry},
};

impl TimelineEntry {
    pub(in crate::api::admin) fn detail_in_words(&self) -> String {
        self.detail.as_deref().map(on_timeline).unwrap_or_default()
    }
}

fn on_timeline(detail: &TimelineDetail) -> String {
    match detail {
        TimelineDetail::Extension { seconds } => format!("by {}", time::in_words(*seconds)),
        TimelineDetail::StrayPayment { payment, flag } => format!("{payment}. {}.", flag.reason()),
        as_in_the_api => as_in_the_api.to_string(),
    }
}

/// The audit log says what an admin did about a payment, and otherwise what the timeline says.
pub fn in_audit_log(detail: &TimelineDetail) -> String {
    match detail {
        TimelineDetail::Payment { payment } => format!("Paid with {payment}."),
        TimelineDetail::StrayPayment { payment, flag } => {
            format!("Recorded {payment}. {}, so it must be refunded.", flag.reason())
        }
        TimelineDetail::MarkedRefunded { payment } => format!("Refunded {payment}."),
        other => on_timeline(other),
    }
}
