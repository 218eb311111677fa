//! Describes an order's timeline entries. It reuses the API's text, except where that has codes or
//! raw seconds in it.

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

/// Describes a detail for the audit log. Payments get a sentence about what the admin did, and
/// everything else reads as on the timeline.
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
