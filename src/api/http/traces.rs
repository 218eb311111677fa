//! Starts each request's trace, or continues the one that its `traceparent` names.

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::Method,
    middleware::{Next, from_fn},
    response::Response,
};

use crate::infra::trace::{self, KeyValue, Span, SpanKind, describe};

/// These are asked for all the time, and their traces would bury those that matter.
const UNTRACED_ROUTES: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/static/{*path}"];

/// While traces are off, the routes do not even get the layer.
pub fn with_traces<S: Clone + Send + Sync + 'static>(routes: Router<S>) -> Router<S> {
    if trace::is_on() { routes.route_layer(from_fn(trace_request)) } else { routes }
}

async fn trace_request(route: MatchedPath, request: Request, next: Next) -> Response {
    if UNTRACED_ROUTES.contains(&route.as_str()) {
        return next.run(request).await;
    }
    let traceparent = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
    // The span names the route's pattern, since the path and the query can identify a person.
    let mut span = Span::of_request(traceparent, || {
        let method = method_name(request.method());
        let attributes = [
            KeyValue::new("http.request.method", method),
            KeyValue::new("http.route", route.as_str().to_owned()),
        ];
        describe(SpanKind::Server, format!("{method} {}", route.as_str()), attributes)
    });
    if let Some(id) = span.trace_id() {
        tracing::Span::current().record("trace_id", tracing::field::display(id));
    }

    let response = span.inside().scope(next.run(request)).await;
    let status = response.status();
    span.set("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.fail(status.as_str());
    }
    response
}

/// A caller may send any word as a method, so only those that some route serves are named.
fn method_name(method: &Method) -> &'static str {
    let served = ["GET", "HEAD", "POST", "OPTIONS"];
    served.into_iter().find(|name| *name == method.as_str()).unwrap_or("_OTHER")
}
