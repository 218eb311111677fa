//! Seckills: flash sales of a few units to a great many buyers, first come or by a draw.
//!
//! ```text
//! buy → buy.lua → Redis stream → relay → RabbitMQ → confirm → Postgres
//!       ticket QUEUED                               ticket CONFIRMED
//! ```
//!
//! Redis (`store`) decides who gets in, so that losers never reach Postgres. Postgres has the last
//! word, so that losing Redis can reject a queued ticket but cannot oversell. The `reconciler`
//! copies Postgres's changes to Redis, and rebuilds a sale there under a new epoch when Redis
//! cannot be trusted. An admission from another epoch is never confirmed.
//!
//! A `draw` runs in Postgres alone.

#[path = "admission/batch.rs"]
mod admission;
#[path = "admission/buy.rs"]
mod buy;
#[path = "ticket/claim.rs"]
mod claim;
#[path = "admission/confirm.rs"]
mod confirm;
pub mod draw;
mod events;
#[path = "follow/tickets.rs"]
mod follow;
mod ledger;
#[path = "follow/list.rs"]
mod list;
#[path = "schedule/log.rs"]
mod log;
#[path = "schedule/manage.rs"]
mod manage;
#[path = "follow/overview.rs"]
mod overview;
#[path = "attempt/pass.rs"]
mod pass;
mod personal_data;
mod reconciler;
#[path = "admission/relay.rs"]
mod relay;
#[path = "in_postgres/sales.rs"]
mod row;
mod sale;
#[path = "schedule/edit.rs"]
mod schedule;
mod snapshot;
#[path = "follow/stock.rs"]
mod stock;
#[path = "in_redis/mod.rs"]
mod store;
#[path = "in_redis/sync.rs"]
mod sync;
#[path = "schedule/terms.rs"]
mod terms;
mod ticket;
#[path = "in_postgres/waitlist.rs"]
mod waitlist;
#[path = "in_postgres/wins.rs"]
mod wins;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use uuid::Uuid;

use self::{
    admission::Admissions,
    draw::{EntryReads, EntryWrites, Withdrawals},
    follow::TicketReads,
    row::Sales,
    stock::StockReads,
    store::SaleStore,
};
pub use self::{
    admission::Verdict,
    buy::{Participant, TicketOutcome},
    ledger::Ledger,
    list::Audience,
    overview::SaleSummary,
    pass::Passes,
    sale::{Item, Sale},
    snapshot::{AuditSnapshot, RedisSale},
    stock::{NO_SUCH_SALE, State, Stock, Units},
    terms::{ItemTerms, MAX_ITEMS, Terms},
    ticket::{RejectionCode, Ticket, TicketStatus},
};
use crate::{
    common::{
        error::{Result, Server},
        ids::{CustomerId, SaleId},
    },
    domain::{catalog::Catalog, event::Events, order::Orders},
    infra::{Infra, batcher::Batcher, cache::Cache, pubsub::Feeds},
};

/// Watchers of a sale hear from it at most ten times a second.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_millis(100);
const LOOK_FOR_REBUILD_EVERY: Duration = Duration::from_millis(25);

pub struct Seckills {
    infra: Arc<Infra>,
    catalog: Arc<Catalog>,
    orders: Arc<Orders>,
    events: Arc<Events>,
    passes: Passes,
    sales: Arc<Cache<Sales>>,
    admissions: Arc<Batcher<Admissions>>,
    stock_reads: Arc<Batcher<StockReads>>,
    ticket_reads: Arc<Batcher<TicketReads>>,
    entry_reads: Arc<Batcher<EntryReads>>,
    entry_writes: Arc<Batcher<EntryWrites>>,
    withdrawals: Arc<Batcher<Withdrawals>>,
    /// The sales that may have a stream to relay, as the reconciler last saw them.
    running: watch::Sender<BTreeSet<SaleId>>,
    /// Those of them that are draws.
    open_draws: watch::Sender<Vec<Sale>>,
    /// By sale and epoch. A Redis that counts fewer syncs has gone back in time.
    syncs_seen: Mutex<HashMap<(SaleId, Uuid), u64>>,
    stock_feeds: Feeds<Stock>,
    ticket_feeds: Feeds<Ticket>,
    holder_feeds: Feeds<Option<Ticket>>,
}

impl Seckills {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        orders: &Arc<Orders>,
        events: &Arc<Events>,
        passes: Passes,
    ) -> Arc<Self> {
        let (sales, tasks) = (Cache::new(&infra.caches, Sales), &infra.tasks);
        Arc::new(Self {
            infra: infra.clone(),
            catalog: catalog.clone(),
            orders: orders.clone(),
            events: events.clone(),
            passes,
            admissions: Batcher::new(tasks, Admissions(infra.clone())),
            stock_reads: Batcher::new(tasks, StockReads(infra.redis.clone())),
            ticket_reads: Batcher::new(
                tasks,
                TicketReads { infra: infra.clone(), sales: sales.clone() },
            ),
            entry_reads: Batcher::new(tasks, EntryReads::new(infra)),
            entry_writes: Batcher::new(
                tasks,
                EntryWrites { infra: infra.clone(), sales: sales.clone() },
            ),
            withdrawals: Batcher::new(
                tasks,
                Withdrawals { infra: infra.clone(), sales: sales.clone() },
            ),
            sales,
            running: watch::Sender::default(),
            open_draws: watch::Sender::default(),
            syncs_seen: Mutex::default(),
            stock_feeds: Feeds::new(infra.hub.clone(), MIN_UPDATE_INTERVAL),
            ticket_feeds: Feeds::new(infra.hub.clone(), MIN_UPDATE_INTERVAL),
            holder_feeds: Feeds::new(infra.hub.clone(), MIN_UPDATE_INTERVAL)
                .heeding_wider_topic_if(follow::is_open),
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.tasks.supervise("seckill reconciler", self, Self::reconcile_loop);
        self.infra.tasks.supervise("seckill relay", self, Self::relay);
        self.infra.tasks.supervise("seckill draws", self, Self::draw_loop);
        self.infra.consumers.start(self, Self::confirm);
    }

    fn store(&self, id: SaleId) -> SaleStore<'_> {
        SaleStore::new(&self.infra.redis, id)
    }

    fn wake_reconciler(&self) {
        self.infra.hub.notify(reconciler::SALES_CHANGED.into());
    }

    /// Tells those who watch the sale's stock, or any of its tickets, to read again.
    fn notify_watchers(&self, id: SaleId) {
        self.infra.hub.notify(stock::topic(id));
        self.infra.hub.notify(ticket::sale_topic(id));
    }

    /// Tells the customer's devices to read their ticket for the sale again.
    fn notify_holder(&self, id: SaleId, customer: CustomerId) {
        self.infra.hub.notify(ticket::holder_topic(id, customer));
    }

    /// Repeats `ask` while it finds its sale missing from Redis, and has the reconciler rebuild it.
    /// Requests do not rebuild, so a flushed Redis does not send the crowd to Postgres.
    async fn once_rebuilt<T, F>(&self, ask: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let give_up = Instant::now() + self.infra.timeout;
        loop {
            if let Some(answer) = ask().await? {
                return Ok(answer);
            }
            if Instant::now() > give_up {
                return Err(Server::Redis.unavailable("a sale is waiting to be rebuilt"));
            }
            self.infra.hub.notify(reconciler::SALE_MISSING.into());
            sleep(LOOK_FOR_REBUILD_EVERY).await;
        }
    }
}
