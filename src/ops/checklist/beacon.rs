//! Tries each relay of the beacon as a draw would, with a round that it must already have.

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::Findings;
use crate::{
    common::{clock, drand::Chain, error::Result},
    infra::{
        beacon::{RelayErrors, RelayUrls, Relays},
        trust::Trust,
    },
};

/// A relay must serve each round this soon after it is due.
const MAX_DELAY: TimeDelta = TimeDelta::seconds(5);

pub async fn check(findings: &mut Findings, urls: Option<&RelayUrls>, trust: &Trust) -> Result<()> {
    let Some(urls) = urls else {
        findings.warn("RUSHCART_BEACON_URL is not set, so no draw can be created or made.");
        return Ok(());
    };
    let relays = urls.each().map(|url| Relays::new(url, trust)).collect::<Result<Vec<_>>>()?;
    let answers = join_all(relays.iter().map(try_relay)).await;
    let mut working = Vec::new();
    for (relay, answer) in relays.iter().zip(answers) {
        match answer {
            Ok(chain) => {
                findings
                    .ok(format!("{relay} serves the chain's rounds, and their signatures hold."));
                working.push(chain);
            }
            Err(error) if error.is_misconfigured() => {
                findings.fix(format!("RUSHCART_BEACON_URL: {error}."));
            }
            Err(error) => findings.warn(format!("A relay does not work: {error}.")),
        }
    }
    match working.len() {
        0 => findings.fix("No relay in RUSHCART_BEACON_URL works, so draws would wait."),
        1 => findings.warn("Only one relay works, and draws wait whenever it does not."),
        _ => {}
    }
    if working.first().is_some_and(|chain| !chain.is_public()) {
        findings.warn("The chain is not drand's quicknet, so shoppers have no reason to trust it.");
    }
    Ok(())
}

async fn try_relay(relay: &Relays) -> Result<Chain, RelayErrors> {
    let chain = relay.chain().await?;
    relay.round(&chain, chain.latest_round_at(clock::now() - MAX_DELAY)).await?;
    Ok(chain)
}
