//! Verifies the JWTs of shops that sign customers in themselves.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use chrono::{DateTime, Utc};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use moka::{policy::EvictionPolicy, sync::Cache};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::{Customer, SignedIn, email::plausible_email, jwks::KeySet};
use crate::{
    common::{
        clock, digest,
        error::{Error, Result, check_text},
    },
    infra::Infra,
};

const MAX_CLAIM_CHARS: usize = 255;
/// How far a token's `nbf` may lie in the future, since the issuer's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: f64 = 60.0;
const MAX_CACHED_TOKENS: u64 = 10_000;
const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA];

pub struct JwtConfig {
    pub keys: JwtKeys,
    /// The `iss` that a token must have.
    pub issuer: Option<String>,
    /// The `aud` that a token must have.
    pub audience: Option<String>,
    /// A token without `aud`, such as Cognito's or Clerk's, must have one of these as its
    /// `client_id` or `azp`.
    pub clients: Vec<String>,
}

pub enum JwtKeys {
    Secret(SecretString),
    Jwks { url: url::Url, refresh_every: Duration },
}

pub(super) struct JwtVerifier {
    keys: KeySource,
    /// The rules for each of [`ALGORITHMS`].
    validations: [Validation; ALGORITHMS.len()],
    clients: Vec<String>,
    /// Tokens that have been verified, by their hash.
    verified: Cache<[u8; 32], VerifiedToken>,
}

#[derive(Clone)]
struct VerifiedToken {
    signed_in: SignedIn,
    /// The key that verified the token. Each fetch of the JWKS drops the old keys, so the token is
    /// then verified again, and fails if its key was withdrawn.
    key: Weak<DecodingKey>,
}

enum KeySource {
    /// A shared secret, for HS256.
    Secret(Arc<DecodingKey>),
    /// Public keys from a JWKS URL, for RS256, ES256 and EdDSA.
    Published(Arc<KeySet>),
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// A float, because RFC 7519 allows a fraction of a second.
    exp: f64,
    nbf: Option<f64>,
    iss: Option<String>,
    // Providers give the remaining claims various types, and an unexpected type must not fail
    // parsing.
    aud: Option<Value>,
    client_id: Option<Value>,
    azp: Option<Value>,
    email: Option<Value>,
}

impl JwtVerifier {
    pub fn new(infra: &Infra, config: JwtConfig) -> Result<Self> {
        let keys = match &config.keys {
            JwtKeys::Secret(secret) => {
                let key = DecodingKey::from_secret(secret.expose_secret().as_bytes());
                KeySource::Secret(Arc::new(key.map_err(Error::internal)?))
            }
            JwtKeys::Jwks { url, refresh_every } => {
                KeySource::Published(KeySet::start(infra, url.clone(), *refresh_every)?)
            }
        };
        Ok(Self {
            keys,
            validations: ALGORITHMS.map(|algorithm| validation(algorithm, &config)),
            clients: config.clients,
            verified: Cache::builder()
                .max_capacity(MAX_CACHED_TOKENS)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
        })
    }

    /// Returns the customer whom a token names. A signature is checked once, and then remembered.
    pub async fn verify(&self, token: &str) -> Result<SignedIn> {
        let hash = digest::bytes(&[token.as_bytes()]);
        if let Some(VerifiedToken { signed_in, key }) = self.verified.get(&hash)
            && key.strong_count() > 0
            && signed_in.expires_at > clock::now()
        {
            return Ok(signed_in);
        }
        let verified = self.verify_uncached(token).await?;
        let signed_in = verified.signed_in.clone();
        self.verified.insert(hash, verified);
        Ok(signed_in)
    }

    async fn verify_uncached(&self, token: &str) -> Result<VerifiedToken> {
        let header = jsonwebtoken::decode_header(token).map_err(|error| explain(error.kind()))?;
        let wrong_algorithm = || explain(&ErrorKind::InvalidAlgorithm);
        let validation = self.validations.iter().find(|rules| rules.algorithms == [header.alg]);
        let validation = validation.ok_or_else(wrong_algorithm)?;
        let uses_secret = header.alg == Algorithm::HS256;
        let key = match &self.keys {
            KeySource::Secret(key) if uses_secret => key.clone(),
            KeySource::Published(set) if !uses_secret => set.find(&header).await?,
            _ => return Err(wrong_algorithm()),
        };
        let token = jsonwebtoken::decode::<Claims>(token, &key, validation);
        let claims = token.map_err(|error| explain(error.kind()))?.claims;
        if claims.aud.is_none() && !self.clients.is_empty() && !claims.is_from_any(&self.clients) {
            return Err(Error::Unauthenticated(
                "The token is not from one of this shop's clients.",
            ));
        }
        Ok(VerifiedToken { signed_in: claims.into_signed_in()?, key: Arc::downgrade(&key) })
    }
}

impl Claims {
    fn is_from_any(&self, clients: &[String]) -> bool {
        let mut named = self.client_id.iter().chain(&self.azp);
        named.any(|name| clients.iter().any(|client| name == client))
    }

    /// Checks the claims that the library does not, and reads the customer from them.
    fn into_signed_in(self) -> Result<SignedIn> {
        let Self { sub, exp, nbf, iss, email, .. } = self;
        let expires_at =
            DateTime::from_timestamp(exp as i64, 0).unwrap_or(DateTime::<Utc>::MAX_UTC);
        // Expiry gets no leeway, or a socket that was closed at the expiry could reconnect at once.
        if expires_at <= clock::now() {
            return Err(explain(&ErrorKind::ExpiredSignature));
        }
        if nbf.is_some_and(|nbf| nbf - CLOCK_SKEW_SECONDS > clock::now().timestamp() as f64) {
            return Err(explain(&ErrorKind::ImmatureSignature));
        }
        let is_usable = |claim: &str| check_text("claim", claim, MAX_CLAIM_CHARS).is_ok();
        if !is_usable(&sub) || !iss.as_deref().is_none_or(is_usable) {
            return Err(Error::Unauthenticated(
                "The token's sub and iss must be 1 to 255 characters of text.",
            ));
        }
        let emails = match email {
            Some(Value::Array(several)) => several,
            one => Vec::from_iter(one),
        };
        let email = emails.iter().find_map(|email| plausible_email(email.as_str()?).ok());
        Ok(SignedIn {
            customer: Arc::new(Customer::external(iss.unwrap_or_default(), sub, email)),
            expires_at,
            session_hash: None,
        })
    }
}

fn validation(algorithm: Algorithm, config: &JwtConfig) -> Validation {
    let mut validation = Validation::new(algorithm);
    // The library would judge times by the machine's clock. `into_signed_in` uses Postgres's.
    validation.validate_exp = false;
    validation.validate_nbf = false;
    validation.validate_aud = config.audience.is_some() || !config.clients.is_empty();
    // The library checks `iss` and `aud` only in tokens that have them, unless they are required.
    if let Some(issuer) = &config.issuer {
        validation.set_issuer(&[issuer]);
        validation.required_spec_claims.insert("iss".into());
    }
    if let Some(audience) = &config.audience {
        validation.set_audience(&[audience]);
        if config.clients.is_empty() {
            validation.required_spec_claims.insert("aud".into());
        }
    }
    validation
}

fn explain(kind: &ErrorKind) -> Error {
    Error::Unauthenticated(match kind {
        ErrorKind::ExpiredSignature => "The token has expired.",
        ErrorKind::ImmatureSignature => "The token is not valid yet.",
        ErrorKind::InvalidIssuer => "The token has the wrong issuer.",
        ErrorKind::InvalidAudience => "The token has the wrong audience.",
        ErrorKind::InvalidSignature => "The token's signature is not valid.",
        ErrorKind::InvalidAlgorithm => "The token's algorithm is not one that this shop takes.",
        _ => "The token is not a JWT with the claims that this shop requires.",
    })
}
