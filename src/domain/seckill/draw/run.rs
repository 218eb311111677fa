//! The worker that makes each draw, and then gives entrants their orders in rank order.
//!
//! Each step is one transaction under the sale's row lock, and the row says which step is next.
//! So any number of instances may run this, and any of them may die at any point.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use diesel::sql_types::{Integer, Text};

use super::{EntryTally, rules::Allotment};
use crate::{
    common::{clock, error::Result, ids::SaleId, time},
    domain::seckill::{
        Item, Sale, Seckills,
        events::Milestone,
        row::{self, Sales},
        ticket,
    },
    infra::db::{self, Conn, prelude::*, statement},
};

const ENTRIES_PER_QUERY: i64 = 10_000;
/// Keeps the worker from spinning on a clock that is ahead of Postgres's, or on a fault.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

impl Sale {
    pub(super) fn is_open(&self, now: DateTime<Utc>) -> bool {
        !self.paused && !self.has_ended(now)
    }

    fn is_draw_due(&self, now: DateTime<Utc>) -> bool {
        self.awaits_draw() && self.starts_at <= now && self.is_open(now)
    }

    /// The most entrants of an item who can be served now. Winners are served whatever becomes of
    /// the sale, as queued tickets are; those who wait, only while it is open.
    pub(super) fn entrants_to_serve(&self, item: &Item, now: DateTime<Utc>) -> i64 {
        let waiters =
            if self.is_open(now) { item.entrants.waiting.min(item.available()) } else { 0 };
        item.entrants.owed + waiters
    }

    fn has_draw_work(&self, now: DateTime<Utc>) -> bool {
        self.is_draw_due(now) || self.items.iter().any(|item| self.entrants_to_serve(item, now) > 0)
    }
}

impl Seckills {
    pub(in crate::domain::seckill) async fn draw_loop(self: Arc<Self>) -> Result<()> {
        let mut open_draws = self.open_draws.subscribe();
        let mut busy = BTreeSet::new();
        loop {
            let now = clock::now();
            let next_draw = {
                let sales = open_draws.borrow_and_update();
                busy.extend(
                    sales.iter().filter(|sale| sale.has_draw_work(now)).map(|sale| sale.id),
                );
                sales
                    .iter()
                    .filter(|sale| sale.awaits_draw() && sale.is_open(now))
                    .map(|sale| sale.starts_at)
                    .min()
            };
            // One step for each sale in turn, so that a big draw does not hold up another.
            for id in std::mem::take(&mut busy) {
                match self.draw_step(id).await {
                    Ok(has_more) => busy.extend(has_more.then_some(id)),
                    Err(outage) if outage.is_unavailable() => return Err(outage),
                    Err(error) => {
                        tracing::error!(sale = %id, %error, "a draw cannot go on");
                        tokio::time::sleep(PAUSE_AFTER_FAULT).await;
                    }
                }
            }
            if busy.is_empty() {
                tokio::time::sleep(SHORTEST_PAUSE).await;
                let wait = next_draw.map_or(Duration::MAX, |at| time::until(at, clock::now()));
                tokio::time::timeout(wait, open_draws.changed()).await.ok();
            }
        }
    }

    /// Returns whether the sale has more work at once.
    async fn draw_step(&self, id: SaleId) -> Result<bool> {
        let mut tx = self.infra.db.begin().await?;
        let (sale, now) = (row::lock(&mut tx, id).await?, db::now(&tx).await?);
        let Some(mut sale) = sale.filter(|sale| sale.has_draw_work(now)) else { return Ok(false) };
        // The table's statistics may know nothing of this sale. The planner would then expect a few
        // entries, and sort all million of them rather than follow the index.
        statement("SET LOCAL enable_sort = off").execute(&mut tx).await?;
        if sale.awaits_draw() {
            for (position, item) in (0..).zip(&mut sale.items) {
                find_winners(&mut tx, id, position, item).await?;
            }
            sale.drawn_at = Some(now);
            self.save_at(&mut tx, &mut sale, Milestone::Drawn, now).await?;
        } else {
            self.serve_entrants(&mut tx, &mut sale, now).await?;
            self.save_progress(&mut tx, std::slice::from_mut(&mut sale), now).await?;
        }
        tx.commit().await?;

        // The next step does not wait for Redis, which may be down.
        let (sales, hub, entry) = (self.sales.clone(), self.infra.hub.clone(), Sales::entry(&sale));
        self.infra.tasks.spawn(async move {
            sales.put(&[entry]).await;
            // By now, an entrant who hears of the draw can read its seed.
            hub.notify(ticket::sale_topic(id));
        });
        self.wake_reconciler();
        Ok(sale.has_draw_work(now))
    }
}

/// Walks down one item's rank order until its units are gone.
async fn find_winners(
    conn: &mut Conn,
    sale_id: SaleId,
    position: i32,
    item: &mut Item,
) -> Result<()> {
    let mut allotment = Allotment { left: item.total };
    let (mut winners, mut last_winner) = (0, None::<(String, i32)>);
    while allotment.left > 0 && winners < item.entrants.count {
        let entries: Vec<(String, i32)> = statement(
            "SELECT encode(rank, 'hex'), quantity FROM seckill_entries
             WHERE seckill_id = ? AND item = ? AND rank > decode(?, 'hex') ORDER BY rank LIMIT ?",
        )
        .bind_next(sale_id)
        .bind_next(position)
        .bind_next(last_winner.clone().unwrap_or_default().0)
        .bind_next(ENTRIES_PER_QUERY.min(allotment.left.into()))
        .returns::<(Text, Integer)>()
        .load(conn)
        .await?;
        if entries.is_empty() {
            break;
        }
        for winner in entries
            .into_iter()
            .map(|(rank, asked)| (rank, allotment.take(asked)))
            .take_while(|(_, units)| *units > 0)
        {
            (winners, last_winner) = (winners + 1, Some(winner));
        }
    }
    let count = item.entrants.count;
    let owed = (item.total - allotment.left).into();
    item.entrants = EntryTally {
        count,
        drawn_for: item.total,
        winners,
        last_winner,
        owed,
        waiting: count - winners,
        ..EntryTally::default()
    };
    Ok(())
}
