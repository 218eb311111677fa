//! Works out who is calling, and keeps the accounts that callers sign in to.
//!
//! - A customer (`customer`) signs in with a password (`password_account`, `session`) or with a JWT
//!   that the shop has issued (`jwt`, `jwks`). A guest gets a customer row with each order
//!   (`guest`).
//! - Staff sign in to the dashboard (`admin`, `admin_session`) with a password (`admin_password`)
//!   or through an identity provider (`single_sign_on`), and the shop's servers send an API key
//!   (`api_key`). Scopes limit what both may do (`scope`), and whether they see customers' real ids
//!   (`stand_in`).
//! - Everybody's passwords wait in one queue to be hashed (`password`, `hashing`).
//! - Staff can search for customers (`lookup`), and export or erase their data (`person`).

pub mod admin;
mod admin_password;
mod admin_session;
pub mod api_key;
pub mod customer;
mod email;
mod guest;
mod hashing;
mod jwks;
mod jwt;
mod lookup;
mod password;
mod password_account;
mod person;
pub mod published_keys;
mod rehearsal;
mod released;
mod scope;
mod session;
mod single_sign_on;
mod stand_in;

use std::{collections::HashSet, net::IpAddr, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use parking_lot::RwLock;

pub use self::{
    admin_session::AdminSession,
    customer::Customer,
    email::normal_email,
    guest::OrderHolder,
    jwt::{JwtConfig, JwtKeys},
    lookup::{CustomerKind, Namesakes, Profile, Search},
    password::PasswordChange,
    person::Person,
    scope::{Manager, Scope, Scopes},
    session::NewSession,
    single_sign_on::{SignInOutcome, SingleSignOn},
    stand_in::StandIns,
};
use self::{
    api_key::{ApiKey, ApiKeySource},
    guest::CheckoutTimeSource,
    jwt::JwtVerifier,
    session::SessionSource,
};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        time,
        token::TokenKind,
    },
    infra::{Infra, cache::Cache, openid, rate_limit::Limit},
};

/// How often an open socket checks that its API key still exists.
const RECHECK_KEY_EVERY: Duration = Duration::from_secs(5);

/// Who a request's credentials show its caller to be.
#[derive(Clone)]
pub enum Identity {
    Guest,
    OrderHolder(OrderHolder),
    Customer(SignedIn),
    Admin(Arc<ApiKey>),
}

/// A customer whose session or JWT has been verified.
#[derive(Clone)]
pub struct SignedIn {
    pub customer: Arc<Customer>,
    pub expires_at: DateTime<Utc>,
    /// The hash of the session's token. It is `None` for a JWT, which Rushcart cannot revoke.
    session_hash: Option<String>,
}

pub struct Config {
    /// Whether customers may sign up and in with a password.
    pub passwords_offered: bool,
    /// How to verify JWTs, if the shop signs customers in itself.
    pub jwt: Option<JwtConfig>,
    /// The identity provider through which staff sign in, if the shop has one.
    pub staff_provider: Option<openid::Config>,
    pub stand_ins: StandIns,
}

pub struct Accounts {
    pub stand_ins: StandIns,
    /// While this is set, it is the only way for staff to sign in.
    pub single_sign_on: Option<SingleSignOn>,
    infra: Arc<Infra>,
    passwords_offered: bool,
    jwt_verifier: Option<JwtVerifier>,
    sessions: Arc<Cache<SessionSource>>,
    checkout_times: Arc<Cache<CheckoutTimeSource>>,
    api_keys: Arc<Cache<ApiKeySource>>,
    /// Hashes of the API keys that were valid when this instance last saw them.
    known_keys: RwLock<HashSet<String>>,
}

impl Accounts {
    pub fn new(infra: &Arc<Infra>, config: Config) -> Result<Self> {
        let single_sign_on = config.staff_provider.map(|config| SingleSignOn::new(infra, config));
        Ok(Self {
            single_sign_on: single_sign_on.transpose()?,
            stand_ins: config.stand_ins,
            infra: infra.clone(),
            passwords_offered: config.passwords_offered,
            jwt_verifier: config.jwt.map(|config| JwtVerifier::new(infra, config)).transpose()?,
            sessions: Cache::new(&infra.caches, SessionSource),
            checkout_times: Cache::new(&infra.caches, CheckoutTimeSource),
            api_keys: Cache::new(&infra.caches, ApiKeySource),
            known_keys: RwLock::default(),
        })
    }

    /// Finds the dashboard session whose cookie holds `secret`. It counts only if it began in the
    /// way that this instance offers, so no password outlasts the switch to a provider.
    pub async fn admin_session(&self, secret: &str) -> Result<Option<AdminSession>> {
        let issuer = self.single_sign_on.as_ref().map(SingleSignOn::issuer);
        AdminSession::find(&self.infra.db, secret, issuer).await
    }

    /// Identifies the caller by their `Authorization` header. A token that is not valid is an
    /// error, so that its holder is never silently treated as a guest.
    pub async fn by_bearer(&self, token: &str, from: IpAddr) -> Result<Identity> {
        if token.starts_with(api_key::PREFIX) {
            let unknown = Error::Unauthenticated("This API key is not valid.");
            return self.find_api_key(token, from).await?.map(Identity::Admin).ok_or(unknown);
        }
        if token.starts_with(TokenKind::Order.prefix()) {
            return self.order_holder(token).await.map(Identity::OrderHolder);
        }
        if let Some(verifier) = &self.jwt_verifier
            && !token.starts_with(TokenKind::Session.prefix())
        {
            return verifier.verify(token).await.map(Identity::Customer);
        }
        let unknown = Error::Unauthenticated("This access token is not valid, or has expired.");
        self.find_session(token).await?.map(Identity::Customer).ok_or(unknown)
    }

    /// Whether this is an API key that was valid when this instance last saw it. No server is
    /// asked, so the answer is good for choosing who goes first, and for nothing else.
    pub fn is_known_key(&self, token: &str) -> bool {
        api_key::hash_of(token).is_some_and(|hash| self.known_keys.read().contains(&hash))
    }

    /// Looks an API key up. Only Postgres can tell a made-up key from a new one, so lookups of keys
    /// that are not in `known_keys` are rate limited.
    async fn find_api_key(&self, token: &str, from: IpAddr) -> Result<Option<Arc<ApiKey>>> {
        let Some(hash) = api_key::hash_of(token) else { return Ok(None) };
        let was_known = self.known_keys.read().contains(&hash);
        if !was_known {
            self.infra.limits.count(Limit::UNKNOWN_API_KEY, from, None).await?;
        }
        let key = self.api_keys.get(&hash).await?;
        if key.is_some() && !was_known {
            self.known_keys.write().insert(hash);
        } else if key.is_none() && was_known {
            self.known_keys.write().remove(&hash);
        }
        Ok(key)
    }

    /// Identifies the caller by their session cookie. A caller whose session has ended is a guest,
    /// so that a stale cookie cannot keep them from signing in again.
    pub async fn by_cookie(&self, token: &str) -> Result<Identity> {
        Ok(self.find_session(token).await?.map_or(Identity::Guest, Identity::Customer))
    }

    /// Completes when the identity's credentials expire or are revoked. A check that fails during
    /// an outage does not count as a revocation.
    pub async fn ended(&self, identity: &Identity) {
        match identity {
            Identity::Guest => std::future::pending().await,
            Identity::OrderHolder(holder) => {
                let time_left = time::until(holder.expires_at, clock::now());
                tokio::time::timeout(time_left, self.guest_deleted(holder.customer_id)).await.ok();
            }
            Identity::Admin(key) => {
                while !matches!(self.api_keys.get(&key.key_hash).await, Ok(None)) {
                    tokio::time::sleep(RECHECK_KEY_EVERY).await;
                }
            }
            Identity::Customer(signed_in) => {
                let time_left = time::until(signed_in.expires_at, clock::now());
                tokio::time::timeout(time_left, self.revoked(signed_in)).await.ok();
            }
        }
    }
}
