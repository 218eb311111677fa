//! Statistics. Each instance counts in memory, and a worker regularly adds the increases to
//! Postgres. There the counts of all instances add up, and survive a restart.

mod histogram;
mod history;
mod metric;
mod range;
mod save;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

pub use self::{
    histogram::{BUCKETS, Histogram, SUM_MICROS},
    history::{History, HotKey, Series},
    metric::{CacheEvent, Label, Metric, PASSWORD_CHECKS, WatcherCap},
    range::Range,
};
use crate::{common::ids::SaleId, infra::db::Db};

/// The metric whose labels are the keys that were read most.
const HOT_KEY: &str = "hot_key";
/// The most distinct keys whose reads are counted between two saves. Further keys are ignored, but
/// a hot key is almost certain to be read before the limit is reached.
const MAX_KEYS_WATCHED: usize = 4_096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CounterName {
    pub metric: Metric,
    pub label: &'static str,
}

/// A handle on one count, which only grows. Adding to it takes no lock.
#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    fn total(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Stats {
    db: Db,
    /// What is open on this instance now. These two are not saved.
    pub open_sockets: Gauge,
    pub open_subscriptions: Gauge,
    counters: Mutex<BTreeMap<CounterName, Counter>>,
    /// Each counter's total as it was last saved. The lock is held for the whole of a save.
    saved_totals: tokio::sync::Mutex<BTreeMap<CounterName, u64>>,
    // There is no bound on the number of sales or cache keys, so these two maps hold only the
    // counts since the last save.
    sale_attempts: Mutex<HashMap<CounterName, u64>>,
    key_reads: Mutex<HashMap<String, u64>>,
}

impl Stats {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            open_sockets: Gauge::default(),
            open_subscriptions: Gauge::default(),
            counters: Mutex::default(),
            saved_totals: tokio::sync::Mutex::default(),
            sale_attempts: Mutex::default(),
            key_reads: Mutex::default(),
        }
    }

    /// Finds or makes a counter. This takes a lock, so a hot path keeps the handle.
    pub fn counter(&self, metric: Metric, label: impl Label) -> Counter {
        let name = CounterName { metric, label: label.into() };
        self.counters.lock().entry(name).or_default().clone()
    }

    /// Counts one attempt on a sale.
    pub fn count_for_sale(&self, id: SaleId, label: impl Label) {
        let name = CounterName { metric: Metric::Sale(id), label: label.into() };
        *self.sale_attempts.lock().entry(name).or_default() += 1;
    }

    /// Counts a read towards [`Self::hot_keys`].
    pub fn note_read(&self, key: &str) {
        let mut reads = self.key_reads.lock();
        if let Some(count) = reads.get_mut(key) {
            *count += 1;
        } else if reads.len() < MAX_KEYS_WATCHED {
            reads.insert(key.to_owned(), 1);
        }
    }

    /// Each counter's total since this instance started.
    pub fn totals(&self) -> BTreeMap<CounterName, u64> {
        self.counters.lock().iter().map(|(name, counter)| (*name, counter.total())).collect()
    }
}
