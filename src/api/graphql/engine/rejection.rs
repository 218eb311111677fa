//! The answer to a request that does not run, in the form in which a client gets it.

use async_graphql::{Pos, ServerError};
use serde::Serialize;

use crate::common::error::ErrorCode;

/// What a client is told of a fault whose detail may not be safe to show.
pub(super) const UNEXPLAINED: &str = "Something went wrong on our side.";

/// What the GraphQL specification calls a request error: an answer with no `data`.
#[derive(Debug, Serialize)]
pub struct Rejection {
    pub errors: Vec<ServerError>,
    #[serde(skip)]
    pub code: ErrorCode,
    #[serde(skip)]
    pub retry_after_seconds: Option<u64>,
}

impl Rejection {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::with_errors(code, vec![ServerError::new(message, None)])
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadRequest, message)
    }

    /// Rejects a request because of an internal error, without revealing the cause.
    pub fn internal() -> Self {
        Self::new(ErrorCode::Internal, UNEXPLAINED)
    }

    /// Rejects a request for a mistake at one place in its document.
    pub(super) fn at(pos: Pos, message: impl Into<String>) -> Self {
        ServerError::new(message, Some(pos)).into()
    }

    pub(super) fn with_errors(code: ErrorCode, mut errors: Vec<ServerError>) -> Self {
        for error in &mut errors {
            error.extensions.get_or_insert_default().set("code", code.name());
        }
        Self { errors, code, retry_after_seconds: None }
    }
}

impl From<ServerError> for Rejection {
    fn from(mistake: ServerError) -> Self {
        Self::with_errors(ErrorCode::BadRequest, vec![mistake])
    }
}
