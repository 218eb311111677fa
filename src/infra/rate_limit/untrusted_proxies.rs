//! Notices a proxy that the operator has not named.
//!
//! All shoppers behind such a proxy share its address, and so its limits. That goes unnoticed until
//! a rush, but the proxy gives itself away sooner: it sends `X-Forwarded-For` with every request.

use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use moka::sync::Cache;

/// A peer is reported from this many requests on, so that a stray scanner is not.
const MIN_REQUESTS: u64 = 20;
const FORGET_AFTER_SILENCE: Duration = Duration::from_secs(5 * 60);
const MAX_PEERS: u64 = 100;

/// How many requests with the header each untrusted peer has sent to this instance.
pub struct UntrustedProxies(Cache<IpAddr, Arc<AtomicU64>>);

impl UntrustedProxies {
    pub(super) fn new() -> Self {
        Self(Cache::builder().max_capacity(MAX_PEERS).time_to_idle(FORGET_AFTER_SILENCE).build())
    }

    pub fn note_request_from(&self, peer: IpAddr) {
        let requests = self.0.get_with(peer, Arc::default).fetch_add(1, Relaxed) + 1;
        if requests == MIN_REQUESTS {
            tracing::warn!(
                %peer,
                "a peer keeps sending X-Forwarded-For; if it is your proxy, add it to \
                 RUSHCART_TRUSTED_PROXIES"
            );
        }
    }

    /// The peer that has sent the most such requests, if that is enough to report it.
    pub fn busiest(&self) -> Option<IpAddr> {
        let (peer, requests) = self.0.iter().max_by_key(|(_, requests)| requests.load(Relaxed))?;
        (requests.load(Relaxed) >= MIN_REQUESTS).then_some(*peer)
    }
}
