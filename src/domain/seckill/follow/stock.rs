//! A sale's state and stock, for those who watch it.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{Stream, StreamExt};

use super::{list::Audience, until_next_poll};
use crate::{
    common::{
        clock,
        error::Result,
        ids::{SaleId, Sku},
        time,
    },
    domain::seckill::{
        Seckills,
        in_redis::{ItemCounts, SaleCounts, SaleStore},
        released::Presence,
        sale::{Item, NO_SUCH_SALE, Sale, SaleState},
        topics,
    },
    infra::{Infra, batcher::Batch, pubsub::Reading},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Stock {
    pub id: SaleId,
    pub state: SaleState,
    /// The sum of all items' units.
    pub units: Units,
    pub items: Vec<ItemStock>,
    /// Admissions and changes to the waitlist that Postgres has not recorded yet.
    pub queued_tickets: i32,
    is_hidden: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ItemStock {
    pub sku: Sku,
    pub units: Units,
}

/// The stock counts of an item or of a whole sale. Once the sale has ended, `available` and
/// `waiters` are 0.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Units {
    pub total: i32,
    pub available: i32,
    /// The units in queued tickets and unpaid orders.
    pub held: i32,
    pub sold: i32,
    /// How many people wait, each for one unit.
    pub waiters: i32,
}

impl Stock {
    fn new(sale: &Sale, counts: SaleCounts) -> Self {
        let has_ended = counts.phase.has_ended;
        let mut sum = Units::default();
        let mut items = Vec::with_capacity(sale.items.len());
        for (item, item_counts) in sale.items.iter().zip(counts.items) {
            let ItemCounts { total, available, sold, waiters } = item_counts;
            let units = Units {
                total,
                available: if has_ended { 0 } else { available },
                held: total - available - sold,
                sold,
                waiters: if has_ended { 0 } else { waiters },
            };
            sum.total += units.total;
            sum.available += units.available;
            sum.held += units.held;
            sum.sold += units.sold;
            sum.waiters += units.waiters;
            items.push(ItemStock { sku: item.sku.clone(), units });
        }
        Self {
            id: sale.id,
            state: counts.phase.state(sum.available),
            units: sum,
            items,
            queued_tickets: counts.stream_length,
            is_hidden: sale.is_hidden(clock::now()),
        }
    }
}

/// The counts that Postgres knows, which leave out queued tickets and those who wait in Redis.
fn counts_in_postgres(sale: &Sale, now: DateTime<Utc>) -> SaleCounts {
    // The table's constraints keep the units within `total`, so they fit an `i32`.
    let item_counts = |item: &Item| ItemCounts {
        total: item.total,
        available: item.available() as i32,
        sold: item.sold as i32,
        waiters: item.draw.entrants_waiting as i32,
    };
    SaleCounts {
        phase: sale.phase(now),
        stream_length: 0,
        items: sale.items.iter().map(item_counts).collect(),
    }
}

impl Seckills {
    /// Reads the stock from Redis, which also counts queued tickets. If Redis is down or lacks the
    /// sale, it falls back to the counters in `sale`.
    pub async fn stock(&self, sale: &Sale) -> Stock {
        let counts = match self.counts_in_redis(sale).await {
            // The lengths differ if an admin changed the items, and Redis has not been synced yet.
            Ok(Some(counts)) if counts.items.len() == sale.items.len() => counts,
            _ => counts_in_postgres(sale, clock::now()),
        };
        Stock::new(sale, counts)
    }

    async fn counts_in_redis(&self, sale: &Sale) -> Result<Option<SaleCounts>> {
        if sale.closed {
            return Ok(None);
        }
        let counts = self.stock_reads.submit(sale.id, ()).await?;
        if counts.is_none() && self.convert_if_released(sale.id).await? == Presence::Present {
            return self.stock_reads.submit(sale.id, ()).await;
        }
        Ok(counts)
    }

    /// Streams the current stock and then each change, including the sale reaching its start or end
    /// time. For the public, the stream ends if an admin hides the sale again.
    pub async fn watch_stock(
        self: &Arc<Self>,
        audience: Audience,
        id: SaleId,
    ) -> Result<impl Stream<Item = Arc<Stock>> + use<>> {
        let this = self.clone();
        let read = move || this.clone().read_stock(id);
        let mut watcher = self.stock_feeds.watch(topics::stock(id), None, read).await?;
        let may_see = move |stock: &Arc<Stock>| audience == Audience::Admin || !stock.is_hidden;
        watcher.latest().filter(may_see).ok_or(NO_SUCH_SALE)?;
        Ok(watcher.until(|_| false).take_while(move |stock| std::future::ready(may_see(stock))))
    }

    async fn read_stock(self: Arc<Self>, id: SaleId) -> Result<Reading<Stock>> {
        let sale = self.get(Audience::Admin, id).await?.ok_or(NO_SUCH_SALE)?;
        let stock = self.stock(&sale).await;
        let next_state_change_at = match stock.state {
            SaleState::Scheduled => Some(sale.starts_at),
            SaleState::Live | SaleState::Paused | SaleState::SoldOut => Some(sale.ends_at),
            SaleState::Ended => None,
        };
        let refresh_in =
            next_state_change_at.map(|at| time::until(at, clock::now()).min(until_next_poll()));
        Ok(Reading { value: stock, refresh_in })
    }
}

/// Batches concurrent reads of a sale's stock into one script call, so that readers do not slow
/// down buyers.
pub struct StockReads {
    infra: Arc<Infra>,
}

impl StockReads {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
    }
}

impl Batch for StockReads {
    type Key = SaleId;
    type Request = ();
    type Response = Option<SaleCounts>;
    const MAX_SIZE: usize = 10_000;
    const PAUSE: Duration = super::PAUSE_BETWEEN_READS;

    async fn run(&self, id: SaleId, readers: Vec<()>) -> Result<Vec<Option<SaleCounts>>> {
        Ok(vec![SaleStore::new(&self.infra.redis, id).counts().await?; readers.len()])
    }
}
