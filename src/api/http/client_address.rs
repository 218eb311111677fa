//! The address that a request came from, for rate limits and logs.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, FromRef, FromRequestParts, rejection::ExtensionRejection},
    http::{HeaderMap, request::Parts},
};
use ipnet::IpNet;

use crate::api::state::AppState;

const FORWARDED_FOR: &str = "x-forwarded-for";

/// The client's IP address: the TCP peer's or, if the peer is a trusted proxy, the one in
/// `X-Forwarded-For`.
pub struct ClientAddress(pub IpAddr);

impl<S: Send + Sync> FromRequestParts<S> for ClientAddress
where
    Arc<AppState>: FromRef<S>,
{
    type Rejection = ExtensionRejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Self::Rejection> {
        let ConnectInfo::<SocketAddr>(peer) = ConnectInfo::from_request_parts(parts, state).await?;
        let peer = peer.ip().to_canonical();
        let app = Arc::<AppState>::from_ref(state);
        let trusted = &app.config.trusted_proxies;
        if !is_among(peer, trusted) && parts.headers.contains_key(FORWARDED_FOR) {
            app.limits.untrusted_proxies.note_request_from(peer);
        }
        Ok(Self(client_behind_proxies(peer, &parts.headers, trusted)))
    }
}

fn is_among(address: IpAddr, networks: &[IpNet]) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

/// Starts at `peer`, reads `X-Forwarded-For` from right to left, and returns the first address that
/// is not a trusted proxy. Each proxy appends the address that it saw, so the client could have
/// forged anything further left.
fn client_behind_proxies(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let lines = headers.get_all(FORWARDED_FOR).iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut address = peer.to_canonical();
    while is_among(address, trusted)
        && let Some(earlier) = hops.next().and_then(parse_hop)
    {
        address = earlier.to_canonical();
    }
    address
}

/// Parses one entry of `X-Forwarded-For`. Some proxies include the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let with_port = || hop.parse().map(|address: SocketAddr| address.ip());
    hop.parse().or_else(|_| with_port()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_trusted_proxies_appended_is_believed() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        for (peer, lines, expected) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["203.0.113.9, 198.51.100.7, 10.0.0.2"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9", "198.51.100.7:4711"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
            ("::ffff:10.0.0.1", &["é, 2001:db8::1"], "2001:db8::1"),
        ] {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", line.as_bytes().try_into().unwrap());
            }
            let found = client_behind_proxies(peer.parse().unwrap(), &headers, &trusted);
            assert_eq!(found.to_string(), expected, "{lines:?}");
        }
    }
}
