//! A client's end of a `graphql-transport-ws` socket.
//!
//! The HTTP client makes the upgrade, so a socket trusts the same certificates as a request does.

use futures_util::{SinkExt, StreamExt};
use reqwest::{
    StatusCode, Upgraded,
    header::{
        CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL,
        SEC_WEBSOCKET_VERSION, UPGRADE,
    },
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};
use url::Url;

use super::obstacle::Obstacle;

/// The default of 128 KiB is too much for a crowd of sockets.
const READ_BUFFER_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerMessage {
    ConnectionAck,
    Ping,
    Pong,
    Next { id: String, payload: Value },
    Error { id: String, payload: Value },
    Complete { id: String },
}

pub struct Socket(WebSocketStream<Upgraded>);

impl Socket {
    /// Opens a socket, and waits until the shop has acknowledged the bearer.
    pub async fn open(
        http: &reqwest::Client,
        endpoint: &Url,
        bearer: &str,
    ) -> Result<Self, Obstacle> {
        let connection = upgrade(http, endpoint).await?;
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
        let mut socket = Self(stream);
        let credentials = json!({ "authorization": format!("Bearer {bearer}") });
        socket.send(json!({ "type": "connection_init", "payload": credentials })).await?;
        match socket.receive().await? {
            ServerMessage::ConnectionAck => Ok(socket),
            _ => Err(Obstacle::NoWebSocket),
        }
    }

    pub async fn subscribe(
        &mut self,
        id: &str,
        document: &str,
        variables: Value,
    ) -> Result<(), Obstacle> {
        let payload = json!({ "query": document, "variables": variables });
        self.send(json!({ "type": "subscribe", "id": id, "payload": payload })).await
    }

    /// Returns the next message other than a ping, which it answers, or a pong.
    pub async fn receive(&mut self) -> Result<ServerMessage, Obstacle> {
        loop {
            let text = match self.0.next().await {
                Some(Ok(Message::Text(text))) => text,
                Some(Ok(Message::Close(Some(close)))) if is_final(close.code.into()) => {
                    return Err(Obstacle::ClosedForGood);
                }
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Err(Obstacle::Disconnected),
                // The library answers the WebSocket's own pings.
                Some(Ok(_)) => continue,
            };
            match serde_json::from_str(&text).map_err(|_| Obstacle::NoWebSocket)? {
                ServerMessage::Ping => self.send(json!({ "type": "pong" })).await?,
                ServerMessage::Pong => {}
                message => return Ok(message),
            }
        }
    }

    async fn send(&mut self, message: Value) -> Result<(), Obstacle> {
        self.0.send(Message::text(message.to_string())).await.map_err(|_| Obstacle::Disconnected)
    }
}

async fn upgrade(http: &reqwest::Client, endpoint: &Url) -> Result<Upgraded, Obstacle> {
    let key = generate_key();
    let request = http
        .get(endpoint.clone())
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_VERSION, "13")
        .header(SEC_WEBSOCKET_KEY, &key)
        .header(SEC_WEBSOCKET_PROTOCOL, "graphql-transport-ws");
    let response = request.send().await.map_err(|error| Obstacle::of_failed_request(&error))?;
    let accepted_key = response.headers().get(SEC_WEBSOCKET_ACCEPT);
    let is_accepted = accepted_key.is_some_and(|it| *it == derive_accept_key(key.as_bytes()));
    match response.status() {
        StatusCode::SWITCHING_PROTOCOLS if is_accepted => {
            response.upgrade().await.map_err(|_| Obstacle::Disconnected)
        }
        StatusCode::TOO_MANY_REQUESTS => Err(Obstacle::AddressCap),
        StatusCode::SERVICE_UNAVAILABLE => Err(Obstacle::NoRoom),
        // A load balancer answers like this for an instance that has gone.
        status if status.is_server_error() => Err(Obstacle::Disconnected),
        _ => Err(Obstacle::NoWebSocket),
    }
}

/// Whether graphql-ws gives up after this close code.
fn is_final(code: u16) -> bool {
    match code {
        1000 | 1001 | 1005 | 1006 | 1012..=1014 => false,
        1000..=1999 | 4004 | 4005 | 4400 | 4401 | 4406 | 4409 | 4429 | 4500 => true,
        _ => false,
    }
}
