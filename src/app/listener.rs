//! Opens an instance's listening socket, and raises the limits that a burst of connections would
//! hit.

use std::net::SocketAddr;

use anyhow::Context;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};

/// The listen backlog is large, because a sale opens with thousands of connections at once.
const BACKLOG: u32 = 4_096;
/// macOS reports no ceiling on open files, and then refuses a limit above this one.
const MACOS_MAX_OPEN_FILES: u64 = 10_240;

pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    allow_many_connections();
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("RUSHCART_LISTEN: cannot listen on {address}"))
}

/// Raises the limit on open files, which is usually 1,024. Each connection uses one.
pub fn allow_many_connections() {
    let Ok((allowed, ceiling)) = getrlimit(Resource::RLIMIT_NOFILE) else { return };
    for limit in [ceiling, MACOS_MAX_OPEN_FILES] {
        if limit > allowed && setrlimit(Resource::RLIMIT_NOFILE, limit, ceiling).is_ok() {
            return;
        }
    }
}
