//! Accepts connections and serves them until shutdown.
//!
//! This replaces `axum::serve`, which gives hyper no timer. With that, a client could hold a
//! connection for ever by never finishing its request's headers, or by never reading the response.

use std::{net::SocketAddr, pin::pin, time::Duration};

use axum::{
    Router,
    extract::{ConnectInfo, Request},
    http::{
        HeaderValue, StatusCode,
        header::{CONNECTION, SEC_WEBSOCKET_KEY},
    },
    response::{IntoResponse, Response},
    serve::Listener,
};
use futures_util::{FutureExt, TryFutureExt, future};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::yield_now,
    time::sleep,
};
use tokio_io_timeout::TimeoutWriter;

use super::slots::{Slot, Slots};
use crate::infra::tasks::Tasks;

/// After this many connections, accepting waits for the tasks that are ready. Thousands that come at
/// once would otherwise all run between two steps of a transaction, which holds its locks meanwhile.
const ACCEPTS_PER_ROUND: u64 = 32;
/// How long a connection in a brief slot may stay silent, since others are waiting for its slot.
const BRIEF_IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long each connection stays open after shutdown begins. Closing it at once would fail a
/// request that the client is just sending. A response during this time has `Connection: close`.
const LINGER: Duration = Duration::from_millis(500);

/// Serves `app`, and returns when shutdown begins. Requests in flight go on, and `tasks` waits for
/// them.
pub async fn serve(mut listener: TcpListener, app: Router, tasks: Tasks, idle_timeout: Duration) {
    let slots = Slots::new();
    for count in 1_u64.. {
        if count % ACCEPTS_PER_ROUND == 0 {
            yield_now().await;
        }
        let accept = async {
            // axum's `accept` retries after errors, such as running out of file descriptors.
            let (stream, peer) = Listener::accept(&mut listener).await;
            let slot = slots.take(&stream).await.ok()?;
            Some(Accepted { stream, peer, slot })
        };
        let accepted = tokio::select! {
            // Accepting comes first, since connections in the backlog would be reset when the
            // listener closes.
            biased;
            Some(accepted) = accept => accepted,
            () = tasks.stopping() => return,
        };
        tasks.spawn(serve_connection(accepted, app.clone(), tasks.clone(), idle_timeout));
    }
}

struct Accepted {
    stream: TcpStream,
    peer: SocketAddr,
    slot: Slot,
}

/// Serves one connection until it closes or becomes a WebSocket. Its errors are dropped: they are
/// its client's fault, and there is nobody left to tell.
async fn serve_connection(accepted: Accepted, app: Router, tasks: Tasks, idle_timeout: Duration) {
    let Accepted { stream, peer, slot } = accepted;
    let is_brief = slot.is_brief;
    let idle_timeout = if is_brief { BRIEF_IDLE_TIMEOUT } else { idle_timeout };
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(idle_timeout));

    let app = TowerToHyperService::new(app);
    let shutdown = tasks.clone();
    let service = service_fn(move |mut request: Request<Incoming>| {
        if is_brief && request.headers().contains_key(SEC_WEBSOCKET_KEY) {
            return future::ok(no_room_for_a_socket()).left_future();
        }
        request.extensions_mut().insert(ConnectInfo(peer));
        let shutdown = shutdown.clone();
        let response = app.call(request).map_ok(move |mut response| {
            if shutdown.is_stopping() {
                // A WebSocket upgrade keeps its own `Connection` header.
                let header = response.headers_mut().entry(CONNECTION);
                header.or_insert(HeaderValue::from_static("close"));
            }
            response
        });
        response.right_future()
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .keep_alive(!is_brief)
        .header_read_timeout(idle_timeout)
        .serve_connection(TokioIo::new(Box::pin(stream)), service)
        .with_upgrades();

    let mut connection = pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        () = async { tasks.stopping().await; sleep(LINGER).await } => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}

fn no_room_for_a_socket() -> Response {
    let message = "This server has too many connections open to take another socket.\n";
    (StatusCode::SERVICE_UNAVAILABLE, message).into_response()
}
