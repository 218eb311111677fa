//! The one error type, and the one place that decides what a library's error means.
//!
//! `Display` is for logs. A client is shown only [`Error::code`] and [`Error::public_message`].

mod message;
mod user_error;

use std::{fmt, sync::Arc, time::Duration};

use diesel::result::DatabaseErrorKind;
use redis::{ErrorKind, ServerErrorKind};

pub use self::message::{ApiName, Message};
pub use self::user_error::{
    UserError, UserErrorCode, UserErrors, check_count, check_range, check_text,
};

// These are Postgres's error codes, or SQLSTATEs.
const LOCK_TIMEOUT: &str = "55P03";

/// An error whose SQLSTATE starts with one of these may well not happen again.
const TRANSIENT_SQLSTATES: [&str; 8] = [
    "08",    // The connection failed.
    "40",    // The transaction was rolled back, as after a deadlock.
    "53",    // Postgres has run out of memory, disk or connections.
    "57",    // Postgres is shutting down, or the statement timed out.
    "58",    // Postgres had an I/O error.
    "25006", // The server is a read-only standby.
    "25P03", // The transaction was idle for too long.
    LOCK_TIMEOUT,
];

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The shop's rules refused the request, and nothing changed.
    #[error("{}", .0.iter().map(|error| error.message.to_string()).collect::<Vec<_>>().join(" "))]
    User(Vec<UserError>),
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("This needs the scope {0}.")]
    MissingScope(&'static str),
    #[error("{0}")]
    NotFound(&'static str),
    #[error("Too many requests. Try again in {} s.", retry_after.as_secs())]
    RateLimited { retry_after: Duration },
    /// This instance has more work than it can do, and did nothing for the request.
    #[error("The shop is busy. Try again in {} s.", retry_after.as_secs())]
    Overloaded { retry_after: Duration },
    /// A server did not answer. The request may or may not have taken effect, and trying again may
    /// work.
    #[error("{server} is unavailable: {cause}")]
    Unavailable { server: Server, cause: Cause },
    /// A fault of ours, which trying again will not fix.
    #[error("{0}")]
    Internal(Cause),
}

/// The error behind a failure, with all of its sources. It is shared, because one failure may be
/// the answer to every request of a batch.
#[derive(Debug, Clone)]
pub struct Cause(Arc<dyn std::error::Error + Send + Sync>);

/// Another library's error, or a sentence of our own.
type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Prints the whole chain, since the outermost message is often only "db error". Some libraries'
/// errors quote their source already.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for source in std::iter::successors(self.0.source(), |error| error.source()) {
            let source = source.to_string();
            if !text.ends_with(&source) {
                text = format!("{text}: {source}");
            }
        }
        f.write_str(&text)
    }
}

/// What a client is told of an error, as `extensions.code`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    BadRequest,
    Unauthenticated,
    Forbidden,
    NotFound,
    RateLimited,
    Unavailable,
    Internal,
    PersistedQueryNotFound,
}

impl ErrorCode {
    /// The other codes are the caller's fault.
    pub const OUR_FAULT: [Self; 2] = [Self::Internal, Self::Unavailable];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Something that a request depends on, and that can be unavailable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Server {
    Postgres,
    Redis,
    #[strum(to_string = "RabbitMQ")]
    RabbitMq,
    /// Where the shop's identity provider publishes its keys.
    #[strum(to_string = "The key server")]
    Jwks,
    /// The OpenID Connect provider through which staff sign in.
    #[strum(to_string = "The identity provider")]
    IdentityProvider,
    /// The relays from which draws take their randomness.
    #[strum(to_string = "The beacon")]
    Beacon,
    /// This instance itself.
    Rushcart,
}

impl Server {
    pub fn unavailable(self, cause: impl Into<AnyError>) -> Error {
        Error::Unavailable { server: self, cause: Cause(cause.into().into()) }
    }
}

impl Error {
    pub fn internal(cause: impl Into<AnyError>) -> Self {
        Self::Internal(Cause(cause.into().into()))
    }

    /// Prefixes each user error's field with `parent`, so that `name` becomes `input.name`.
    pub fn fields_under(self, parent: &str) -> Self {
        self.map_fields(|field| format!("{parent}.{field}"))
    }

    /// Renames each user error's field, for a caller whose arguments have other names.
    pub fn map_fields(mut self, rename: impl Fn(&str) -> String) -> Self {
        if let Self::User(errors) = &mut self {
            for error in errors {
                error.field = error.field.as_deref().map(&rename);
            }
        }
        self
    }

    /// Puts every field but `id` under `parent`, for a mutation such as `update(id, input)`.
    pub fn fields_under_except_id(self, parent: &str) -> Self {
        self.map_fields(
            |field| if field == "id" { field.to_owned() } else { format!("{parent}.{field}") },
        )
    }

    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::Overloaded { .. })
    }

    /// Whether Postgres gave up waiting for a lock.
    pub fn is_lock_timeout(&self) -> bool {
        let Self::Unavailable { cause, .. } = self else { return false };
        cause.0.downcast_ref().is_some_and(|error| has_sqlstate(error, LOCK_TIMEOUT))
    }

    pub fn code(&self) -> ErrorCode {
        match self {
            Self::User(_) | Self::BadRequest(_) => ErrorCode::BadRequest,
            Self::Unauthenticated(_) => ErrorCode::Unauthenticated,
            Self::Forbidden(_) | Self::MissingScope(_) => ErrorCode::Forbidden,
            Self::NotFound(_) => ErrorCode::NotFound,
            Self::RateLimited { .. } => ErrorCode::RateLimited,
            Self::Unavailable { .. } | Self::Overloaded { .. } => ErrorCode::Unavailable,
            Self::Internal(_) => ErrorCode::Internal,
        }
    }

    pub fn public_message(&self) -> String {
        match self {
            Self::Unavailable { .. } => "The shop cannot answer right now. Try again.".into(),
            Self::Internal(_) => "Something went wrong on our side.".into(),
            _ => self.to_string(),
        }
    }
}

fn has_sqlstate(error: &diesel::result::Error, expected: &str) -> bool {
    let diesel::result::Error::DatabaseError(_, details) = error else { return false };
    details.sqlstate().is_some_and(|state| state.as_str() == expected)
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        let diesel::result::Error::DatabaseError(kind, details) = &error else {
            return Self::internal(error);
        };
        let is_transient = match details.sqlstate() {
            Some(state) => {
                TRANSIENT_SQLSTATES.iter().any(|prefix| state.as_str().starts_with(prefix))
            }
            None => matches!(
                kind,
                DatabaseErrorKind::UnableToSendCommand | DatabaseErrorKind::ClosedConnection
            ),
        };
        if is_transient { Server::Postgres.unavailable(error) } else { Self::internal(error) }
    }
}

impl From<redis::RedisError> for Error {
    fn from(error: redis::RedisError) -> Self {
        let is_our_fault = match error.kind() {
            ErrorKind::UnexpectedReturnType | ErrorKind::Parse => true,
            ErrorKind::Server(kind) => {
                matches!(kind, ServerErrorKind::ResponseError | ServerErrorKind::CrossSlot)
            }
            _ => error.code() == Some("WRONGTYPE"),
        };
        if is_our_fault { Self::internal(error) } else { Server::Redis.unavailable(error) }
    }
}

impl From<lapin::Error> for Error {
    fn from(error: lapin::Error) -> Self {
        Server::RabbitMq.unavailable(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_internal_error_keeps_its_sources_for_the_log_and_hides_them_from_clients() {
        let error = Error::internal(anyhow::anyhow!("disk full").context("cannot write"));
        assert_eq!(error.to_string(), "cannot write: disk full");
        assert_eq!(error.public_message(), "Something went wrong on our side.");
    }

    #[test]
    fn a_source_that_its_error_quotes_is_printed_once() {
        let error = Error::internal(anyhow::anyhow!("disk full").context("I/O: disk full"));
        assert_eq!(error.to_string(), "I/O: disk full");
    }
}
