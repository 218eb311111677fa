//! Webhook signatures: Standard Webhooks, which we both send and receive, and Stripe's.
//!
//! Both are an HMAC-SHA256 over a timestamp and the raw body. A sender that is rotating its secret
//! sends several signatures, of which one must match. Our own secrets can be rotated too: each
//! setting takes a comma-separated list, and we sign with all of them and accept any.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::clock;

/// How far a signature's time may be from ours, which bounds how long it can be replayed.
const TOLERANCE_SECONDS: u64 = 300;
const PREFIX: &str = "whsec_";

/// Why a signature was refused, for the sender to read.
pub type BadSignature = &'static str;

type HmacSha256 = Hmac<Sha256>;

/// The keys of a Standard Webhooks secret.
#[derive(Clone)]
pub struct StandardSecret(Vec<HmacSha256>);

impl FromStr for StandardSecret {
    type Err = &'static str;

    /// The key is the base64 after the prefix, decoded.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = |text: &str| {
            let key = BASE64_STANDARD.decode(text.strip_prefix(PREFIX).unwrap_or(text)).ok()?;
            Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= 24)
        };
        parse_keys(text, key)
            .map(Self)
            .ok_or("expected whsec_ and then 24 or more random bytes in base64")
    }
}

impl StandardSecret {
    /// Whether `text`, parsed as a secret, has a key in common with this one.
    pub fn shares_key_with(&self, text: &str) -> bool {
        text.parse().is_ok_and(|Self(other)| share_a_key(&self.0, &other))
    }

    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let signatures = macs(&self.0, &[id, timestamp], body)
            .into_iter()
            .map(|mac| format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())));
        Vec::from_iter(signatures).join(" ")
    }

    /// Checks a webhook, given its `webhook-id`, `webhook-timestamp` and `webhook-signature`
    /// headers.
    pub fn verify(
        &self,
        id: &str,
        timestamp: &str,
        signatures: &str,
        body: &[u8],
    ) -> Result<(), BadSignature> {
        let decode = |signature: &str| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok();
        verify(
            &macs(&self.0, &[id, timestamp], body),
            timestamp,
            signatures.split(' ').filter_map(decode),
        )
    }
}

/// The keys of a Stripe endpoint's signing secret.
#[derive(Clone)]
pub struct StripeSecret(Vec<HmacSha256>);

impl FromStr for StripeSecret {
    type Err = &'static str;

    /// The key is the whole text, prefix included.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = |text: &str| {
            let is_secret = text.strip_prefix(PREFIX).is_some_and(|rest| !rest.is_empty());
            Hmac::new_from_slice(text.as_bytes()).ok().filter(|_| is_secret)
        };
        parse_keys(text, key)
            .map(Self)
            .ok_or("expected the endpoint's signing secret, which starts with whsec_")
    }
}

impl StripeSecret {
    /// Whether `text`, parsed as a secret, has a key in common with this one.
    pub fn shares_key_with(&self, text: &str) -> bool {
        text.parse().is_ok_and(|Self(other)| share_a_key(&self.0, &other))
    }

    /// Checks a webhook, given its `Stripe-Signature` header: `t=<time>,v1=<hex>,v1=<hex>…`.
    pub fn verify(&self, header: &str, body: &[u8]) -> Result<(), BadSignature> {
        let values =
            |name| header.split(',').filter_map(move |part| part.trim().strip_prefix(name));
        let timestamp = values("t=").next().unwrap_or_default();
        let signatures = values("v1=").filter_map(|signature| hex::decode(signature).ok());
        verify(&macs(&self.0, &[timestamp], body), timestamp, signatures)
    }
}

/// Parses a list of secrets with commas between them. It fails if any one of them is malformed.
fn parse_keys(
    list: &str,
    parse_key: impl Fn(&str) -> Option<HmacSha256>,
) -> Option<Vec<HmacSha256>> {
    list.split(',').map(|text| parse_key(text.trim())).collect()
}

/// Computes one HMAC with each key, over the fields and the body joined by full stops.
fn macs(keys: &[HmacSha256], fields: &[&str], body: &[u8]) -> Vec<HmacSha256> {
    let start: String = fields.iter().flat_map(|field| [*field, "."]).collect();
    keys.iter().map(|key| key.clone().chain_update(&start).chain_update(body)).collect()
}

fn share_a_key(some: &[HmacSha256], others: &[HmacSha256]) -> bool {
    // A key cannot be read back from its HMAC, so we compare their signatures of an empty message.
    let fingerprint = |key: &HmacSha256| key.clone().finalize();
    some.iter().any(|one| others.iter().any(|other| fingerprint(one) == fingerprint(other)))
}

fn verify(
    expected: &[HmacSha256],
    timestamp: &str,
    mut signatures: impl Iterator<Item = Vec<u8>>,
) -> Result<(), BadSignature> {
    let matches = |signature: Vec<u8>| {
        expected.iter().any(|mac| mac.clone().verify_slice(&signature).is_ok())
    };
    if !signatures.any(matches) {
        return Err("No signature matches the body and this endpoint's secret.");
    }
    match timestamp.parse::<i64>() {
        Ok(signed_at) if signed_at.abs_diff(clock::now().timestamp()) <= TOLERANCE_SECONDS => {
            Ok(())
        }
        _ => Err("The signature's time is more than five minutes from ours."),
    }
}
