//! Turns an error into what a client may read, and logs the detail under the request id.
//! async-graphql would show any error's own text, with no code.
//! Test: `a_database_error_is_logged_under_the_request_id_and_not_shown`.

use async_graphql::{Response, ServerError, Value};

use super::{
    limits,
    rejection::{Rejection, UNEXPLAINED},
};
use crate::{
    common::error::{Error, ErrorCode},
    infra::stats::{Metric, Stats},
};

/// A long document can hold thousands of mistakes, and the first few are enough to act on.
const MISTAKES_SHOWN: usize = 20;

/// The result of an operation that ran, even if some fields failed, or why it did not run.
pub type Answer = Result<Response, Rejection>;

/// The answer to a request that `error` stopped before it reached the schema.
pub(super) fn reject(stats: &Stats, error: &Error, request_id: &str) -> Rejection {
    let mut shown = ServerError::new(error.to_string(), None);
    make_public(stats, &mut shown, Some(error), request_id);
    let retry_after_seconds = retry_after_seconds(error);
    Rejection { errors: vec![shown], code: error.code(), retry_after_seconds }
}

/// Makes the errors in the schema's response safe to show. A response that only reports a failed
/// validation becomes a rejection.
pub(super) fn make_errors_public(
    stats: &Stats,
    mut response: Response,
    request_id: &str,
) -> Answer {
    if failed_validation(&response) {
        let mut mistakes = response.errors;
        mistakes.truncate(MISTAKES_SHOWN);
        mistakes.iter_mut().for_each(limits::explain_complexity);
        stats.counter(Metric::GraphqlErrors, ErrorCode::BadRequest).add(1);
        return Err(Rejection::with_errors(ErrorCode::BadRequest, mistakes));
    }
    for error in &mut response.errors {
        let code = code_of(error);
        match error.source.take() {
            Some(source) => make_public(stats, error, source.downcast_ref(), request_id),
            None => error.extensions.get_or_insert_default().set("code", code.name()),
        }
    }
    Ok(response)
}

/// The code that an error of the schema's will have once it is public.
pub(super) fn code_of(error: &ServerError) -> ErrorCode {
    // Only the parsing of an argument fails without a source.
    let Some(source) = &error.source else { return ErrorCode::BadRequest };
    source.downcast_ref().map_or(ErrorCode::Internal, Error::code)
}

/// Whether the request failed before execution began. Errors during execution always have a path.
fn failed_validation(response: &Response) -> bool {
    let before_execution = |error: &ServerError| error.path.is_empty() && error.source.is_none();
    response.is_err()
        && response.data == Value::Null
        && response.errors.iter().all(before_execution)
}

/// Logs and counts an error, replaces the message in `shown` with one that a client may read, and
/// adds its extensions. `cause` is `None` for an error that is not our `Error` type, whose text is
/// never safe to show.
fn make_public(stats: &Stats, shown: &mut ServerError, cause: Option<&Error>, request_id: &str) {
    let code = cause.map_or(ErrorCode::Internal, Error::code);
    let public = cause.map_or_else(|| UNEXPLAINED.to_owned(), Error::public_message);
    let detail = std::mem::replace(&mut shown.message, public);
    if code == ErrorCode::Internal {
        tracing::error!(request_id, detail, "a GraphQL operation failed");
    } else {
        tracing::debug!(request_id, code = code.name(), detail, "a GraphQL operation was refused");
    }
    stats.counter(Metric::GraphqlErrors, code).add(1);

    let extensions = shown.extensions.get_or_insert_default();
    extensions.set("code", code.name());
    extensions.set("requestId", request_id);
    if let Some(seconds) = cause.and_then(retry_after_seconds) {
        extensions.set("retryAfterSeconds", seconds);
    }
}

/// How long the client should wait before a retry. Rounded up, so that it does not retry too early.
fn retry_after_seconds(error: &Error) -> Option<u64> {
    match error {
        Error::RateLimited { retry_after } | Error::Overloaded { retry_after } => {
            Some(retry_after.as_secs_f64().ceil() as u64)
        }
        Error::Unavailable { .. } => Some(1),
        _ => None,
    }
}
