//! Rate limits, counted by the minute in Redis so that all instances share them. Without Redis,
//! each instance counts for itself.
//!
//! The busiest limits are "leased": an instance counts a small share of the allowance (the lease)
//! in memory before it reports to Redis, so most requests make no round trip. An instance always
//! asks Redis before it refuses a request.

mod attempt;
mod limit;
mod untrusted_proxies;
mod windows;

use std::{
    hash::{BuildHasher, RandomState},
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
    time::{Duration, Instant},
};

pub use self::limit::Limit;
use self::{
    untrusted_proxies::UntrustedProxies,
    windows::{Allowance, WINDOW, Windows},
};
use crate::{
    common::{
        digest,
        error::{Error, Result},
    },
    infra::{
        redis::Redis,
        sharded::Sharded,
        stats::{Metric, Stats},
    },
};

/// A lease is one of this many equal parts of the allowance, and at most [`LARGEST_LEASE`] uses.
const LEASES_PER_ALLOWANCE: u32 = 20;
const LARGEST_LEASE: u32 = 100;

/// Whose uses a window counts.
#[derive(Clone, Copy, Hash)]
enum Who<'a> {
    Network(IpAddr),
    Person(&'a str),
    PersonOnNetwork(&'a str, IpAddr),
}

impl Who<'_> {
    /// The suffix of the window's Redis key. A person's name is hashed, since it may be an email.
    fn key_suffix(self) -> String {
        let hash = |person: &str| digest::text(&[person.as_bytes()]);
        match self {
            Self::Network(network) => network.to_string(),
            Self::Person(person) => hash(person),
            Self::PersonOnNetwork(person, network) => format!("{}@{network}", hash(person)),
        }
    }
}

/// How much of a window all instances together have used.
struct Usage {
    uses: u32,
    time_left: Duration,
}

pub struct RateLimits {
    pub untrusted_proxies: UntrustedProxies,
    redis: Arc<Redis>,
    stats: Arc<Stats>,
    enabled: bool,
    hasher: RandomState,
    windows: Sharded<Windows>,
}

impl RateLimits {
    pub fn new(redis: Arc<Redis>, stats: Arc<Stats>, enabled: bool) -> Self {
        Self {
            untrusted_proxies: UntrustedProxies::new(),
            redis,
            stats,
            enabled,
            hasher: RandomState::new(),
            windows: Sharded::default(),
        }
    }

    /// Counts one use by this address, and by this person if one is known. Fails with
    /// [`Error::RateLimited`] if that exceeds the limit.
    pub async fn count(&self, limit: Limit, address: IpAddr, person: Option<&str>) -> Result<()> {
        if !self.enabled {
            return Ok(());
        }
        let network = network_of(address);
        // The narrowest limit goes first, so that a person over their own limit does not use up
        // their address's.
        if let Some(person) = person {
            if let Some(allowed) = limit.per_person_and_address {
                self.count_one(limit, Who::PersonOnNetwork(person, network), allowed).await?;
            }
            if let Some(allowed) = limit.per_person {
                self.count_one(limit, Who::Person(person), allowed).await?;
            }
        }
        self.count_one(limit, Who::Network(network), limit.per_address).await
    }

    /// Fails if the limit is used up, and counts nothing. With [`Self::record`], this limits what
    /// calls achieve, so that a refusal or a retry costs the caller nothing.
    pub async fn check_room(
        &self,
        limit: Limit,
        address: IpAddr,
        person: Option<&str>,
    ) -> Result<()> {
        self.count(limit.as_probe(), address, person).await
    }

    /// Counts a use that has already happened. Calls that passed [`Self::check_room`] together may
    /// exceed the limit, and it is too late to refuse them.
    pub async fn record(&self, limit: Limit, address: IpAddr, person: Option<&str>) {
        self.count(limit, address, person).await.ok();
    }

    /// Counts a use in one window, and fails if that makes more than `allowed`.
    async fn count_one(&self, limit: Limit, who: Who<'_>, allowed: u32) -> Result<()> {
        let lease =
            if limit.is_leased { (allowed / LEASES_PER_ALLOWANCE).min(LARGEST_LEASE) } else { 0 };
        let window_key = self.hasher.hash_one((limit.name, who));
        let now = Instant::now();
        let due_report = self
            .windows
            .lock(window_key)
            .get(window_key, now)
            .count(limit.weight, Allowance { uses: allowed, lease });
        let Some(report) = due_report else { return Ok(()) };

        // The future is boxed, since most uses stay within their lease.
        let usage = match Box::pin(self.report(limit, who, report.new_uses.into())).await {
            Ok(usage) => {
                self.windows.lock(window_key).get(window_key, now).correct(&report, usage.uses);
                usage
            }
            // Without Redis, this instance's own count decides.
            Err(_) => Usage {
                uses: report.uses_by_own_count,
                time_left: WINDOW.saturating_sub(report.window_started.elapsed()),
            },
        };
        if usage.uses <= allowed {
            return Ok(());
        }
        self.stats.counter(Metric::RateLimited, limit.name).add(1);
        let retry_after = Duration::from_secs(usage.time_left.as_secs() + 1).min(WINDOW);
        Err(Error::RateLimited { retry_after })
    }

    /// Adds this instance's new uses to the count in Redis, or subtracts those that it gives back.
    async fn report(&self, limit: Limit, who: Who<'_>, new_uses: i64) -> Result<Usage> {
        let key = self.redis.key(format!("limit:{}:{}", limit.name, who.key_suffix()));
        // A window starts with its first report. A script would cost Redis more than these three
        // commands.
        let mut commands = redis::pipe();
        commands.incr(&key, new_uses);
        commands.pexpire(&key, WINDOW.as_millis() as i64).arg("NX").ignore();
        commands.pttl(&key);
        let (uses, ttl_ms): (i64, i64) = commands.query_async(&mut self.redis.conn()).await?;
        // The count is negative if uses were given back after their window had ended.
        let uses = uses.clamp(0, u32::MAX.into()) as u32;
        // The TTL is negative if the window ended between the commands.
        Ok(Usage { uses, time_left: Duration::from_millis(ttl_ms.max(0) as u64) })
    }
}

/// The network that limits apply to. One IPv6 customer has a whole /64 to pick addresses from.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
