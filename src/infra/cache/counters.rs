//! One cache's counters, looked up once so that counting takes no lock.
//! [`CacheEvent`] says what each of them counts.

use super::{source::CacheName, stored::StoredEntry};
use crate::infra::stats::{CacheEvent, Counter, Metric, Stats};

pub(super) struct Counters {
    pub local_hit: Counter,
    pub hit: Counter,
    pub negative_hit: Counter,
    pub filtered: Counter,
    pub miss: Counter,
    pub stale: Counter,
    pub shared: Counter,
    pub shed: Counter,
    pub loaded: Counter,
    pub absent: Counter,
    pub refreshed: Counter,
    pub preloaded: Counter,
    pub repaired: Counter,
    pub outdated_fill: Counter,
}

impl Counters {
    pub fn new(stats: &Stats, cache: CacheName) -> Self {
        let counter = |event| stats.counter(Metric::Cache(event), cache);
        Self {
            local_hit: counter(CacheEvent::LocalHit),
            hit: counter(CacheEvent::Hit),
            negative_hit: counter(CacheEvent::NegativeHit),
            filtered: counter(CacheEvent::Filtered),
            miss: counter(CacheEvent::Miss),
            stale: counter(CacheEvent::Stale),
            shared: counter(CacheEvent::Shared),
            shed: counter(CacheEvent::Shed),
            loaded: counter(CacheEvent::Loaded),
            absent: counter(CacheEvent::Absent),
            refreshed: counter(CacheEvent::Refreshed),
            preloaded: counter(CacheEvent::Preloaded),
            repaired: counter(CacheEvent::Repaired),
            outdated_fill: counter(CacheEvent::OutdatedFill),
        }
    }

    pub fn count_hit<V>(&self, stored: &StoredEntry<V>) {
        if stored.value.is_some() {
            self.hit.add(1);
        } else {
            self.negative_hit.add(1);
        }
        if stored.is_stale() {
            self.stale.add(1);
        }
    }
}
