//! Seckills: flash sales of a few units to a great many buyers, first come or by a draw.
//!
//! Redis decides who is admitted, so that losers never reach Postgres. Postgres checks each
//! admission again, so losing Redis can reject a queued ticket but cannot oversell. Each copy of a
//! sale in Redis has an *epoch*, a random id that the sale's row holds too. An admission whose
//! epoch differs from the row's never gets an order.
//!
//! | Folder | Its job |
//! | --- | --- |
//! | `schedule` | An admin creates, changes, pauses, restocks and ends a sale. |
//! | `admission` | A customer buys or joins the waitlist, and the admission becomes an order. |
//! | `draw` | Customers enter, and winners are drawn and served. It runs in Postgres alone. |
//! | `follow` | Anybody reads or watches sales, their stock and their own tickets. |
//! | `roster` | Staff list, search and export everybody's tickets. |
//! | `reconciler` | Copies changes from Postgres to Redis, rebuilds a sale there, and closes it. |
//! | `released` | Converts a sale that an earlier release left in Redis. |
//!
//! Those jobs share the values and rules in `sale`, `ticket` and `attempt`, and reach the two
//! stores through `in_postgres` and `in_redis`.

mod admission;
mod attempt;
pub mod draw;
mod events;
mod follow;
mod in_postgres;
mod in_redis;
mod ledger;
mod personal_data;
mod reconciler;
mod released;
mod roster;
mod sale;
mod schedule;
mod snapshot;
mod stuck;
mod ticket;
mod topics;
mod winners;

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
    draw::{Downloads, EntryReads, EntryWrites, Withdrawals},
    follow::{SaleQuery, SaleReads, StockReads, TicketReads},
    in_postgres::SaleSource,
    in_redis::SaleStore,
    released::Conversions,
};
pub use self::{
    attempt::{Participant, Passes, TicketOutcome, Verdict},
    follow::{Audience, ItemStock, SaleSummary, Stock, Units},
    ledger::Ledger,
    roster::{ListedTicket, TicketFilter, TicketSearch},
    sale::{Item, Sale, SaleState},
    schedule::{
        DEFAULT_SEAL_SECONDS, ItemTerms, MAX_ITEMS, OfferedItem, Restock, SaleDetail, Term, Terms,
    },
    snapshot::{AuditSnapshot, RedisSale},
    ticket::{EntryDetails, RejectionCode, Ticket, TicketKey, TicketStatus},
};
use crate::{
    common::{
        error::{Result, Server},
        ids::{CustomerId, SaleId},
    },
    domain::{catalog::Catalog, event::Events, order::Orders},
    infra::{
        Infra,
        batcher::Batcher,
        cache::{Cache, CacheName, PageCache},
        pubsub::Feeds,
    },
};

/// A subscriber to a sale's stock or to a ticket gets at most ten updates a second.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_millis(100);
const POLL_FOR_REBUILD_EVERY: Duration = Duration::from_millis(25);

pub struct Seckills {
    infra: Arc<Infra>,
    catalog: Arc<Catalog>,
    orders: Arc<Orders>,
    events: Arc<Events>,
    passes: Passes,
    sale_cache: Arc<Cache<SaleSource>>,
    pages: PageCache<SaleQuery, SaleId>,
    admissions: Arc<Batcher<Admissions>>,
    sale_reads: Arc<Batcher<SaleReads>>,
    stock_reads: Arc<Batcher<StockReads>>,
    ticket_reads: Arc<Batcher<TicketReads>>,
    entry_reads: Arc<Batcher<EntryReads>>,
    entry_writes: Arc<Batcher<EntryWrites>>,
    withdrawals: Arc<Batcher<Withdrawals>>,
    conversions: Arc<Batcher<Conversions>>,
    downloads: Arc<Downloads>,
    /// The sales that are open or about to open. The reconciler sets this, and the relay reads it.
    running_sales: watch::Sender<BTreeSet<SaleId>>,
    /// The running sales that are draws. The reconciler sets this, and the draw worker reads it.
    running_draws: watch::Sender<Vec<Arc<Sale>>>,
    /// The highest value of the `syncs` counter that Redis has reported for each epoch. If Redis
    /// later reports a lower one, it has loaded an old snapshot.
    syncs_seen: Mutex<HashMap<SaleEpoch, u64>>,
    stock_feeds: Feeds<Stock>,
    ticket_feeds: Feeds<Option<Ticket>>,
}

/// Identifies one copy of a sale in Redis. Each rebuild makes a copy with a new `epoch`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SaleEpoch {
    sale_id: SaleId,
    epoch: Uuid,
}

impl SaleEpoch {
    fn of(sale: &Sale) -> Self {
        Self { sale_id: sale.id, epoch: sale.epoch }
    }
}

impl Seckills {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        orders: &Arc<Orders>,
        events: &Arc<Events>,
        passes: Passes,
    ) -> Arc<Self> {
        let tasks = &infra.tasks;
        let sale_cache = Cache::new(&infra.caches, SaleSource);
        Arc::new(Self {
            infra: infra.clone(),
            catalog: catalog.clone(),
            orders: orders.clone(),
            events: events.clone(),
            passes,
            pages: PageCache::new(&infra.caches, CacheName::SeckillList),
            admissions: Batcher::new(tasks, Admissions::new(infra)),
            sale_reads: Batcher::new(tasks, SaleReads(sale_cache.clone())),
            stock_reads: Batcher::new(tasks, StockReads::new(infra)),
            ticket_reads: Batcher::new(tasks, TicketReads::new(infra, &sale_cache)),
            entry_reads: Batcher::new(tasks, EntryReads::new(infra)),
            entry_writes: Batcher::new(tasks, EntryWrites::new(infra, &sale_cache)),
            withdrawals: Batcher::new(tasks, Withdrawals::new(infra, &sale_cache)),
            conversions: Batcher::new(tasks, Conversions::new(infra)),
            downloads: Downloads::new(infra),
            sale_cache,
            running_sales: watch::Sender::default(),
            running_draws: watch::Sender::default(),
            syncs_seen: Mutex::default(),
            stock_feeds: Feeds::new(infra.hub.clone(), MIN_UPDATE_INTERVAL).for_an_audience(),
            ticket_feeds: Feeds::new(infra.hub.clone(), MIN_UPDATE_INTERVAL)
                .ignoring_wider_topic_unless(follow::can_change_by_itself),
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.tasks.supervise("seckill reconciler", self, Self::reconcile_loop);
        self.infra.tasks.supervise("seckill relay", self, Self::relay_loop);
        self.infra.tasks.supervise("seckill draws", self, Self::draw_loop);
        self.infra.consumers.start(self, Self::confirm);
    }

    fn store(&self, id: SaleId) -> SaleStore<'_> {
        SaleStore::new(&self.infra.redis, id)
    }

    fn wake_reconciler(&self) {
        self.infra.hub.notify(topics::SALES_CHANGED.into());
    }

    fn wake_relay(&self, id: SaleId) {
        self.infra.hub.notify(topics::stream(id));
    }

    /// Tells those who watch the sale's stock, or any of its tickets, to read again.
    fn notify_watchers(&self, id: SaleId) {
        self.infra.hub.notify(topics::stock(id));
        self.infra.hub.notify(topics::all_tickets(id));
    }

    /// Tells the customer's devices to read their ticket for the sale again.
    fn notify_holder(&self, id: SaleId, customer: CustomerId) {
        self.infra.hub.notify(topics::ticket_of(id, customer));
    }

    /// Retries `ask` until it returns `Some`, or until the timeout. `None` means that Redis has no
    /// usable copy of the sale, so this wakes the reconciler to rebuild it. A request never
    /// rebuilds a sale itself, because a flush of Redis would then send every buyer to Postgres.
    async fn once_rebuilt<T, F>(&self, id: SaleId, ask: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let give_up_at = Instant::now() + self.infra.timeout;
        loop {
            if let Some(answer) = ask().await? {
                return Ok(answer);
            }
            if Instant::now() > give_up_at {
                return Err(Server::Redis.unavailable("a sale is waiting to be rebuilt"));
            }
            self.convert_if_released(id).await?;
            self.infra.hub.notify(topics::missing(id));
            self.infra.hub.notify(topics::SALE_MISSING.into());
            sleep(POLL_FOR_REBUILD_EVERY).await;
        }
    }
}
