//! What can keep a watcher from watching, and what the operator can do about each.

use std::{error::Error, io, iter};

use nix::errno::Errno;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Obstacle {
    /// The shop allows one address no more sockets or subscriptions.
    AddressCap,
    /// This process may open no more files.
    OpenFiles,
    /// This machine has no free port for another connection to the same instance.
    LocalPorts,
    /// The upgrade was answered with 503.
    NoRoom,
    /// Something answered, and did not speak the protocol.
    NoWebSocket,
    /// The connection failed, or was closed.
    Disconnected,
    /// The shop closed the socket with a code after which graphql-ws does not reconnect.
    ClosedForGood,
}

impl Obstacle {
    /// Tells the limits of this machine from a failure of the shop or the network.
    pub fn of_failed_request(error: &reqwest::Error) -> Self {
        let mut causes = iter::successors(error.source(), |&cause| cause.source());
        let os_error = causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
        match os_error.map(Errno::from_raw) {
            Some(Errno::EMFILE | Errno::ENFILE) => Self::OpenFiles,
            Some(Errno::EADDRNOTAVAIL) => Self::LocalPorts,
            _ => Self::Disconnected,
        }
    }

    /// Whether another try can succeed. The other obstacles last as long as the crowd does.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::NoRoom | Self::Disconnected)
    }

    /// Completes "12 gave up, because …".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::AddressCap => {
                "they all share one address, and met the shop's cap for it. \
                 Run the shop with RUSHCART_RATE_LIMITS=false to lift the cap."
            }
            Self::OpenFiles => {
                "this machine allows no more open files. Raise the limit with `ulimit -n`."
            }
            Self::LocalPorts => {
                "this machine has no more ports for connections to one instance. \
                 Name more instances with --url, or rehearse from several machines."
            }
            Self::NoRoom => {
                "the shop had no room for their sockets. Add instances, or raise \
                 RUSHCART_MAX_SOCKETS and the instances' limit on open files."
            }
            Self::NoWebSocket => {
                "the answer was not a graphql-transport-ws socket. \
                 A proxy must pass on the headers Upgrade and Sec-WebSocket-*."
            }
            Self::Disconnected => "their connections kept failing.",
            Self::ClosedForGood => "the shop closed their sockets for good.",
        }
    }
}
