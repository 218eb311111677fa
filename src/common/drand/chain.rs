//! A chain's info: its key, its timetable, and the hash that names both.

use blst::min_sig::PublicKey;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::round::{self, Round, RoundError};

const SCHEME: &str = "bls-unchained-g1-rfc9380";

/// The League of Entropy's quicknet. Its hash covers its key and timetable, so the hash alone tells
/// whether a chain is this one.
const QUICKNET_HASH: &str = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";
const QUICKNET_KEY: &str = "\
    83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c\
    8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb\
    5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";
const QUICKNET_GROUP_HASH: &str =
    "f477d5c89f21a17c863a7f937c6a6d15859414d2be09cd448d4279af331c5d3e";

/// A chain whose info has been checked. Its JSON is what a relay answers at `/info`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Info", into = "Info")]
pub struct Chain(Info);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Info {
    public_key: String,
    #[serde(rename = "period")]
    period_seconds: u32,
    /// When round 1 was due, in Unix seconds.
    genesis_time: i64,
    hash: String,
    #[serde(rename = "groupHash")]
    group_hash: String,
    #[serde(rename = "schemeID")]
    scheme: String,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Metadata {
    #[serde(rename = "beaconID", default)]
    beacon_id: String,
}

impl Chain {
    pub fn quicknet() -> Self {
        Self(Info {
            public_key: QUICKNET_KEY.into(),
            period_seconds: 3,
            genesis_time: 1_692_803_367,
            hash: QUICKNET_HASH.into(),
            group_hash: QUICKNET_GROUP_HASH.into(),
            scheme: SCHEME.into(),
            metadata: Metadata { beacon_id: "quicknet".into() },
        })
    }

    /// Describes a chain of one's own, which signs a round each second.
    pub fn for_tests(key: &PublicKey) -> Self {
        let mut info = Info {
            public_key: hex::encode(key.compress()),
            period_seconds: 1,
            genesis_time: 1_700_000_000,
            hash: String::new(),
            group_hash: hex::encode(Sha256::digest(key.compress())),
            scheme: SCHEME.into(),
            metadata: Metadata { beacon_id: "rushcart-test".into() },
        };
        info.hash = info.computed_hash().unwrap_or_default();
        Self(info)
    }

    pub fn hash(&self) -> &str {
        &self.0.hash
    }

    /// Whether this is quicknet. Whoever runs any other chain may know its rounds in advance.
    pub fn is_public(&self) -> bool {
        self.hash() == QUICKNET_HASH
    }

    /// The first round that is due at or after `time`.
    pub fn first_round_from(&self, time: DateTime<Utc>) -> i64 {
        let latest = self.latest_round_at(time).max(1);
        if self.due_at(latest) >= time { latest } else { latest + 1 }
    }

    /// The last round that is due at or before `time`, or 0 if the chain has not begun by then.
    pub fn latest_round_at(&self, time: DateTime<Utc>) -> i64 {
        let seconds = time.timestamp() - self.0.genesis_time;
        (seconds.div_euclid(self.0.period_seconds.into()) + 1).max(0)
    }

    /// A round that lies beyond the calendar is due at its end.
    pub fn due_at(&self, round: i64) -> DateTime<Utc> {
        let seconds = (round.max(1) - 1).saturating_mul(self.0.period_seconds.into());
        DateTime::from_timestamp(self.0.genesis_time.saturating_add(seconds), 0)
            .unwrap_or(DateTime::<Utc>::MAX_UTC)
    }

    /// Checks that `signature`, in hex, is this chain's signature of that round.
    pub fn verify(&self, round: i64, signature: &str) -> Result<Round, RoundError> {
        let key = self.0.key().ok_or(RoundError::NotSigned)?;
        round::verify(&key, round, signature)
    }
}

impl Info {
    fn key(&self) -> Option<PublicKey> {
        PublicKey::uncompress(&hex::decode(&self.public_key).ok()?).ok()
    }

    /// The hash as drand computes it. It does not cover the scheme.
    fn computed_hash(&self) -> Option<String> {
        let mut hasher = Sha256::new();
        hasher.update(self.period_seconds.to_be_bytes());
        hasher.update(self.genesis_time.to_be_bytes());
        hasher.update(hex::decode(&self.public_key).ok()?);
        hasher.update(hex::decode(&self.group_hash).ok()?);
        // drand's first chain had no name, and keeps its hash under the name `default`.
        if self.metadata.beacon_id != "default" {
            hasher.update(&self.metadata.beacon_id);
        }
        Some(hex::encode(hasher.finalize()))
    }
}

impl TryFrom<Info> for Chain {
    type Error = &'static str;

    fn try_from(info: Info) -> Result<Self, Self::Error> {
        if info.computed_hash().as_ref() != Some(&info.hash) {
            return Err("the chain's info does not hash to the hash that it names");
        }
        if info.scheme != SCHEME {
            return Err("the chain does not have quicknet's scheme, bls-unchained-g1-rfc9380");
        }
        if info.key().is_none_or(|key| key.validate().is_err()) {
            return Err("the chain's public key is not valid");
        }
        if info.period_seconds == 0 || !(0..=u32::MAX.into()).contains(&info.genesis_time) {
            return Err("the chain's period or genesis time is not valid");
        }
        Ok(Self(info))
    }
}

impl From<Chain> for Info {
    fn from(chain: Chain) -> Self {
        chain.0
    }
}
