//! The client of drand's HTTP relays.
//!
//! No relay is trusted. A chain's info must hash to the hash in the relay's URL, and a round must
//! bear the chain's signature. All relays are asked at once and the first valid answer counts, so
//! one that is silent, late or lying costs nothing while another works.
//!
//! A relay answers 404 or 425 for a round that is not due, except that it may hold a request for the
//! very next round until that arrives.

mod urls;

use std::{fmt, time::Duration};

use anyhow::{Context, anyhow, ensure};
use futures_util::{StreamExt, stream::FuturesUnordered};
use reqwest::Client;
use serde::Deserialize;
use tokio::sync::OnceCell;

use self::urls::RelayUrl;
pub use self::urls::RelayUrls;
use super::{answer, trust::Trust};
use crate::common::{
    drand::{Chain, Round},
    error::{Error, Result, Server},
};

const TIMEOUT: Duration = Duration::from_secs(2);
/// A chain's info, which is the longer answer, takes about 500 bytes.
const MAX_ANSWER_BYTES: usize = 8 * 1024;

pub struct Relays {
    http: Client,
    relays: RelayUrls,
    /// A chain's info never changes, so it is fetched once.
    chain: OnceCell<Chain>,
}

/// Why no relay gave a valid answer, as a phrase for each relay.
#[derive(Debug)]
pub struct RelayErrors {
    phrases: Vec<String>,
    is_misconfigured: bool,
}

/// Marks an answer to `/info` that asking again will not mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongChain(String);

impl Relays {
    pub fn new(relays: RelayUrls, trust: &Trust) -> Result<Self> {
        Ok(Self { http: trust.http_client(TIMEOUT)?, relays, chain: OnceCell::new() })
    }

    pub fn chain_hash(&self) -> &str {
        &self.relays.chain_hash
    }

    pub async fn chain(&self) -> Result<Chain, RelayErrors> {
        if let Some(chain) = self.chain.get() {
            return Ok(chain.clone());
        }
        // Callers do not queue behind one another, as each would then wait for a timeout in turn.
        let chain = self.first_valid(|relay| self.chain_from(relay)).await?;
        self.chain.set(chain.clone()).ok();
        Ok(chain)
    }

    /// Asks each relay once for a round. This also fails if the round is not due yet.
    pub async fn round(&self, chain: &Chain, number: i64) -> Result<Round, RelayErrors> {
        if chain.hash() != self.chain_hash() {
            let phrase =
                format!("RUSHCART_BEACON_URL names no relay of the chain {}", chain.hash());
            return Err(RelayErrors { phrases: vec![phrase], is_misconfigured: true });
        }
        self.first_valid(|relay| self.round_from(relay, chain, number)).await
    }

    async fn first_valid<'a, T, Answer: Future<Output = anyhow::Result<T>>>(
        &'a self,
        ask: impl Fn(&'a RelayUrl) -> Answer,
    ) -> Result<T, RelayErrors> {
        let mut answers = FuturesUnordered::new();
        for relay in &self.relays.urls {
            let answer = ask(relay);
            answers.push(async move { (relay, answer.await) });
        }
        let mut errors = RelayErrors { phrases: Vec::new(), is_misconfigured: true };
        while let Some((relay, answer)) = answers.next().await {
            match answer {
                Ok(valid) => return Ok(valid),
                Err(error) => {
                    errors.is_misconfigured &= error.is::<WrongChain>();
                    errors.phrases.push(format!("{relay}: {error:#}"));
                }
            }
        }
        // The order is fixed, so that the same trouble always reads the same.
        errors.phrases.sort();
        Err(errors)
    }

    async fn chain_from(&self, relay: &RelayUrl) -> anyhow::Result<Chain> {
        let body = self.get(relay, "info").await?;
        let info: serde_json::Value = serde_json::from_slice(&body).context("it sent no JSON")?;
        let chain = Chain::deserialize(info).map_err(|error| WrongChain(error.to_string()))?;
        if chain.hash() != self.chain_hash() {
            return Err(WrongChain(format!("it serves another chain, {}", chain.hash())).into());
        }
        Ok(chain)
    }

    async fn round_from(
        &self,
        relay: &RelayUrl,
        chain: &Chain,
        number: i64,
    ) -> anyhow::Result<Round> {
        /// The relay's other fields are ignored, since they all follow from the signature.
        #[derive(Deserialize)]
        struct Served {
            signature: String,
        }

        let body = self.get(relay, &format!("public/{number}")).await?;
        let served: Served = serde_json::from_slice(&body).ok().context("it sent no round")?;
        Ok(chain.verify(number, &served.signature)?)
    }

    async fn get(&self, relay: &RelayUrl, path: &str) -> anyhow::Result<Vec<u8>> {
        let response = self.http.get(relay.join(path)).send().await.map_err(|error| {
            if error.is_timeout() {
                anyhow!("it did not answer within {} s", TIMEOUT.as_secs())
            } else {
                anyhow!("{}", anyhow!(error.without_url()).root_cause())
            }
        })?;
        ensure!(response.status().is_success(), "it answered {} for /{path}", response.status());
        answer::read_at_most(response, MAX_ANSWER_BYTES).await
    }
}

/// Names the relays by their origins.
impl fmt::Display for Relays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origins: Vec<_> = self.relays.urls.iter().map(RelayUrl::to_string).collect();
        f.write_str(&origins.join(", "))
    }
}

impl RelayErrors {
    /// Whether the relays are of the wrong chain, which only another setting can mend.
    pub fn is_misconfigured(&self) -> bool {
        self.is_misconfigured
    }
}

impl fmt::Display for RelayErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.phrases.join("; "))
    }
}

impl std::error::Error for RelayErrors {}

impl From<RelayErrors> for Error {
    fn from(errors: RelayErrors) -> Self {
        Server::Beacon.unavailable(errors)
    }
}
