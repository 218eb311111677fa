//! GraphQL over WebSocket, in the `graphql-transport-ws` protocol.
//!
//! This file accepts and closes sockets, within the bounds of `limiter`. `connection` serves one
//! socket, `operations` runs what its client asks for, and `protocol` has the messages.

mod connection;
mod limiter;
mod operations;
mod protocol;

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    extract::ws::{Message, WebSocket, WebSocketUpgrade},
    http::{HeaderMap, StatusCode},
    response::Response,
};
use tokio::time::timeout;

pub use self::limiter::SocketLimiter;
use self::{
    connection::Connection,
    protocol::{Close, SUBPROTOCOL},
};
use super::{Endpoint, reply::RequestFailure};
use crate::api::http::{credentials::PresentedCredentials, layers::request_id};

const MAX_MESSAGE_BYTES: usize = 128 * 1024;
/// Every socket holds this much for as long as it is open, and most only listen.
const READ_BUFFER_BYTES: usize = 1024;
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

pub fn accept(
    endpoint: Arc<Endpoint>,
    upgrade: WebSocketUpgrade,
    headers: &HeaderMap,
    address: IpAddr,
) -> Result<Response, RequestFailure> {
    let upgrade = upgrade
        .protocols([SUBPROTOCOL])
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0);
    if upgrade.selected_protocol().is_none() {
        let message = format!("Ask for the WebSocket subprotocol {SUBPROTOCOL}.");
        return Err(RequestFailure::http(StatusCode::BAD_REQUEST, message));
    }
    let presented = PresentedCredentials::read(headers);
    endpoint.check_origin(&presented, headers)?;
    let permit = endpoint.sockets.acquire(address)?;
    let request_id = Arc::from(request_id(headers));
    let span = tracing::Span::current();

    Ok(upgrade.on_upgrade(async move |mut socket| {
        let app = endpoint.app.clone();
        let serve_and_close = async move {
            let connection = Connection { socket: &mut socket, endpoint: &endpoint, request_id };
            let close = tokio::select! {
                Err(close) = connection.serve(presented, address) => close,
                () = endpoint.app.tasks.stopping() => Close::SHUTTING_DOWN,
            };
            tracing::debug!(?close, "closing a socket");
            let _ = timeout(GOODBYE_TIMEOUT, say_goodbye(socket, close)).await;
            drop(permit);
        };
        // The server forgets an upgraded connection, so shutdown must be told to wait for it.
        span.in_scope(|| app.tasks.spawn(serve_and_close));
    }))
}

/// Sends the close frame, and reads on until the client hangs up. Hanging up with data unread would
/// reset the connection, and the client could lose the reason.
async fn say_goodbye(mut socket: WebSocket, close: Close) {
    let _ = socket.send(Message::Close(Some(close.into()))).await;
    while let Some(Ok(_)) = socket.recv().await {}
}
