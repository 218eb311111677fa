//! Chooses a response's media type and status, as the GraphQL over HTTP specification asks.

use async_graphql_axum::GraphQLResponse;
use axum::{
    Json,
    body::{Body, Bytes},
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, VARY, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use mime::Mime;

use crate::{api::graphql::engine::Rejection, common::error::ErrorCode};

/// Any cache may keep a public answer for this long, so that a CDN can take the crowd.
const CACHEABLE: HeaderValue = HeaderValue::from_static("public, max-age=1");
/// A cache must not give a public answer to a caller with credentials, who might get another.
const VARIES_BY: HeaderValue =
    HeaderValue::from_static("origin, accept, authorization, cookie, rushcart-guest");

/// The result of an operation that ran, even if some of its fields failed.
pub enum Success {
    Private(Box<async_graphql::Response>),
    Public { json: Bytes, is_for_any_cache: bool },
}

impl Success {
    pub fn private(response: async_graphql::Response) -> Self {
        Self::Private(Box::new(response))
    }
}

/// Why a request has no result.
pub enum RequestFailure {
    /// The request was refused at the HTTP level. This status is sent whatever the [`MediaType`].
    Http(StatusCode, Rejection),
    /// The engine rejected the request. Its status depends on the [`MediaType`].
    Graphql(Rejection),
}

impl RequestFailure {
    pub fn http(status: StatusCode, message: impl Into<String>) -> Self {
        let rejection = match status {
            StatusCode::FORBIDDEN => Rejection::new(ErrorCode::Forbidden, message),
            StatusCode::TOO_MANY_REQUESTS => Rejection::new(ErrorCode::RateLimited, message),
            StatusCode::SERVICE_UNAVAILABLE => Rejection::new(ErrorCode::Unavailable, message),
            _ => Rejection::bad_request(message),
        };
        Self::Http(status, rejection)
    }
}

impl From<Rejection> for RequestFailure {
    fn from(rejection: Rejection) -> Self {
        Self::Graphql(rejection)
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum MediaType {
    /// `application/json`, whose clients read the body only when the status is 200.
    Json,
    /// `application/graphql-response+json`, whose clients read it whatever the status.
    GraphqlResponse,
}

/// One item of an `Accept` header that this endpoint can serve.
struct Accepted {
    media: MediaType,
    /// The client's preference, from its `q` parameter.
    quality: f32,
}

impl MediaType {
    /// Chooses the type that the client's `Accept` header prefers, and among equals the first.
    pub fn negotiate(headers: &HeaderMap) -> Result<Self, RequestFailure> {
        if headers.get(ACCEPT).is_none_or(HeaderValue::is_empty) {
            return Ok(Self::Json);
        }
        let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
        let accepted = lines.flat_map(|line| line.split(',')).filter_map(Self::parse_accepted);
        let best =
            accepted.reduce(|best, next| if next.quality > best.quality { next } else { best });
        best.map(|best| best.media).ok_or_else(|| {
            let message = "Accept application/graphql-response+json or application/json.";
            RequestFailure::http(StatusCode::NOT_ACCEPTABLE, message)
        })
    }

    fn parse_accepted(range: &str) -> Option<Accepted> {
        let range: Mime = range.trim().parse().ok()?;
        let media = match range.essence_str() {
            "application/graphql-response+json" => Self::GraphqlResponse,
            "application/json" | "application/*" | "*/*" => Self::Json,
            _ => return None,
        };
        let quality = range.get_param("q").map_or(Ok(1.0), |q| q.as_str().parse()).ok()?;
        (quality > 0.0).then_some(Accepted { media, quality })
    }

    pub fn success(self, success: Success) -> Response {
        match success {
            Success::Private(result) => {
                self.with_headers(GraphQLResponse::from(*result).into_response())
            }
            Success::Public { json, is_for_any_cache } => {
                let mut response = self.with_headers(Response::new(Body::from(json)));
                if is_for_any_cache {
                    response.headers_mut().insert(CACHE_CONTROL, CACHEABLE);
                    response.headers_mut().insert(VARY, VARIES_BY);
                }
                response
            }
        }
    }

    pub fn failure(self, failure: RequestFailure) -> Response {
        let (status, rejection) = match failure {
            RequestFailure::Http(status, rejection) => (status, rejection),
            RequestFailure::Graphql(rejection) if self == Self::Json => (StatusCode::OK, rejection),
            RequestFailure::Graphql(rejection) => (status_of(&rejection), rejection),
        };
        let mut response = (status, Json(&rejection)).into_response();
        let header_for_status = match status {
            StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            _ => rejection.retry_after_seconds.map(|seconds| (RETRY_AFTER, seconds.into())),
        };
        response.headers_mut().extend(header_for_status);
        self.with_headers(response)
    }

    fn with_headers(self, mut response: Response) -> Response {
        let media = HeaderValue::from_static(match self {
            Self::Json => "application/json; charset=utf-8",
            Self::GraphqlResponse => "application/graphql-response+json; charset=utf-8",
        });
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, media);
        // By default nothing is cached, because the same URL gives each shopper their own cart.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }
}

fn status_of(rejection: &Rejection) -> StatusCode {
    match rejection.code {
        ErrorCode::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorCode::Forbidden => StatusCode::FORBIDDEN,
        ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        ErrorCode::BadRequest | ErrorCode::NotFound | ErrorCode::PersistedQueryNotFound => {
            StatusCode::BAD_REQUEST
        }
    }
}
