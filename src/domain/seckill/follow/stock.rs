//! A sale's state and stock, for those who watch it.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{Stream, StreamExt};

use super::{
    Audience, Sale, Seckills,
    sale::Item,
    store::{Counts, ItemCounts, SaleStore},
};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::{SaleId, Sku},
        time,
    },
    infra::{batcher::Batch, pubsub::Reading, redis::Redis},
};

/// A notification is not stored, and can be lost with the instance that sent it.
const REREAD_EVERY: Duration = Duration::from_secs(5);
pub const NO_SUCH_SALE: Error = Error::NotFound("There is no seckill with this id.");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Scheduled,
    Live,
    Paused,
    SoldOut,
    Ended,
}

impl State {
    pub const ALL: [Self; 5] =
        [Self::Scheduled, Self::Live, Self::Paused, Self::SoldOut, Self::Ended];

    pub fn of(ended: bool, paused: bool, started: bool, available: i32) -> Self {
        match () {
            () if ended => Self::Ended,
            () if paused => Self::Paused,
            () if !started => Self::Scheduled,
            () if available > 0 => Self::Live,
            () => Self::SoldOut,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stock {
    pub id: SaleId,
    pub state: State,
    /// Of all items together.
    pub units: Units,
    pub items: Vec<(Sku, Units)>,
    /// Admissions and changes to the waitlist that Postgres has not recorded yet.
    pub queued_tickets: i32,
    is_hidden: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Units {
    pub total: i32,
    /// Zero once the sale has ended.
    pub available: i32,
    /// In queued tickets and unpaid orders.
    pub held: i32,
    pub sold: i32,
    /// People, and not units. Zero once the sale has ended.
    pub waiters: i32,
}

impl Stock {
    fn new(sale: &Sale, Counts { started, ended, paused, queued, items }: Counts) -> Self {
        let units = |ItemCounts { total, available, sold, waiters }| Units {
            total,
            available: if ended { 0 } else { available },
            held: total - available - sold,
            sold,
            waiters: if ended { 0 } else { waiters },
        };
        let items: Vec<_> = sale
            .items
            .iter()
            .map(|item| item.sku.clone())
            .zip(items.into_iter().map(units))
            .collect();
        let units = items.iter().fold(Units::default(), |sum, (_, item)| Units {
            total: sum.total + item.total,
            available: sum.available + item.available,
            held: sum.held + item.held,
            sold: sum.sold + item.sold,
            waiters: sum.waiters + item.waiters,
        });
        let state = State::of(ended, paused, started, units.available);
        Self {
            id: sale.id,
            state,
            units,
            items,
            queued_tickets: queued,
            is_hidden: sale.is_hidden(clock::now()),
        }
    }
}

/// The counts that Postgres knows, which leave out queued tickets and those who wait in Redis.
fn counts_in_row(sale: &Sale, now: DateTime<Utc>) -> Counts {
    // The table's constraints keep the units within `total`.
    let item = |item: &Item| ItemCounts {
        total: item.total,
        available: item.available() as i32,
        sold: item.sold as i32,
        waiters: item.entrants.waiting as i32,
    };
    Counts {
        started: sale.has_started(now),
        ended: sale.has_ended(now),
        paused: sale.paused,
        queued: 0,
        items: sale.items.iter().map(item).collect(),
    }
}

impl Seckills {
    /// From Redis, which also knows the queued tickets; failing that, from the sale's row.
    pub async fn stock(&self, sale: &Sale) -> Stock {
        let counts = if sale.closed {
            None
        } else {
            self.stock_reads.submit(sale.id, ()).await.ok().flatten()
        };
        // Redis may not have heard yet that an admin changed the items.
        let counts = counts.filter(|counts| counts.items.len() == sale.items.len());
        Stock::new(sale, counts.unwrap_or_else(|| counts_in_row(sale, clock::now())))
    }

    /// The stock as it stands, then each change, the clock's opening and closing included. It ends
    /// for the public if an admin hides the sale again.
    pub async fn watch_stock(
        self: &Arc<Self>,
        audience: Audience,
        id: SaleId,
    ) -> Result<impl Stream<Item = Arc<Stock>> + use<>> {
        let this = self.clone();
        let mut watcher =
            self.stock_feeds.watch(topic(id), None, move || this.clone().read_stock(id)).await?;
        let may_see = move |stock: &Arc<Stock>| audience == Audience::Admin || !stock.is_hidden;
        watcher.latest().filter(may_see).ok_or(NO_SUCH_SALE)?;
        Ok(watcher.until(|_| false).take_while(move |stock| std::future::ready(may_see(stock))))
    }

    async fn read_stock(self: Arc<Self>, id: SaleId) -> Result<Reading<Stock>> {
        let sale = self.get(Audience::Admin, id).await?.ok_or(NO_SUCH_SALE)?;
        let stock = self.stock(&sale).await;
        let next_change =
            if stock.state == State::Scheduled { sale.starts_at } else { sale.ends_at };
        let refresh_in = (stock.state != State::Ended)
            .then(|| time::until(next_change, clock::now()).min(REREAD_EVERY));
        Ok(Reading { value: stock, refresh_in })
    }
}

/// Lets all who ask for a sale's stock share one script, so that buyers never queue behind them.
pub(super) struct StockReads(pub Arc<Redis>);

impl Batch for StockReads {
    type Key = SaleId;
    type Request = ();
    type Response = Option<Counts>;
    const MAX_SIZE: usize = 10_000;
    const PAUSE: Duration = Duration::from_millis(10);

    async fn run(&self, id: SaleId, readers: Vec<()>) -> Result<Vec<Option<Counts>>> {
        Ok(vec![SaleStore::new(&self.0, id).counts().await?; readers.len()])
    }
}

pub(super) fn topic(id: SaleId) -> String {
    format!("seckill:{id}")
}
