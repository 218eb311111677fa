//! The banner that tells an admin what their action did.
//!
//! An action supplies one text for "done" and one for "nothing changed". "Done" is shown only if
//! the action wrote an entry to the audit log. Otherwise the banner can name the admin who made the
//! same change earlier.

use axum::response::Response;
use serde::Deserialize;

use super::{
    cookies::{Notice, Tone},
    failure,
    request::AdminRequest,
};
use crate::{
    common::error::{Error, Result, UserErrorCode},
    domain::{
        audit_log::{self, Action, AuditEntry, Filter},
        order::TimelineDetail,
    },
};

pub struct ActionReport {
    done: String,
    caveat: Option<String>,
    unchanged: Option<String>,
    earlier_change: Option<EarlierChange>,
}

/// Identifies the audit log entry of an admin who made the same change earlier.
struct EarlierChange {
    filter: Filter,
    /// If this is set, the entry must be about the payment or refund with this reference.
    reference: Option<String>,
}

impl ActionReport {
    /// Begins a report with what to say if the action made its change.
    pub fn done(text: impl Into<String>) -> Self {
        Self { done: text.into(), caveat: None, unchanged: None, earlier_change: None }
    }

    /// Adds a warning that the change is less than the admin asked for, or is not in force yet.
    pub fn with_caveat(self, caveat: Option<impl Into<String>>) -> Self {
        Self { caveat: caveat.map(Into::into), ..self }
    }

    /// Sets what to say if there was nothing to change, such as "Order 7 was cancelled already".
    /// The text has no full stop, because a name and a time may follow it.
    pub fn if_unchanged(self, text: impl Into<String>) -> Self {
        Self { unchanged: Some(text.into()), ..self }
    }

    /// If there was nothing to change, names whoever last did one of `actions` to `subject`.
    pub fn if_unchanged_say_who_did(self, subject: impl ToString, actions: &[Action]) -> Self {
        let filter = Filter::about(subject, actions);
        Self { earlier_change: Some(EarlierChange { filter, reference: None }), ..self }
    }

    /// Narrows [`Self::if_unchanged_say_who_did`] to the entries about one payment or refund.
    pub fn about_reference(mut self, reference: &str) -> Self {
        if let Some(earlier_change) = &mut self.earlier_change {
            earlier_change.reference = Some(reference.into());
        }
        self
    }
}

/// Turns a `NOT_FOUND` user error into `None`. Removing something that another admin has already
/// removed is not a failure.
pub fn none_if_not_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Error::User(refusals))
            if refusals.iter().any(|refusal| refusal.code == UserErrorCode::NotFound) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl AdminRequest {
    /// Redirects to `next_page`, which shows the report in a banner.
    pub async fn report(&self, report: ActionReport, next_page: &str) -> Result<Response> {
        let notice = if self.form.has_logged() {
            match report.caveat {
                Some(caveat) => Notice::new(Tone::Warn, &format!("{} {caveat}", report.done)),
                None => Notice::new(Tone::Good, &report.done),
            }
        } else if let Some(unchanged) = report.unchanged {
            let by_whom = self.by_whom(report.earlier_change).await?;
            Notice::new(Tone::Plain, &format!("{unchanged}{by_whom}. Nothing was changed."))
        } else {
            Notice::new(Tone::Plain, "There was nothing to change.")
        };
        Ok(self.redirect_with(notice, next_page))
    }

    /// Returns a clause such as ", by ann@example.com at 12:00:00 UTC", or an empty text.
    async fn by_whom(&self, earlier_change: Option<EarlierChange>) -> Result<String> {
        let Some(EarlierChange { filter, reference }) = earlier_change else {
            return Ok(String::new());
        };
        let is_wanted = |entry: &AuditEntry| {
            reference.as_deref().is_none_or(|reference| is_about(entry, reference))
        };
        Ok(match audit_log::latest(&self.app.db, filter, is_wanted).await? {
            Some(entry) => format!(", by {} at {}", entry.actor, self.time(&entry.at)),
            None => String::new(),
        })
    }

    /// Carries out the action of a button that has no dialog. If the action fails, the admin
    /// returns to the button's page, where a banner says why.
    pub async fn run_action(&self, act: impl Future<Output = Result<Response>>) -> Response {
        self.act_once(act).await.unwrap_or_else(|error| {
            let notice = Notice::new(Tone::Bad, &failure::explain_action(&error));
            self.redirect_with(notice, self.back())
        })
    }
}

fn is_about(entry: &AuditEntry, reference: &str) -> bool {
    TimelineDetail::deserialize(&entry.detail).is_ok_and(|detail| {
        detail.transfer().is_some_and(|transfer| transfer.reference == reference)
    })
}
