//! One WebSocket connection: the handshake, then operations until there is a reason to close.

use std::{convert::Infallible, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::ws::{Message, WebSocket},
};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use super::{
    operations::Operations,
    protocol::{ClientMessage, Close, InitPayload, ServerMessage},
};
use crate::{
    api::{
        graphql::Caller,
        http::{credentials::PresentedCredentials, graphql::Endpoint},
    },
    common::error::ErrorCode,
};

const INIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How many pings are sent within each `idle_timeout`. A client that sends nothing between two
/// pings, not even a pong, is disconnected. The pings also keep a proxy from closing a quiet
/// socket.
const PINGS_PER_IDLE_TIMEOUT: u32 = 3;
/// How long a send may block. It blocks only when the client has stopped reading and the network's
/// buffers are full.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Connection<'a> {
    pub socket: &'a mut WebSocket,
    pub endpoint: &'a Arc<Endpoint>,
    pub request_id: Arc<str>,
}

impl Connection<'_> {
    /// Serves the socket until there is a reason to close it, which is the error.
    pub async fn serve(
        mut self,
        presented: PresentedCredentials,
        address: IpAddr,
    ) -> Result<Infallible, Close> {
        // The future is boxed, so that an open socket does not go on holding the handshake's
        // memory.
        let caller = Box::pin(self.handshake(presented, address)).await?;
        let endpoint = self.endpoint;
        let mut credentials_ended = pin!(caller.credentials_ended(&endpoint.app));
        let mut operations =
            Operations::new(endpoint.clone(), caller.clone(), self.request_id.clone());
        let ping_every = endpoint.app.config.idle_timeout / PINGS_PER_IDLE_TIMEOUT;
        let mut pings = interval_at(Instant::now() + ping_every, ping_every);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard_since_last_ping = true;
        loop {
            let reply = tokio::select! {
                () = &mut credentials_ended => return Err(Close::CREDENTIALS_ENDED),
                Some(message) = operations.next_message() => Some(message),
                received = self.receive() => {
                    heard_since_last_ping = true;
                    handle_message(received?, &mut operations)?
                }
                _ = pings.tick() => {
                    if !heard_since_last_ping {
                        return Err(Close::UNRESPONSIVE);
                    }
                    heard_since_last_ping = false;
                    Some(Message::Ping(Bytes::new()))
                }
            };
            if let Some(reply) = reply {
                self.send(reply).await?;
            }
        }
    }

    async fn handshake(
        &mut self,
        mut presented: PresentedCredentials,
        address: IpAddr,
    ) -> Result<Arc<Caller>, Close> {
        let payload = timeout(INIT_TIMEOUT, self.wait_for_init()).await;
        let payload = payload.map_err(|_| Close::INIT_TIMEOUT)??;
        let non_empty = |value: Option<String>| value.filter(|value| !value.is_empty());
        presented.authorization = non_empty(payload.authorization).or(presented.authorization);
        presented.guest_token = non_empty(payload.guest_token).or(presented.guest_token);

        let Endpoint { app, engine, .. } = &**self.endpoint;
        let caller = Caller::identify(app, presented.into_credentials(), address).await;
        let caller =
            caller.map_err(|error| match engine.reject(&error, &self.request_id).code {
                ErrorCode::Unauthenticated => Close::BAD_CREDENTIALS,
                _ => Close::TRY_LATER,
            })?;
        self.send(ServerMessage::ConnectionAck.into()).await?;
        Ok(caller)
    }

    async fn wait_for_init(&mut self) -> Result<InitPayload, Close> {
        loop {
            match self.receive().await? {
                Some(ClientMessage::ConnectionInit { payload }) => {
                    return Ok(payload.unwrap_or_default());
                }
                Some(ClientMessage::Subscribe { .. }) => return Err(Close::NOT_INITIALISED),
                Some(ClientMessage::Ping {}) => self.send(ServerMessage::Pong.into()).await?,
                Some(ClientMessage::Pong {} | ClientMessage::Complete { .. }) | None => {}
            }
        }
    }

    /// Waits for the client's next message, and gives `None` for the WebSocket's own pings and
    /// pongs. Cancelling the wait loses nothing.
    async fn receive(&mut self) -> Result<Option<ClientMessage>, Close> {
        match self.socket.recv().await {
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(None),
            Some(Ok(Message::Close(_))) | None => Err(Close::CLIENT_LEFT),
            Some(Ok(message)) => serde_json::from_slice(&message.into_data())
                .map(Some)
                .map_err(|_| Close::BAD_MESSAGE),
            Some(Err(_)) => Err(Close::UNREADABLE),
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Close> {
        let sent = timeout(SEND_TIMEOUT, self.socket.send(message)).await;
        sent.map_err(|_| Close::UNRESPONSIVE)?.map_err(|_| Close::CLIENT_LEFT)
    }
}

/// Acts on a message that came after the handshake, and returns the reply if it has one.
fn handle_message(
    received: Option<ClientMessage>,
    operations: &mut Operations,
) -> Result<Option<Message>, Close> {
    match received {
        Some(ClientMessage::ConnectionInit { .. }) => Err(Close::INITIALISED_TWICE),
        Some(ClientMessage::Subscribe { id, payload }) => operations.start(id, *payload),
        Some(ClientMessage::Complete { id }) => {
            operations.stop(&id);
            Ok(None)
        }
        Some(ClientMessage::Ping {}) => Ok(Some(ServerMessage::Pong.into())),
        Some(ClientMessage::Pong {}) | None => Ok(None),
    }
}
