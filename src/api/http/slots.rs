//! Bounds the open connections, so that a crowd does not keep the last of them.
//!
//! Watchers and flooding clients keep their connections. If they held all that the process may
//! open, a payment's webhook would wait in the kernel's backlog for ever, and the instance could not
//! connect to Postgres. So a connection that comes after the lasting slots are taken gets a brief
//! one. That serves a single request, and cannot become a WebSocket.

use std::{os::fd::AsRawFd, sync::Arc};

use nix::sys::resource::{Resource, getrlimit};
use tokio::{
    net::TcpStream,
    sync::{AcquireError, OwnedSemaphorePermit, Semaphore},
};

/// A connection that becomes a WebSocket leaves this count, since sockets have a limit of their own.
const MAX_LASTING: usize = 20_000;
const MAX_BRIEF: u64 = 1_000;
/// Brief slots may take one in this many of the files that the process may open. As many again stay
/// free for its connections to the servers.
const FILES_PER_BRIEF_SLOT: u64 = 32;

pub struct Slots {
    lasting: Arc<Semaphore>,
    brief: Arc<Semaphore>,
    /// The first file descriptor that no lasting connection may have.
    first_reserved_file: u64,
}

/// A connection's right to stay open, which ends when this is dropped.
pub struct Slot {
    pub is_brief: bool,
    _permit: OwnedSemaphorePermit,
}

impl Slots {
    pub fn new() -> Self {
        let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(allowed, _)| allowed);
        let brief = (files / FILES_PER_BRIEF_SLOT).clamp(1, MAX_BRIEF);
        Self {
            lasting: Arc::new(Semaphore::new(MAX_LASTING)),
            brief: Arc::new(Semaphore::new(brief as usize)),
            first_reserved_file: files.saturating_sub(2 * brief),
        }
    }

    /// Finds a slot for a new connection, and waits if even the brief ones are taken.
    pub async fn take(&self, stream: &TcpStream) -> Result<Slot, AcquireError> {
        // A new descriptor is always the lowest one that is free. So its number tells how many
        // files are open, including the WebSockets and the connections to the servers.
        let has_files_to_spare = (stream.as_raw_fd() as u64) < self.first_reserved_file;
        if has_files_to_spare && let Ok(permit) = self.lasting.clone().try_acquire_owned() {
            return Ok(Slot { is_brief: false, _permit: permit });
        }
        Ok(Slot { is_brief: true, _permit: self.brief.clone().acquire_owned().await? })
    }
}
