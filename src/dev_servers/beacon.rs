//! A stand-in for drand on loopback, for `rushcart dev` and for the tests.
//!
//! It is a chain of its own, which signs a round each second, and a relay of that chain. Whoever has
//! its secret knows every round in advance, so a draw on it proves nothing.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::get,
};
use blst::min_sig::SecretKey;
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

use super::{Folder, ports};
use crate::common::{
    clock,
    drand::{self, Chain, Round},
};

/// How the relay answers. The tests use this to play a relay that has gone wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Behaviour {
    Honest,
    /// Holds every request until it is told to behave otherwise.
    Silent,
    /// Serves each round only this long after it is due.
    Late(Duration),
    /// Serves each round this long before it is due, as it seems to a shop whose clock is behind.
    Early(Duration),
    /// Serves each round with the signature of the one before.
    Lying,
}

/// A running beacon, which stops when it is dropped.
pub struct TestBeacon {
    relay: Arc<Relay>,
    address: SocketAddr,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Relay {
    key: SecretKey,
    chain: Chain,
    behaviour: watch::Sender<Behaviour>,
}

impl TestBeacon {
    /// Starts on a free port. Beacons with the same secret are relays of the same chain.
    pub async fn start(secret: &str) -> Result<Self> {
        Self::start_on(0, secret).await
    }

    /// Starts with the chain and the port of the last run, so that its draws can still be made.
    pub async fn start_in(folder: &Folder) -> Result<Self> {
        Self::start_on(ports::choose(folder, "beacon")?, &folder.secret("beacon")?).await
    }

    async fn start_on(port: u16, secret: &str) -> Result<Self> {
        let key = SecretKey::key_gen(&Sha256::digest(secret), &[])
            .map_err(|error| anyhow!("cannot make the test beacon's key: {error:?}"))?;
        let chain = Chain::for_tests(&key.sk_to_pk());
        let relay =
            Arc::new(Relay { key, chain, behaviour: watch::Sender::new(Behaviour::Honest) });
        let routes = Router::new()
            .route("/info", get(info))
            .route("/public/{round}", get(round))
            .with_state(relay.clone());
        let routes = Router::new().nest(&format!("/{}", relay.chain.hash()), routes);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.context("the test beacon cannot listen")?;
        let address = listener.local_addr()?;
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { relay, address, _server: AbortOnDropHandle::new(server) })
    }

    /// The value for `RUSHCART_BEACON_URL`.
    pub fn url(&self) -> String {
        format!("http://{}/{}", self.address, self.chain().hash())
    }

    pub fn chain(&self) -> &Chain {
        &self.relay.chain
    }

    /// Returns any round, due or not.
    pub fn sign(&self, round: i64) -> Round {
        drand::sign(&self.relay.key, round)
    }

    pub fn behave(&self, behaviour: Behaviour) {
        self.relay.behaviour.send_replace(behaviour);
    }
}

impl Relay {
    /// Waits while the relay is silent, and returns how it behaves then.
    async fn willing(&self) -> Behaviour {
        let mut behaviour = self.behaviour.subscribe();
        let willing = behaviour.wait_for(|behaviour| *behaviour != Behaviour::Silent).await;
        willing.map_or(Behaviour::Honest, |behaviour| *behaviour)
    }
}

async fn info(State(relay): State<Arc<Relay>>) -> Json<Chain> {
    relay.willing().await;
    Json(relay.chain.clone())
}

async fn round(
    State(relay): State<Arc<Relay>>,
    Path(round): Path<String>,
) -> Result<Json<Round>, StatusCode> {
    let behaviour = relay.willing().await;
    let latest = relay.chain.latest_round_at(match behaviour {
        Behaviour::Late(by) => clock::now() - by,
        Behaviour::Early(by) => clock::now() + by,
        _ => clock::now(),
    });
    let number = match round.as_str() {
        "latest" | "0" => latest,
        number => number.parse::<u32>().map_err(|_| StatusCode::BAD_REQUEST)?.into(),
    };
    if number > latest {
        return Err(StatusCode::NOT_FOUND);
    }
    let signed = if behaviour == Behaviour::Lying { number - 1 } else { number };
    Ok(Json(Round { number, ..drand::sign(&relay.key, signed) }))
}
