//! The URLs of a chain's relays, as `RUSHCART_BEACON_URL` lists them.

use std::{fmt, str::FromStr};

use url::Url;

use crate::common::link::parse_web_url;

const MAX_RELAYS: usize = 8;

/// One or more relays, which all serve the same chain.
#[derive(Clone)]
pub struct RelayUrls {
    pub(super) chain_hash: String,
    pub(super) urls: Vec<RelayUrl>,
}

/// A URL that ends in a chain's hash. It displays as its origin, since the rest may hold a secret.
#[derive(Clone)]
pub(super) struct RelayUrl(Url);

impl RelayUrl {
    fn parse(text: &str) -> Option<Self> {
        let url = Self(parse_web_url(text.trim().trim_end_matches('/'))?);
        let ends_with_path = url.0.query().is_none() && url.0.fragment().is_none();
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let names_chain = url.chain_hash().len() == 64 && url.chain_hash().bytes().all(is_hex);
        (ends_with_path && names_chain).then_some(url)
    }

    fn chain_hash(&self) -> &str {
        self.0.path().rsplit('/').next().unwrap_or_default()
    }

    pub fn join(&self, path: &str) -> String {
        format!("{}/{path}", self.0)
    }
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

impl RelayUrls {
    /// Splits the list, so that each relay can be tried by itself.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        let alone =
            |url: &RelayUrl| Self { chain_hash: self.chain_hash.clone(), urls: vec![url.clone()] };
        self.urls.iter().map(alone)
    }
}

impl FromStr for RelayUrls {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let urls: Option<Vec<_>> = list.split(',').map(RelayUrl::parse).collect();
        let urls = urls.unwrap_or_default();
        let chain_hash = urls.first().map(|url| url.chain_hash().to_owned()).ok_or(
            "expected http:// or https:// URLs that end in a chain's hash, 64 lower-case hex digits",
        )?;
        if let Some(other) = urls.iter().find(|url| url.chain_hash() != chain_hash) {
            return Err(format!("{other} is a relay of another chain than the first in the list"));
        }
        if urls.len() > MAX_RELAYS {
            return Err(format!("expected at most {MAX_RELAYS} relays"));
        }
        Ok(Self { chain_hash, urls })
    }
}

/// The list as it was given, secrets included.
impl From<&RelayUrls> for String {
    fn from(relays: &RelayUrls) -> Self {
        relays.urls.iter().map(|url| url.0.as_str()).collect::<Vec<_>>().join(",")
    }
}
