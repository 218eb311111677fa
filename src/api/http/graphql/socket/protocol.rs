//! The messages and close codes of `graphql-transport-ws`.

use async_graphql::{Request, ServerError};
use axum::extract::ws::{CloseFrame, Message, close_code};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub const SUBPROTOCOL: &str = "graphql-transport-ws";

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientMessage {
    ConnectionInit { payload: Option<InitPayload> },
    Subscribe { id: String, payload: Box<Request> },
    Complete { id: String },
    Ping {},
    Pong {},
}

/// The credentials in `connection_init`. They stand in for headers, which a browser cannot set on a
/// WebSocket.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct InitPayload {
    #[serde(alias = "Authorization")]
    pub authorization: Option<String>,
    pub guest_token: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerMessage<'a> {
    ConnectionAck,
    Next { id: &'a str, payload: &'a RawValue },
    Error { id: &'a str, payload: &'a [ServerError] },
    Complete { id: &'a str },
    Pong,
}

impl From<ServerMessage<'_>> for Message {
    fn from(message: ServerMessage<'_>) -> Self {
        // Every key is a string, so serialising cannot fail.
        Self::text(serde_json::to_string(&message).unwrap_or_default())
    }
}

/// Why a socket ends. The code tells a client whether to connect again.
#[derive(Debug)]
pub struct Close {
    code: u16,
    reason: &'static str,
}

impl Close {
    pub const CLIENT_LEFT: Self = Self::new(close_code::NORMAL, "");
    pub const SHUTTING_DOWN: Self = Self::new(close_code::AWAY, "The server is shutting down");
    pub const UNRESPONSIVE: Self = Self::new(close_code::AWAY, "The client stopped responding");
    pub const UNREADABLE: Self = Self::new(close_code::SIZE, "The message is too large or broken");
    pub const TRY_LATER: Self = Self::new(close_code::AGAIN, "Credentials cannot be checked now");
    pub const NO_ROOM: Self = Self::new(close_code::AGAIN, "No room for another subscription");
    pub const BAD_MESSAGE: Self = Self::new(4400, "Not a graphql-transport-ws message");
    pub const LONG_ID: Self = Self::new(4400, "The operation's id is too long");
    pub const NOT_INITIALISED: Self = Self::new(4401, "Send connection_init first");
    pub const BAD_CREDENTIALS: Self = Self::new(4403, "The credentials are not valid");
    pub const CREDENTIALS_ENDED: Self = Self::new(4403, "The credentials expired or were revoked");
    pub const INIT_TIMEOUT: Self = Self::new(4408, "connection_init did not arrive in time");
    pub const DUPLICATE_ID: Self = Self::new(4409, "An operation with this id is running");
    pub const INITIALISED_TWICE: Self = Self::new(4429, "connection_init was already sent");

    const fn new(code: u16, reason: &'static str) -> Self {
        Self { code, reason }
    }
}

impl From<Close> for CloseFrame {
    fn from(Close { code, reason }: Close) -> Self {
        Self { code, reason: reason.into() }
    }
}
