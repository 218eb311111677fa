//! The public keys of the shop's identity provider, fetched from its JWKS URL.
//!
//! One worker does all the fetching: on a schedule, which drops withdrawn keys, and when a token
//! names a key that is not known yet. The keys already fetched go on working while the provider is
//! down.

use std::{sync::Arc, time::Duration};

use jsonwebtoken::{DecodingKey, Header};
use reqwest::Client;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};
use url::Url;

use super::published_keys::{self, Key};
use crate::{
    common::error::{Error, Result, Server},
    infra::Infra,
};

/// Anyone can make up a key id, so tokens cause at most one fetch in this time.
const COOLDOWN: Duration = Duration::from_secs(5);

pub(super) struct KeySet {
    url: Url,
    client: Client,
    refresh_every: Duration,
    /// How long a request waits for a fetch.
    timeout: Duration,
    known: watch::Sender<KnownKeys>,
    /// Requests use this to wake the worker when a token names a key that is not known.
    fetch_wanted: Notify,
}

#[derive(Default)]
struct KnownKeys {
    keys: Vec<Key>,
    /// While this is true, a key that is missing from `keys` does not exist.
    last_fetch_worked: bool,
    /// Until this time, an unknown key causes no fetch.
    cooldown_ends_at: Option<Instant>,
}

impl KeySet {
    pub fn start(infra: &Infra, url: Url, refresh_every: Duration) -> Result<Arc<Self>> {
        let set = Arc::new(Self {
            url,
            client: infra.trust.http_client(published_keys::FETCH_TIMEOUT)?,
            refresh_every,
            timeout: infra.timeout,
            known: watch::Sender::default(),
            fetch_wanted: Notify::new(),
        });
        infra.tasks.supervise("key set", &set, Self::refresh_loop);
        Ok(set)
    }

    /// Finds the key that signed a token with this header, and asks for a fetch if none is known.
    pub async fn find(&self, header: &Header) -> Result<Arc<DecodingKey>> {
        let mut known = self.known.subscribe();
        let worth_fetching = {
            let known = known.borrow_and_update();
            if let Some(key) = known.find(header) {
                return Ok(key);
            }
            known.cooldown_ends_at.is_none_or(|until| until <= Instant::now())
        };
        if worth_fetching {
            self.fetch_wanted.notify_waiters();
            if timeout(self.timeout, known.changed()).await.is_err() {
                return Err(Server::Jwks.unavailable("no answer in time"));
            }
        }
        let known = known.borrow();
        match known.find(header) {
            Some(key) => Ok(key),
            None if known.last_fetch_worked => {
                Err(Error::Unauthenticated("The token's key is not known."))
            }
            // The token may be valid. `UNAUTHENTICATED` would make the client sign its user out.
            None => Err(Server::Jwks.unavailable("the last fetch failed")),
        }
    }

    async fn refresh_loop(self: Arc<Self>) -> Result<()> {
        let mut was_requested = false;
        loop {
            let fetched =
                published_keys::fetch(&self.client, &self.url).await.inspect_err(|error| {
                    tracing::warn!(error = format!("{error:#}"), "cannot fetch RUSHCART_JWKS_URL");
                });
            let last_fetch_worked = fetched.is_ok();
            // Listen before the keys are published, so that no later request for a fetch is missed.
            let fetch_wanted = self.fetch_wanted.notified();
            self.known.send_modify(|known| {
                known.last_fetch_worked = last_fetch_worked;
                if was_requested || !last_fetch_worked {
                    known.cooldown_ends_at = Some(Instant::now() + COOLDOWN);
                }
                if let Ok(keys) = fetched {
                    known.keys = keys;
                }
            });
            let pause = if last_fetch_worked { self.refresh_every } else { COOLDOWN };
            was_requested = timeout(pause, fetch_wanted).await.is_ok();
        }
    }
}

impl KnownKeys {
    /// Finds the key with the header's algorithm and key id. A header without a key id matches only
    /// if exactly one key has that algorithm.
    fn find(&self, header: &Header) -> Option<Arc<DecodingKey>> {
        let mut fitting = self.keys.iter().filter(|key| key.algorithm == header.alg);
        let key = if header.kid.is_some() {
            fitting.find(|key| key.id == header.kid)
        } else {
            let first = fitting.next();
            if fitting.next().is_none() { first } else { None }
        };
        key.map(|key| key.public.clone())
    }
}
