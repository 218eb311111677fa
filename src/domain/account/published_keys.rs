//! Fetches and reads a JSON Web Key Set, allowing for the ways in which identity providers depart
//! from the standard.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{
    Algorithm, DecodingKey,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse},
};
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::infra::answer;

pub const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1024 * 1024;
const P256_COORDINATE_BYTES: usize = 32;

pub struct Key {
    pub(super) id: Option<String>,
    /// The key's type fixes its algorithm, so that a token cannot choose how it is checked.
    pub(super) algorithm: Algorithm,
    pub(super) public: Arc<DecodingKey>,
}

/// Returns the set's RS256, ES256 and EdDSA signing keys. An error leaves out the URL, which may
/// hold a secret.
pub async fn fetch(client: &Client, url: &Url) -> anyhow::Result<Vec<Key>> {
    /// The keys are parsed one by one, so that one of an unknown kind does not spoil the set.
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<Value>,
    }

    let response = client.get(url.clone()).send().await;
    let response = response.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let body = answer::read_at_most(response, MAX_BYTES).await?;
    let Published { keys } = serde_json::from_slice(&body).context("it is not a key set")?;
    let keys: Vec<_> = keys.into_iter().filter_map(Key::read).collect();
    if keys.is_empty() {
        tracing::warn!("RUSHCART_JWKS_URL has no RS256, ES256 or EdDSA signing key");
    }
    Ok(keys)
}

impl Key {
    /// Returns `None` for a key that is malformed, or that cannot verify tokens here.
    fn read(published: Value) -> Option<Self> {
        let mut jwk: Jwk = serde_json::from_value(published).ok()?;
        let algorithm = match &mut jwk.algorithm {
            AlgorithmParameters::RSA(key) => {
                key.n = canonical_number(&key.n, 0)?;
                key.e = canonical_number(&key.e, 0)?;
                Algorithm::RS256
            }
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => {
                key.x = canonical_number(&key.x, P256_COORDINATE_BYTES)?;
                key.y = canonical_number(&key.y, P256_COORDINATE_BYTES)?;
                Algorithm::ES256
            }
            AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
                key.x = url_safe(&key.x);
                Algorithm::EdDSA
            }
            _ => return None,
        };
        let public = Arc::new(DecodingKey::from_jwk(&jwk).ok()?);
        let is_for_signing =
            matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        let names_same_algorithm =
            jwk.common.key_algorithm.is_none_or(|named| named == algorithm.into());
        (is_for_signing && names_same_algorithm).then_some(Self {
            id: jwk.common.key_id,
            algorithm,
            public,
        })
    }
}

/// Re-encodes a base64 number as RFC 7518 asks: with leading zeros only to fill `min_bytes`.
/// Providers that use Java's `BigInteger` add a zero byte for the sign, and drop the leading zeros
/// that a curve coordinate needs.
fn canonical_number(number: &str, min_bytes: usize) -> Option<String> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(url_safe(number)).ok()?;
    let digits = Vec::from_iter(bytes.into_iter().skip_while(|byte| *byte == 0));
    let zeros = vec![0; min_bytes.saturating_sub(digits.len())];
    Some(BASE64_URL_SAFE_NO_PAD.encode([zeros, digits].concat()))
}

/// Converts ordinary base64, which some providers write, to the URL-safe form without padding.
fn url_safe(base64: &str) -> String {
    base64.trim_end_matches('=').replace('+', "-").replace('/', "_")
}
