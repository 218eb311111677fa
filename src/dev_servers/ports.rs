//! Chooses free loopback ports that stay free while a server boots, and stay the same from run to
//! run.

use std::{
    io,
    net::{Ipv4Addr, TcpListener, TcpStream},
};

use anyhow::{Context, Result};

use super::Folder;

/// Returns the port that `name` had last time, or a new one if that is taken.
pub fn choose(folder: &Folder, name: &str) -> Result<u16> {
    let name = format!("{name}-port");
    let last = folder.kept(&name)?.and_then(|port| port.parse().ok());
    let port = reserve(last.unwrap_or(0)).or_else(|_| reserve(0));
    let port = port.context("cannot find a free port on 127.0.0.1")?;
    folder.keep(&name, &port.to_string())?;
    Ok(port)
}

/// Reserves `port`, or any free port if it is 0, by leaving it in TIME_WAIT.
///
/// RabbitMQ takes seconds to bind its ports, and the kernel could give them to another program
/// meanwhile. The kernel does not assign a port that is in TIME_WAIT, which lasts a minute. A
/// server can still bind it explicitly with SO_REUSEADDR, as all of ours do.
fn reserve(port: u16) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let address = listener.local_addr()?;
    let _client = TcpStream::connect(address)?;
    // Close the server's side first, since that side is then left in TIME_WAIT.
    drop(listener.accept()?);
    Ok(address.port())
}
