//! One WebSocket connection: the handshake, then operations until there is a reason to close.

use std::{convert::Infallible, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::ws::{Message, WebSocket},
};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout, timeout_at};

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
    infra::{pubsub::Pace, tasks::pause_before_retry},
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
    socket: &'a mut WebSocket,
    endpoint: &'a Arc<Endpoint>,
    request_id: Arc<str>,
    pings: Interval,
    heard_since_last_ping: bool,
}

enum Event {
    Received(Option<ClientMessage>),
    PingDue,
}

impl<'a> Connection<'a> {
    pub fn new(
        socket: &'a mut WebSocket,
        endpoint: &'a Arc<Endpoint>,
        request_id: Arc<str>,
    ) -> Self {
        let ping_every = endpoint.app.config.idle_timeout / PINGS_PER_IDLE_TIMEOUT;
        // The first ping comes at random, so that sockets that opened together are not all pinged
        // together ever after.
        let first_ping_in = ping_every.mul_f64(rand::random_range(0.25..1.0));
        let mut pings = interval_at(Instant::now() + first_ping_in, ping_every);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { socket, endpoint, request_id, pings, heard_since_last_ping: true }
    }

    /// Serves the socket until there is a reason to close it, which is the error.
    pub async fn serve(
        &mut self,
        presented: Box<PresentedCredentials>,
        address: IpAddr,
    ) -> Result<Infallible, Close> {
        // The future is boxed, so that an open socket does not go on holding the handshake's
        // memory.
        let caller = Box::pin(self.handshake(presented, address)).await?;
        let endpoint = self.endpoint;
        let mut credentials_ended = pin!(caller.credentials_ended(&endpoint.app));
        let mut operations =
            Operations::new(endpoint.clone(), caller.clone(), self.request_id.clone());
        loop {
            let reply = tokio::select! {
                () = &mut credentials_ended => return Err(Close::CREDENTIALS_ENDED),
                Some(message) = operations.next_message() => Some(message),
                event = self.next_event() => match event? {
                    Event::Received(message) => handle_message(message, &mut operations)?,
                    Event::PingDue => Some(Message::Ping(Bytes::new())),
                },
            };
            if let Some(reply) = reply {
                self.send(reply).await?;
            }
        }
    }

    /// Identifies the caller. During an outage it waits, and does not close the socket, because
    /// clients give up after a few attempts to connect.
    async fn handshake(
        &mut self,
        mut presented: Box<PresentedCredentials>,
        address: IpAddr,
    ) -> Result<Arc<Caller>, Close> {
        let payload = timeout(INIT_TIMEOUT, self.wait_for_init()).await;
        let payload = payload.map_err(|_| Close::INIT_TIMEOUT)??;
        let non_empty = |value: Option<String>| value.filter(|value| !value.is_empty());
        presented.authorization = non_empty(payload.authorization).or(presented.authorization);
        presented.guest_token = non_empty(payload.guest_token).or(presented.guest_token);
        let credentials = presented.into_credentials();

        let Endpoint { app, engine, .. } = &**self.endpoint;
        app.pacer.wait(Pace::Arrivals).await;
        let caller = loop {
            match Box::pin(Caller::identify(app, credentials.clone(), address)).await {
                Ok(caller) => break caller,
                Err(error) if error.is_unavailable() => self.wait_to_retry().await?,
                Err(error) => {
                    return Err(match engine.reject(&error, &self.request_id).code {
                        ErrorCode::Unauthenticated => Close::BAD_CREDENTIALS,
                        _ => Close::TRY_LATER,
                    });
                }
            }
        };
        self.send(ServerMessage::ConnectionAck.into()).await?;
        Ok(caller)
    }

    /// Keeps the socket alive until its credentials should be checked again.
    async fn wait_to_retry(&mut self) -> Result<(), Close> {
        let retry_at = Instant::now() + pause_before_retry();
        while let Ok(event) = timeout_at(retry_at, self.next_event()).await {
            match event? {
                Event::PingDue => self.send(Message::Ping(Bytes::new())).await?,
                Event::Received(Some(ClientMessage::Ping {})) => {
                    self.send(ServerMessage::Pong.into()).await?
                }
                Event::Received(Some(ClientMessage::Pong {}) | None) => {}
                // The client has not waited to be acknowledged, and its message cannot be kept.
                Event::Received(Some(_)) => return Err(Close::TRY_LATER),
            }
        }
        self.endpoint.app.pacer.wait(Pace::Rereads).await;
        Ok(())
    }

    async fn wait_for_init(&mut self) -> Result<InitPayload, Close> {
        loop {
            match receive(self.socket).await? {
                Some(ClientMessage::ConnectionInit { payload }) => {
                    return Ok(payload.unwrap_or_default());
                }
                Some(ClientMessage::Subscribe { .. }) => return Err(Close::NOT_INITIALISED),
                Some(ClientMessage::Ping {}) => self.send(ServerMessage::Pong.into()).await?,
                Some(ClientMessage::Pong {} | ClientMessage::Complete { .. }) | None => {}
            }
        }
    }

    /// Waits for a message or for the time to ping. Cancelling the wait loses nothing.
    async fn next_event(&mut self) -> Result<Event, Close> {
        tokio::select! {
            // A busy instance may come late to both. A pong that has arrived must then count.
            biased;
            received = receive(self.socket) => {
                self.heard_since_last_ping = true;
                Ok(Event::Received(received?))
            }
            _ = self.pings.tick() => {
                let was_heard = std::mem::replace(&mut self.heard_since_last_ping, false);
                if was_heard { Ok(Event::PingDue) } else { Err(Close::UNRESPONSIVE) }
            }
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Close> {
        let sent = timeout(SEND_TIMEOUT, self.socket.send(message)).await;
        sent.map_err(|_| Close::UNRESPONSIVE)?.map_err(|_| Close::CLIENT_LEFT)
    }
}

/// Waits for the client's next message, and gives `None` for the WebSocket's own pings and pongs.
/// Cancelling the wait loses nothing.
async fn receive(socket: &mut WebSocket) -> Result<Option<ClientMessage>, Close> {
    match socket.recv().await {
        Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(None),
        Some(Ok(Message::Close(_))) | None => Err(Close::CLIENT_LEFT),
        Some(Ok(message)) => {
            serde_json::from_slice(&message.into_data()).map(Some).map_err(|_| Close::BAD_MESSAGE)
        }
        Some(Err(_)) => Err(Close::UNREADABLE),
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
