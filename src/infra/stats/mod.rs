//! Statistics. Each instance counts in memory, and a worker regularly adds the increases to
//! Postgres. There the counts of all instances add up, and survive a restart.
//!
//! Counting takes no lock that two requests share. A count is either an atomic, or is kept by the
//! thread that made it until the next save.

mod histogram;
mod history;
mod metric;
mod range;
mod save;
mod tally;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use thread_local::ThreadLocal;

use self::tally::Tally;
pub use self::{
    histogram::{BUCKETS, Histogram, SUM_MICROS},
    history::{History, HotKey, Series},
    metric::{CacheEvent, Label, Metric, PASSWORD_CHECKS, WatcherCap},
    range::Range,
};
use crate::{common::ids::SaleId, infra::db::Db};

/// The metric whose labels are the keys that were read most.
const HOT_KEY: &str = "hot_key";
/// The most distinct keys whose reads a thread counts between two saves. Further keys are ignored,
/// but a hot key is almost certain to be read before the limit is reached.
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

/// How far saving has got.
#[derive(Default)]
struct Progress {
    /// Each counter's total as it was last saved.
    saved_totals: BTreeMap<CounterName, u64>,
    /// The attempts that were taken from the threads, and have not reached Postgres.
    unsaved_attempts: HashMap<CounterName, u64>,
}

pub struct Stats {
    db: Db,
    /// What is open on this instance now. These two are not saved.
    pub open_sockets: Gauge,
    pub open_subscriptions: Gauge,
    counters: Mutex<BTreeMap<CounterName, Counter>>,
    /// The handles on `counters` that each thread has used.
    handles: ThreadLocal<RefCell<HashMap<CounterName, Counter>>>,
    /// The lock is held for the whole of a save.
    progress: tokio::sync::Mutex<Progress>,
    // There is no bound on the number of sales or cache keys, so these two hold only the
    // counts since the last save.
    sale_attempts: Tally<CounterName>,
    key_reads: Tally<String>,
}

impl Stats {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            open_sockets: Gauge::default(),
            open_subscriptions: Gauge::default(),
            counters: Mutex::default(),
            handles: ThreadLocal::new(),
            progress: tokio::sync::Mutex::default(),
            sale_attempts: Tally::new(usize::MAX),
            key_reads: Tally::new(MAX_KEYS_WATCHED),
        }
    }

    /// Finds or makes a counter. Only a thread's first call for it takes a lock.
    pub fn counter(&self, metric: Metric, label: impl Label) -> Counter {
        let name = CounterName { metric, label: label.into() };
        let find_or_make = || self.counters.lock().entry(name).or_default().clone();
        self.handles.get_or_default().borrow_mut().entry(name).or_insert_with(find_or_make).clone()
    }

    /// Counts one attempt on a sale.
    pub fn count_for_sale(&self, id: SaleId, label: impl Label) {
        let name = CounterName { metric: Metric::Sale(id), label: label.into() };
        self.sale_attempts.count(&name);
    }

    /// Counts a read towards [`Self::hot_keys`].
    pub fn note_read(&self, key: &str) {
        self.key_reads.count(key);
    }

    /// Each counter's total since this instance started.
    pub fn totals(&self) -> BTreeMap<CounterName, u64> {
        self.counters.lock().iter().map(|(name, counter)| (*name, counter.total())).collect()
    }
}
