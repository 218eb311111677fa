//! The end of the rush: those who did not win wait for the units that come back, until every unit
//! is sold or nobody is left to buy.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, future::join_all, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::{sale::RehearsedSale, ticket::Ticket, winners::Winners};

const READ_STOCK: &str =
    "query($id: ID!) { seckill(id: $id) { stock { items { sku total held sold } } } }";
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long the sale may make no progress, on top of the payment window, before the rehearsal
/// fails.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(60);

/// An item's stock. It is read from the API, and its last reading goes into the report.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemStock {
    pub sku: String,
    #[serde(alias = "total")]
    pub units: u64,
    pub sold: u64,
    #[serde(skip_serializing)]
    held: u64,
}

/// The shoppers who want one item.
#[derive(Default)]
struct ItemQueue {
    /// These shoppers were told that the item is sold out, and have not joined its waitlist yet.
    losers: Vec<usize>,
    waiters: VecDeque<Ticket>,
}

pub struct Waitlists<'a> {
    sale: &'a RehearsedSale<'a>,
    winners: &'a Arc<Winners>,
    /// One queue for each of the sale's items, in the same order.
    queues: Vec<ItemQueue>,
}

impl<'a> Waitlists<'a> {
    pub fn new(sale: &'a RehearsedSale, winners: &'a Arc<Winners>) -> Self {
        let queues = (0..sale.rehearsal.plan.items).map(|_| ItemQueue::default()).collect();
        Self { sale, winners, queues }
    }

    pub fn add_loser(&mut self, shopper: usize) {
        self.queues[self.sale.item_of(shopper)].losers.push(shopper);
    }

    pub fn add_waiter(&mut self, ticket: Ticket) {
        self.queues[self.sale.item_of(ticket.shopper)].waiters.push_back(ticket);
    }

    /// Plays the waitlists until the sale is over, and returns each item's final stock.
    pub async fn sell_out(mut self) -> Result<Vec<ItemStock>> {
        let rehearsal = self.sale.rehearsal;
        rehearsal.show_progress("Selling every unit", rehearsal.plan.units.into());
        let timeout = STALL_TIMEOUT + Duration::from_secs(rehearsal.plan.pay_within.into());
        let mut last_stock = Vec::new();
        let mut last_change = Instant::now();
        loop {
            join_all(
                self.queues.iter_mut().map(|queue| queue.promote_winners(self.sale, self.winners)),
            )
            .await;
            let items = self.stock().await.context("cannot read the seckill's stock")?;
            rehearsal.progress.set_position(items.iter().map(|item| item.sold).sum());
            let is_over = |(item, queue): (&ItemStock, &ItemQueue)| {
                let nobody_left = queue.losers.is_empty() && queue.waiters.is_empty();
                item.held == 0 && (item.sold >= item.units || nobody_left)
            };
            if self.winners.are_done() && items.iter().zip(&self.queues).all(is_over) {
                return Ok(items);
            }
            for (item, queue) in items.iter().zip(&mut self.queues) {
                queue
                    .top_up_waitlist(self.sale, item.units.saturating_sub(item.sold) as usize)
                    .await?;
            }
            if items != last_stock {
                last_stock = items;
                last_change = Instant::now();
            }
            ensure!(last_change.elapsed() < timeout, "the seckill is stuck at {last_stock:?}");
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn stock(&self) -> Result<Vec<ItemStock>> {
        let RehearsedSale { rehearsal, id, .. } = self.sale;
        let sale = rehearsal
            .api
            .call("seckill", &rehearsal.admin, READ_STOCK, json!({ "id": id }))
            .await?;
        Ok(Vec::deserialize(&sale["stock"]["items"])?)
    }
}

impl ItemQueue {
    /// Has losers join the waitlist, until it has one waiter for each unsold unit.
    async fn top_up_waitlist(&mut self, sale: &RehearsedSale<'_>, unsold: usize) -> Result<()> {
        let room = unsold.saturating_sub(self.waiters.len());
        let joining = self.losers.split_off(self.losers.len().saturating_sub(room));
        let joins =
            stream::iter(joining).map(|loser| sale.ask_for_ticket("seckillWaitlistJoin", loser));
        let tickets: Vec<_> =
            joins.buffered(sale.rehearsal.plan.concurrency.into()).try_collect().await?;
        self.waiters.extend(tickets.into_iter().flatten());
        Ok(())
    }

    /// Hands the shoppers who have left the waitlist over to `winners`. Only those at its front can
    /// be next, so only they read their tickets.
    async fn promote_winners(&mut self, sale: &RehearsedSale<'_>, winners: &Arc<Winners>) {
        let plan = &sale.rehearsal.plan;
        let readers = plan.concurrency.div_ceil(plan.items.into());
        loop {
            let waiting = self.waiters.len();
            let front: Vec<_> = self.waiters.drain(..waiting.min(readers.into())).collect();
            let readings = join_all(front.iter().map(|ticket| ticket.read(sale.rehearsal))).await;
            // Going backwards puts those who still wait back at the front in their old order.
            for (ticket, reading) in front.into_iter().zip(readings).rev() {
                if reading.is_ok_and(|ticket| ticket["status"] != "WAITLISTED") {
                    winners.add(ticket);
                } else {
                    self.waiters.push_front(ticket);
                }
            }
            if self.waiters.len() == waiting {
                return;
            }
        }
    }
}
