//! Answers a form that is sent again, after a double click, a reload or a lost response.
//!
//! Every form carries a random id, which is stored in the transaction that makes its change. A
//! second submission therefore changes nothing, and gets a banner that says what the first one did.

use axum::response::Response;
use uuid::Uuid;

use super::{
    cookies::{Notice, Tone},
    format::Words,
    input::Input,
    request::AdminRequest,
};
use crate::{
    common::{
        digest,
        error::{Error, Result},
    },
    domain::{
        account::AdminSession,
        audit_log::{Action, SentForm},
    },
};

/// The hidden field that holds a form's id.
pub const FORM_ID_FIELD: &str = "idempotencyKey";

pub fn new_form_id() -> String {
    Uuid::new_v4().to_string()
}

/// Identifies the form in `input`, and the values that it was sent with.
pub fn sent_form(session: &AdminSession, path: &str, input: &Input) -> SentForm {
    let form_id = input.filled(FORM_ID_FIELD);
    let stored_id = form_id.map(|id| digest::text(&[session.email.as_bytes(), id.as_bytes()]));
    // A form may hold a password. Mixing in the session's token, which is stored nowhere, keeps a
    // reader of the database from testing guesses against the fingerprint.
    let parts = [session.token.secret.as_str(), path].into_iter().chain(input.names_and_values());
    let fingerprint = digest::text(&Vec::from_iter(parts.map(str::as_bytes)));
    SentForm::new(stored_id, fingerprint)
}

impl AdminRequest {
    /// If this form has made its change before, returns a redirect whose banner says so.
    pub async fn answer_if_repeated(&self) -> Result<Option<Response>> {
        let Some(entry) = self.form.entry_of_first_sending(&self.app.db).await? else {
            return Ok(None);
        };
        let text = format!(
            "This form was sent before, and acted only then. {} at {}.",
            entry.action.words(),
            self.time(&entry.at)
        );
        // These two actions create a page: the new sale's, or that of the erased customer's
        // placeholder. Redirect there, as the first submission did.
        let new_page = match entry.action {
            Action::SaleCreated | Action::CustomerErased => entry.subject_page(),
            _ => None,
        };
        let next_page = new_page.as_deref().unwrap_or(self.back());
        Ok(Some(self.redirect_with(Notice::new(Tone::Plain, &text), next_page)))
    }

    /// Runs an action. If the same form is submitted twice concurrently, both pass the check in
    /// `extract`, and the slower one fails with a user error. So after a user error, check again
    /// whether the form is a repeat.
    pub async fn act_once(&self, act: impl Future<Output = Result<Response>>) -> Result<Response> {
        match act.await {
            Err(refusal @ Error::User(_)) => self.answer_if_repeated().await?.ok_or(refusal),
            result => result,
        }
    }
}
