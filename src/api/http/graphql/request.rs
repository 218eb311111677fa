//! Reads a GraphQL request out of a query string or a JSON body, and checks where it came from.

use std::error::Error;

use async_graphql::{ParseRequestError, Request};
use async_graphql_axum::{GraphQLRequest, rejection::GraphQLRejection};
use axum::{
    body::Bytes,
    extract::{FromRequest, rejection::BytesRejection},
    http::{HeaderMap, Method, StatusCode, header::CONTENT_TYPE},
};
use mime::Mime;
use serde::{Deserialize, de::DeserializeOwned};
use tower_http::timeout::TimeoutError;

use super::reply::RequestFailure;
use crate::{
    api::{
        http::{
            credentials::PresentedCredentials,
            layers::{BODY_DEADLINE, MAX_BODY_BYTES},
            origin,
        },
        state::Config,
    },
    infra::cache::Weigh,
};

/// A request as it was sent. Equal ones ask for the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SentRequest {
    QueryString(String),
    Body(Bytes),
}

impl SentRequest {
    /// Takes the body of a POST. axum has read it already, within the limits, because
    /// async-graphql-axum would read one of any length.
    pub fn from_body(
        headers: &HeaderMap,
        body: Result<Bytes, BytesRejection>,
    ) -> Result<Self, RequestFailure> {
        // Require JSON, because a browser sends it across sites only after a CORS preflight. A form
        // on another site can post other types without one.
        if !is_json(headers) {
            let message = "Send the request as Content-Type: application/json, in UTF-8.";
            return Err(RequestFailure::http(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
        // The request may be kept as a key, and without the copy it would keep its connection's
        // whole buffer.
        Ok(Self::Body(Bytes::copy_from_slice(&body.map_err(explain_read_error)?)))
    }

    pub fn is_get(&self) -> bool {
        matches!(self, Self::QueryString(_))
    }

    pub async fn parse(&self) -> Result<Request, RequestFailure> {
        match self {
            Self::QueryString(query_string) => from_query_string(query_string),
            Self::Body(body) => Box::pin(from_json(body.clone())).await,
        }
    }
}

impl Weigh for SentRequest {
    fn bytes(&self) -> usize {
        match self {
            Self::QueryString(query_string) => query_string.len(),
            Self::Body(body) => body.len(),
        }
    }
}

/// Refuses a request that would act with a shopper's cookies for a page of another site.
pub fn check_origin(
    config: &Config,
    presented: &PresentedCredentials,
    headers: &HeaderMap,
) -> Result<(), RequestFailure> {
    if presented.relies_on_a_cookie() && !origin::is_allowed(headers, &config.cors_origins) {
        let message = "This origin may not use the shop's cookies; see RUSHCART_CORS_ORIGINS.";
        return Err(RequestFailure::http(StatusCode::FORBIDDEN, message));
    }
    Ok(())
}

/// Reads the request of a GET. async-graphql-axum's reader would drop `operationName`.
fn from_query_string(query_string: &str) -> Result<Request, RequestFailure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Parameters {
        #[serde(default)]
        query: String,
        operation_name: Option<String>,
        variables: Option<String>,
        extensions: Option<String>,
    }

    let parameters: Parameters = serde_urlencoded::from_str(query_string)
        .map_err(|error| malformed(format!("The query string cannot be read: {error}.")))?;
    let mut request = Request::new(parameters.query);
    request.operation_name = parameters.operation_name;
    request.variables = json_parameter("variables", parameters.variables)?;
    request.extensions = json_parameter("extensions", parameters.extensions)?;
    require_document(request)
}

/// Reads the request of a POST.
async fn from_json(body: Bytes) -> Result<Request, RequestFailure> {
    if body.trim_ascii_start().starts_with(b"[") {
        return Err(malformed("Send one operation a request; batches are not supported."));
    }
    let mut post = axum::extract::Request::new(body.into());
    *post.method_mut() = Method::POST;
    let request: GraphQLRequest =
        GraphQLRequest::from_request(post, &()).await.map_err(explain_parse_error)?;
    require_document(request.into_inner())
}

fn explain_parse_error(GraphQLRejection(error): GraphQLRejection) -> RequestFailure {
    if let ParseRequestError::InvalidRequest(cause) = &error
        && let Some(cause) = cause.downcast_ref::<serde_json::Error>()
        && !cause.is_data()
    {
        return malformed(format!("The body is not JSON: {cause}."));
    }
    malformed(
        "In the body, `query` and `operationName` must be strings, and `variables` and `extensions` objects.",
    )
}

fn is_json(headers: &HeaderMap) -> bool {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    declared.and_then(|declared| declared.parse::<Mime>().ok()).is_some_and(|media| {
        media.essence_str() == mime::APPLICATION_JSON
            && media.get_param(mime::CHARSET).is_none_or(|charset| charset == mime::UTF_8)
    })
}

fn explain_read_error(rejection: BytesRejection) -> RequestFailure {
    let mut causes = std::iter::successors(rejection.source(), |&cause| cause.source());
    if causes.any(|cause| cause.is::<TimeoutError>()) {
        let message = format!("The body did not arrive within {BODY_DEADLINE:?}.");
        RequestFailure::http(StatusCode::REQUEST_TIMEOUT, message)
    } else if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE {
        RequestFailure::http(
            rejection.status(),
            format!("The body is longer than {MAX_BODY_BYTES} bytes."),
        )
    } else {
        malformed("The body was cut short.")
    }
}

fn json_parameter<T: DeserializeOwned + Default>(
    name: &str,
    text: Option<String>,
) -> Result<T, RequestFailure> {
    let Some(text) = text.filter(|text| !text.is_empty()) else {
        return Ok(T::default());
    };
    serde_json::from_str(&text)
        .map_err(|error| malformed(format!("`{name}` is not a JSON object: {error}.")))
}

/// Insists that the request has a document, as text or as the hash of a persisted query.
fn require_document(request: Request) -> Result<Request, RequestFailure> {
    if request.query.is_empty() && !request.extensions.contains_key("persistedQuery") {
        return Err(malformed("The request has no `query`."));
    }
    Ok(request)
}

fn malformed(message: impl Into<String>) -> RequestFailure {
    RequestFailure::http(StatusCode::BAD_REQUEST, message)
}
