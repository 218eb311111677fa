//! The cache page: each cache's hit rate, and how many reads each defence kept from Postgres.

use strum::VariantArray;

use crate::{
    api::admin::{format::share, prelude::*},
    common::error::Server,
    domain::catalog::FilterState,
    infra::{
        cache::CacheName,
        stats::{CacheEvent, History, HotKey, Series},
    },
};

/// Each key that is read counts under exactly one of these. All but the last are hits.
pub const READ_METRICS: &[Metric] = &[
    Metric::Cache(CacheEvent::LocalHit),
    Metric::Cache(CacheEvent::Hit),
    Metric::Cache(CacheEvent::NegativeHit),
    Metric::Cache(CacheEvent::Filtered),
    Metric::Cache(CacheEvent::Miss),
];

fn title(cache: CacheName) -> &'static str {
    match cache {
        CacheName::Product => "Products",
        CacheName::ProductList => "Lists of products",
        CacheName::SeckillList => "Lists of seckills",
        CacheName::Cart => "Carts",
        CacheName::Session => "Sessions",
        CacheName::OrderToken => "Order tokens",
        CacheName::Seckill => "Seckills",
        CacheName::MergeOffer => "Merge offers",
        CacheName::ApiKey => "API keys",
        CacheName::DiscountCode => "Discount codes",
        CacheName::DiscountUses => "Customers’ uses of codes",
    }
}

/// One of the ways in which the cache shields Postgres.
struct Defence {
    event: CacheEvent,
    name: &'static str,
    /// What happened each time that the event was counted.
    meaning: &'static str,
}

const DEFENCES: [Defence; 7] = [
    Defence {
        event: CacheEvent::Filtered,
        name: "Bloom refusals",
        meaning: "The filter knew that the SKU does not exist",
    },
    Defence {
        event: CacheEvent::NegativeHit,
        name: "Negative hits",
        meaning: "Redis remembered that the key does not exist",
    },
    Defence {
        event: CacheEvent::Invalid,
        name: "Malformed keys",
        meaning: "The text could not be a SKU",
    },
    Defence {
        event: CacheEvent::Shared,
        name: "Shared loads",
        meaning: "A miss waited for another reader's load",
    },
    Defence {
        event: CacheEvent::Stale,
        name: "Stale answers",
        meaning: "An old entry was served while a new one loaded",
    },
    Defence {
        event: CacheEvent::Shed,
        name: "Shed load",
        meaning: "A read was refused, as too many loads were waiting",
    },
    Defence {
        event: CacheEvent::OutdatedFill,
        name: "Outdated fills",
        meaning: "A slow load did not replace a newer entry",
    },
];

const HOT_KEYS_SHOWN: i64 = 8;

/// The reads of some caches over time.
pub struct Reads {
    hits: Series,
    all: Series,
}

impl Reads {
    pub fn of(history: &History, caches: &[CacheName]) -> Self {
        Self {
            hits: history.sum_of(&READ_METRICS[..READ_METRICS.len() - 1], caches),
            all: history.sum_of(READ_METRICS, caches),
        }
    }

    pub fn hit_rate(&self) -> Option<f64> {
        share(self.hits.total(), self.all.total())
    }

    pub fn hit_rate_chart(&self, request: &AdminRequest, history: &History, title: &str) -> Chart {
        let hit_rates = self.hits.shares_of(&self.all);
        let chart = Chart::new(request, history, title, Unit::Share);
        chart.with_line("Hits", Color::Good, hit_rates, self.hit_rate())
    }
}

/// One row of the table of caches.
struct CacheRow {
    cache: CacheName,
    title: &'static str,
    reads: Reads,
}

#[derive(Template)]
#[template(path = "admin/cache.html")]
struct CachePage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    overall: Reads,
    rows: Vec<CacheRow>,
    charts: [Chart; 2],
    /// The Bloom filter's state: `Ok(None)` while it is being rebuilt, and `Err` while Redis is
    /// down.
    filter: Result<Option<FilterState>>,
    /// The SKUs that are read most, each with its number of reads.
    hottest: Vec<HotKey>,
}

impl CachePage<'_> {
    /// How often `event` happened in all caches together.
    fn total(&self, event: CacheEvent) -> i64 {
        self.history.sum(&[Metric::Cache(event)]).total()
    }

    fn public_answers(&self, label: &'static str) -> i64 {
        self.history.total(Metric::PublicAnswers, label)
    }

    /// How many reads asked for a key that Redis or the filter knew not to exist.
    fn known_absent(&self, cache: &CacheName) -> i64 {
        let events = [CacheEvent::NegativeHit, CacheEvent::Filtered].map(Metric::Cache);
        self.history.sum_of(&events, &[*cache]).total()
    }

    /// Of the lookups of SKUs that do not exist, the share that got past the filter.
    fn false_positives(&self) -> Option<f64> {
        let passed = self.history.total(Metric::Cache(CacheEvent::Absent), "product");
        let stopped = self.history.total(Metric::Cache(CacheEvent::Filtered), "product");
        share(passed, passed + stopped)
    }
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let mut metrics = READ_METRICS.to_vec();
    metrics.extend(DEFENCES.map(|defence| Metric::Cache(defence.event)));
    metrics.extend([CacheEvent::Loaded, CacheEvent::Absent].map(Metric::Cache));
    metrics.push(Metric::PublicAnswers);
    let history = &request.history(&metrics).await?;
    let filter = if request.down().contains(&Server::Redis) {
        Err(Server::Redis.unavailable("no answer"))
    } else {
        app.catalog.filter_state().await
    };

    let chosen = request.input.text("cache").parse().ok();
    let charted = if chosen.is_some() { chosen.as_slice() } else { CacheName::VARIANTS };
    let name = chosen.map_or("All caches", title);
    let reads = Reads::of(history, charted);
    let loads = history.sum_of(&[Metric::Cache(CacheEvent::Loaded)], charted);
    let hit_rate = reads.hit_rate_chart(request, history, &format!("{name}: hit rate"));
    let traffic = Chart::new(request, history, &format!("{name}: reads"), Unit::Rate)
        .with_rate("Reads", Color::Accent, history, &reads.all)
        .with_rate("Loads from Postgres", Color::Warn, history, &loads);

    let row = |&cache: &CacheName| CacheRow {
        cache,
        title: title(cache),
        reads: Reads::of(history, &[cache]),
    };
    request.show(CachePage {
        request,
        history,
        overall: Reads::of(history, CacheName::VARIANTS),
        rows: CacheName::VARIANTS.iter().map(row).collect(),
        charts: [hit_rate, traffic],
        filter,
        hottest: app.stats.hot_keys(HOT_KEYS_SHOWN).await?,
    })
}
