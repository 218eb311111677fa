//! The dashboard's wording of what the API gives with codes and seconds in it.

use super::order_filter::STATUSES;
use crate::{
    common::time::in_words,
    domain::{
        audit_log::{Action, Entry},
        order::{TimelineDetail, TimelineEntry},
    },
};

impl TimelineDetail {
    pub(super) fn in_words(&self) -> String {
        match self {
            Self::Extension { seconds } => format!("by {}", in_words(*seconds)),
            Self::StrayPayment { payment, flag } => format!("{payment}. {}.", flag.reason()),
            as_in_the_api => as_in_the_api.to_string(),
        }
    }
}

impl TimelineEntry {
    pub(super) fn detail_in_words(&self) -> String {
        self.detail.as_deref().map(TimelineDetail::in_words).unwrap_or_default()
    }
}

impl Entry {
    pub(super) fn detail_in_words(&self) -> String {
        let reworded = extension(&self.detail).filter(|_| self.action == Action::OrderExtended);
        reworded.unwrap_or_else(|| self.detail.clone())
    }
}

/// `An order that is PAID` becomes `An order that is paid`.
pub fn statuses_in_words(message: String) -> String {
    STATUSES.iter().fold(message, |message, status| {
        message.replace(&format!("that is {status}"), &format!("that is {}", status.in_words()))
    })
}

/// `by 900 s` becomes `by 15 min`.
fn extension(detail: &str) -> Option<String> {
    let seconds = detail.strip_prefix("by ")?.strip_suffix(" s")?.parse().ok()?;
    Some(format!("by {}", in_words(seconds)))
}
