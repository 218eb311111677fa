//! What came of an action, as the banner on the next page tells it.
//!
//! The audit log decides. An action that wrote no entry changed nothing, and is never reported as
//! done; the entry of whoever came first says who that was.

use axum::response::Response;

use super::{
    cookies::{Notice, Tone},
    failure,
    format::Words,
    request::AdminRequest,
};
use crate::{
    common::error::{Error, Result, UserErrorCode},
    domain::audit_log::{self, Action, Entry, Filter},
};

pub struct Outcome {
    done: String,
    caveat: Option<String>,
    /// Without its full stop.
    unchanged: Option<String>,
    /// The entries of the same change, and a text that their detail holds.
    earlier: Option<(Filter, String)>,
}

impl Outcome {
    /// What to say if the action made its change.
    pub fn done(text: impl Into<String>) -> Self {
        Self { done: text.into(), caveat: None, unchanged: None, earlier: None }
    }

    /// Why the change is less than the admin asked for, or is not in force yet.
    pub fn but(self, caveat: Option<impl Into<String>>) -> Self {
        Self { caveat: caveat.map(Into::into), ..self }
    }

    /// What to say if there was nothing to change, such as "Order 7 was cancelled already".
    pub fn or(self, unchanged: impl Into<String>) -> Self {
        Self { unchanged: Some(unchanged.into()), ..self }
    }

    /// Where the audit log has who did it before.
    pub fn by(self, subject: impl ToString, actions: &[Action]) -> Self {
        self.by_entry_with("", subject, actions)
    }

    pub fn by_entry_with(self, mention: &str, subject: impl ToString, actions: &[Action]) -> Self {
        Self { earlier: Some((Filter::about(subject, actions), mention.into())), ..self }
    }
}

/// For an action that removes something: if that is gone, somebody else has been quicker.
pub fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if failure::has_code(&error, UserErrorCode::NotFound) => Ok(None),
        result => result.map(Some),
    }
}

impl AdminRequest {
    /// Redirects to the `next` page, with the outcome at its top.
    pub async fn report(&self, outcome: Outcome, next: &str) -> Result<Response> {
        let Outcome { done, caveat, unchanged, earlier } = outcome;
        let (tone, text) = match (self.form.has_logged(), caveat, unchanged) {
            (true, None, _) => (Tone::Good, done),
            (true, Some(caveat), _) => (Tone::Warn, format!("{done} {caveat}")),
            (false, _, None) => (Tone::Plain, "There was nothing to change.".into()),
            (false, _, Some(unchanged)) => {
                let by = self.who_did(earlier).await?;
                (Tone::Plain, format!("{unchanged}{by}. Nothing was changed."))
            }
        };
        Ok(Notice::redirect(tone, &text, next, &self.app.config))
    }

    async fn who_did(&self, earlier: Option<(Filter, String)>) -> Result<String> {
        let Some((filter, mention)) = earlier else { return Ok(String::new()) };
        let entry = audit_log::latest(&self.app.db, filter, &mention).await?;
        let by = |Entry { actor, at, .. }| format!(", by {actor} at {}", self.time(&at));
        Ok(entry.map(by).unwrap_or_default())
    }

    /// The answer to a form that has made its change before.
    pub async fn answer_repeat(&self) -> Result<Option<Response>> {
        let Some(entry) = self.form.first_outcome(&self.app.db).await? else { return Ok(None) };
        let (what, when) = (entry.action.words(), self.time(&entry.at));
        let text = format!("This form was sent before, and acted only then. {what} at {when}.");
        let next = match entry.action {
            Action::SaleCreated | Action::CustomerErased => entry.page(),
            _ => None,
        };
        let next = next.as_deref().unwrap_or(self.back());
        Ok(Some(Notice::redirect(Tone::Plain, &text, next, &self.app.config)))
    }

    /// Carries out an action. A refusal may mean that the form was sent twice at once, and lost.
    pub async fn perform(&self, act: impl Future<Output = Result<Response>>) -> Result<Response> {
        match act.await {
            Err(refusal @ Error::User(_)) => self.answer_repeat().await?.ok_or(refusal),
            result => result,
        }
    }

    /// Answers a button that acts at once. If that fails, its page says why.
    pub async fn run_action(&self, act: impl Future<Output = Result<Response>>) -> Response {
        self.perform(act).await.unwrap_or_else(|error| {
            let text = failure::explain_action(&error);
            Notice::redirect(Tone::Bad, &text, self.back(), &self.app.config)
        })
    }
}
