//! Accepts connections and serves them until shutdown.
//!
//! This replaces `axum::serve`, which gives hyper no timer. With that, a client could hold a
//! connection for ever by never finishing its request's headers, or by never reading the response.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{ConnectInfo, Request},
    http::{HeaderValue, header::CONNECTION},
    serve::Listener,
};
use futures_util::TryFutureExt;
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
    sync::Semaphore,
    time::sleep,
};
use tokio_io_timeout::TimeoutWriter;

use crate::infra::tasks::Tasks;

/// Further connections wait in the kernel's backlog. A connection that becomes a WebSocket leaves
/// this count, since sockets have a limit of their own.
const MAX_CONNECTIONS: usize = 20_000;
/// How long each connection stays open after shutdown begins. Closing it at once would fail a
/// request that the client is just sending. A response during this time has `Connection: close`.
const LINGER: Duration = Duration::from_millis(500);

/// Serves `app`, and returns when shutdown begins. Requests in flight go on, and `tasks` waits for
/// them.
pub async fn serve(mut listener: TcpListener, app: Router, tasks: Tasks, idle_timeout: Duration) {
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let accept = async {
            let permit = permits.clone().acquire_owned().await;
            // axum's `accept` retries after errors, such as running out of file descriptors.
            let (stream, peer) = Listener::accept(&mut listener).await;
            (permit, stream, peer)
        };
        let (permit, stream, peer) = tokio::select! {
            // Accepting comes first, since connections in the backlog would be reset when the
            // listener closes.
            biased;
            accepted = accept => accepted,
            () = tasks.stopping() => return,
        };
        let app = app.clone();
        let shutdown = tasks.clone();
        tasks.spawn(async move {
            serve_connection(stream, peer, app, shutdown, idle_timeout).await;
            drop(permit);
        });
    }
}

/// Serves one connection until it closes or becomes a WebSocket. Its errors are dropped: they are
/// its client's fault, and there is nobody left to tell.
async fn serve_connection(
    stream: TcpStream,
    peer: SocketAddr,
    app: Router,
    tasks: Tasks,
    idle_timeout: Duration,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(idle_timeout));

    let app = TowerToHyperService::new(app);
    let shutdown = tasks.clone();
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        let shutdown = shutdown.clone();
        app.call(request).map_ok(move |mut response| {
            if shutdown.is_stopping() {
                // A WebSocket upgrade keeps its own `Connection` header.
                let header = response.headers_mut().entry(CONNECTION);
                header.or_insert(HeaderValue::from_static("close"));
            }
            response
        })
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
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
