//! What every route gets: a request id, a log span, a bound on the body's size and on how long it
//! may take, security headers, and an answer even after a panic.

use std::{any::Any, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Request},
    http::{
        HeaderMap, HeaderName, HeaderValue, StatusCode,
        header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
    },
    response::{IntoResponse, Response},
};
use tower_http::{
    catch_panic::CatchPanicLayer,
    request_id::PropagateRequestIdLayer,
    set_header::{SetRequestHeaderLayer, SetResponseHeaderLayer},
    timeout::RequestBodyDeadlineLayer,
    trace::TraceLayer,
};

use crate::api::graphql::engine::Rejection;

pub const MAX_BODY_BYTES: usize = 1024 * 1024;
/// The deadline is for the whole body, so that sending a byte now and then does not keep a request
/// open.
pub const BODY_DEADLINE: Duration = Duration::from_secs(10);

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 64;

/// The default Content-Security-Policy. A page that needs a looser one, such as GraphiQL, sets its
/// own.
const CONTENT_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

/// Wraps routes in the layers that every route gets.
pub fn with_common_layers<S: Clone + Send + Sync + 'static>(routes: Router<S>) -> Router<S> {
    let header =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    // The query string stays out of the log, since it can hold variables.
    let span = |request: &Request| {
        let id = request_id(request.headers());
        let path = request.uri().path();
        let trace_id = tracing::field::Empty;
        tracing::info_span!("request", id, method = %request.method(), path, trace_id)
    };
    routes.layer((
        SetRequestHeaderLayer::overriding(REQUEST_ID, choose_request_id),
        PropagateRequestIdLayer::new(REQUEST_ID),
        // A handler logs its own failure, with the cause.
        TraceLayer::new_for_http().make_span_with(span).on_failure(()),
        header(CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        header(X_CONTENT_TYPE_OPTIONS, "nosniff"),
        header(REFERRER_POLICY, "same-origin"),
        CatchPanicLayer::custom(answer_panic),
        DefaultBodyLimit::max(MAX_BODY_BYTES),
    ))
}

/// Limits the time to receive a request's body. It is not part of [`with_common_layers`], since the
/// dashboard's upload needs a longer deadline.
pub fn body_deadline() -> RequestBodyDeadlineLayer {
    RequestBodyDeadlineLayer::new(BODY_DEADLINE)
}

pub fn request_id(headers: &HeaderMap) -> &str {
    let id = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok());
    id.unwrap_or_default()
}

/// Keeps the `x-request-id` that a proxy sent, so that its log can be matched with ours. Generates
/// an id if that one is missing or too long.
fn choose_request_id(request: &Request) -> Option<HeaderValue> {
    if (1..=MAX_REQUEST_ID_BYTES).contains(&request_id(request.headers()).len()) {
        return request.headers().get(REQUEST_ID).cloned();
    }
    HeaderValue::try_from(format!("{:016x}", rand::random::<u64>())).ok()
}

fn answer_panic(_: Box<dyn Any + Send>) -> Response {
    // The panic hook has printed the message already. This line ties it to the request's span.
    tracing::error!("a request panicked");
    (StatusCode::INTERNAL_SERVER_ERROR, Json(Rejection::internal())).into_response()
}
