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

pub use self::limiter::Limiters;
use self::{
    connection::Connection,
    limiter::Full,
    protocol::{Close, SUBPROTOCOL},
};
use super::{Endpoint, reply::RequestFailure, request::check_origin};
use crate::api::http::{credentials::PresentedCredentials, layers::request_id};

const MAX_MESSAGE_BYTES: usize = 128 * 1024;
/// Kept small, because every open socket holds this buffer, and most clients send very little.
const READ_BUFFER_BYTES: usize = 512;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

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
    let presented = Box::new(PresentedCredentials::read(headers));
    check_origin(&endpoint.app.config, &presented, headers)?;
    let permit = endpoint.limiters.sockets.acquire(address).map_err(refusal)?;
    let request_id = Arc::from(request_id(headers));

    Ok(upgrade.on_upgrade(async move |mut socket| {
        let app = endpoint.app.clone();
        let serve_and_close = async move {
            let mut connection = Connection::new(&mut socket, &endpoint, request_id);
            let close = tokio::select! {
                Err(close) = connection.serve(presented, address) => close,
                () = endpoint.app.tasks.stopping() => Close::SHUTTING_DOWN,
            };
            drop(connection);
            tracing::debug!(?close, "closing a socket");
            let _ = Box::pin(timeout(CLOSE_TIMEOUT, close_gracefully(&mut socket, close))).await;
            drop(socket);
            drop(permit);
        };
        // `http::server` stops tracking a connection once it is upgraded. Spawning through `tasks`
        // makes shutdown wait for the socket.
        app.tasks.spawn(serve_and_close);
    }))
}

fn refusal(full: Full) -> RequestFailure {
    match full {
        Full::Instance => {
            let message = "This server has no room for another socket.";
            RequestFailure::http(StatusCode::SERVICE_UNAVAILABLE, message)
        }
        Full::Address { held } => {
            let message = format!("This address already has {held} sockets open.");
            RequestFailure::http(StatusCode::TOO_MANY_REQUESTS, message)
        }
    }
}

/// Sends the close frame, and keeps reading until the client disconnects. Closing with unread data
/// would reset the connection, and the client might never see the close frame.
async fn close_gracefully(socket: &mut WebSocket, close: Close) {
    let _ = socket.send(Message::Close(Some(close.into()))).await;
    while let Some(Ok(_)) = socket.recv().await {}
}
