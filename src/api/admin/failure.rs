//! What an admin sees when a handler cannot show its page.
//!
//! A [`Failure`] has no access to the request, which the error page needs. So it stores an
//! `Explanation` in the response's extensions, and the middleware renders the page from that and a
//! [`FailureContext`].

use askama::Template;
use axum::{
    Extension,
    extract::Request,
    http::{Method, StatusCode, Uri, header::REFERER},
    response::{Html, IntoResponse, Redirect, Response},
};

use super::{format::Brief, links::link};
use crate::common::error::Error;

pub type Reply = Result<Response, Failure>;

pub enum Failure {
    /// Nobody is signed in, so the browser goes to the sign-in page first.
    SignIn {
        return_to: String,
    },
    /// The form was already applied. `answer` redirects to a banner that says so.
    RepeatedForm {
        answer: Box<Response>,
    },
    Error(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub fn render(page: &impl Template) -> Reply {
    Ok(Html(page.render().map_err(Error::internal)?).into_response())
}

pub fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::User(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Error::BadRequest(_) => StatusCode::BAD_REQUEST,
        Error::Unauthenticated(_) | Error::Forbidden(_) | Error::MissingScope(_) => {
            StatusCode::FORBIDDEN
        }
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
        Error::Unavailable { .. } | Error::Overloaded { .. } => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Puts an error into words. It names a server that is down but never the cause, because the
/// reader may not be signed in.
pub fn explain(error: &Error) -> String {
    match error {
        Error::Unavailable { server, .. } => format!("{server} is not answering."),
        Error::Internal(_) => {
            tracing::error!(%error, "the dashboard failed");
            "Something went wrong. The instance's log has the cause.".into()
        }
        Error::RateLimited { retry_after } => {
            format!("Too many tries. Wait {}.", retry_after.brief())
        }
        _ => error.to_string(),
    }
}

/// Explains the error of an action, which an outage may have cut off before or after its commit.
pub fn explain_action(error: &Error) -> String {
    let explanation = explain(error);
    if error.is_unavailable() {
        format!("{explanation} The change may or may not have been made.")
    } else {
        explanation
    }
}

/// What a [`Failure`] leaves in its response for [`FailureContext::render_if_failed`].
#[derive(Clone)]
struct Explanation {
    message: String,
    is_outage: bool,
}

/// What the failure page needs to know of a request, whose handler may never have run.
pub struct FailureContext {
    /// For a POST, a sentence that tells the admin that the form had no effect.
    not_done: Option<&'static str>,
    /// The dashboard page that the request came from.
    previous_page: Option<String>,
}

#[derive(Template)]
#[template(path = "admin/failure.html")]
struct FailurePage {
    failure: Explanation,
    context: FailureContext,
}

impl FailureContext {
    pub fn of(request: &Request) -> Self {
        let not_done = (request.method() == Method::POST).then(|| match request.uri().path() {
            "/admin/logout" => "You are still signed in.",
            _ => "The form was not acted on.",
        });
        let referer = request.headers().get(REFERER);
        let referer = referer.and_then(|url| Uri::try_from(url.as_bytes()).ok());
        let previous_page = referer
            .and_then(|url| Some(url.path_and_query()?.to_string()))
            .filter(|path| path.starts_with("/admin"));
        Self { not_done, previous_page }
    }

    /// Renders the error page if the response came from a [`Failure`], and otherwise returns the
    /// response unchanged.
    pub fn render_if_failed(self, mut response: Response) -> Response {
        let Some(failure) = response.extensions_mut().remove::<Explanation>() else {
            return response;
        };
        let page = FailurePage { failure, context: self };
        (response.status(), Html(page.render().unwrap_or(page.failure.message))).into_response()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::SignIn { return_to } if return_to == "/admin" => {
                Redirect::to("/admin/login").into_response()
            }
            Self::SignIn { return_to } => {
                Redirect::to(&link("/admin/login", &[("next", &return_to)])).into_response()
            }
            Self::RepeatedForm { answer } => *answer,
            Self::Error(error) => {
                let explanation =
                    Explanation { message: explain(&error), is_outage: error.is_unavailable() };
                (status_of(&error), Extension(explanation)).into_response()
            }
        }
    }
}
