//! The worker that picks each draw's winners, and then writes the entrants' orders.
//!
//! Each step is one transaction under the sale's row lock, and the sale's stored state determines
//! the next step. So any number of instances may run this, and any of them may crash at any point.

use std::{
    collections::{BTreeSet, HashMap},
    slice,
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use diesel::sql_types::{Integer, Text};
use tokio::time::{Instant, sleep, timeout};

use super::rules::Allotment;
use crate::{
    common::{clock, error::Result, ids::SaleId, time},
    domain::seckill::{
        Seckills,
        events::Milestone,
        in_postgres::{SaleSource, sales},
        sale::{DrawTally, Item, Sale},
        topics,
    },
    infra::db::{self, Conn, prelude::*, statement},
};

const ENTRIES_PER_QUERY: i64 = 10_000;
/// Prevents a busy loop when a draw is due by this instance's clock, but not yet by Postgres's.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// How long a sale whose step has failed is left out, while the others go on.
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

impl Sale {
    /// When the draw is due, unless it has been made or the sale is paused or has ended.
    fn draw_due_at(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        (self.awaits_draw() && self.is_active(now)).then_some(self.starts_at)
    }

    fn has_draw_work(&self, now: DateTime<Utc>) -> bool {
        self.draw_due_at(now).is_some_and(|due_at| due_at <= now)
            || self.items.iter().any(|item| self.entrants_to_serve(item, now) > 0)
    }
}

impl Seckills {
    pub(in crate::domain::seckill) async fn draw_loop(self: Arc<Self>) -> Result<()> {
        let mut running_draws = self.running_draws.subscribe();
        let mut sales_with_work = BTreeSet::new();
        let mut last_faults = HashMap::<SaleId, Instant>::new();
        loop {
            let now = clock::now();
            last_faults.retain(|_, failed_at| failed_at.elapsed() < PAUSE_AFTER_FAULT);
            let next_draw_at = {
                let draws = running_draws.borrow_and_update();
                let with_work = draws.iter().filter(|sale| sale.has_draw_work(now));
                sales_with_work.extend(with_work.map(|sale| sale.id));
                draws.iter().filter_map(|sale| sale.draw_due_at(now)).min()
            };
            sales_with_work.retain(|id| !last_faults.contains_key(id));
            // Each sale takes one step in turn, so that a big draw does not hold up another.
            for id in std::mem::take(&mut sales_with_work) {
                match self.draw_step(id).await {
                    Ok(true) => _ = sales_with_work.insert(id),
                    Ok(false) => {}
                    Err(outage) if outage.is_unavailable() => return Err(outage),
                    Err(error) => {
                        self.report_stuck(id, &error).await;
                        last_faults.insert(id, Instant::now());
                    }
                }
            }
            if sales_with_work.is_empty() {
                sleep(SHORTEST_PAUSE).await;
                let wait = next_draw_at.map_or(Duration::MAX, |at| time::until(at, clock::now()));
                timeout(wait, running_draws.changed()).await.ok();
            }
        }
    }

    /// Picks the winners if the draw is due, or else writes one batch of entrants' orders. Returns
    /// whether another step is due right away.
    async fn draw_step(&self, id: SaleId) -> Result<bool> {
        let mut tx = self.infra.db.begin().await?;
        let sale = sales::lock(&mut tx, id).await?;
        let now = db::now(&tx).await?;
        let Some(mut sale) = sale.filter(|sale| sale.has_draw_work(now)) else { return Ok(false) };
        // The table's statistics may know nothing of this sale. The planner would then expect a few
        // entries, and sort all million of them rather than follow the index.
        statement("SET LOCAL enable_sort = off").execute(&mut tx).await?;
        if sale.awaits_draw() {
            for (position, item) in (0..).zip(&mut sale.items) {
                item.draw = find_winners(&mut tx, id, position, item).await?;
            }
            sale.drawn_at = Some(now);
            self.save_and_announce(&mut tx, &mut sale, Milestone::Drawn, now).await?;
        } else {
            self.serve_entrants(&mut tx, &mut sale, now).await?;
            self.save_progress_and_announce(&mut tx, slice::from_mut(&mut sale), now).await?;
        }
        tx.commit().await?;

        // Update the cache in the background, so that a Redis outage does not delay the next step.
        let sale_cache = self.sale_cache.clone();
        let hub = self.infra.hub.clone();
        let cache_entry = SaleSource::entry(&sale);
        self.infra.tasks.spawn(async move {
            sale_cache.put(&[cache_entry]).await;
            // Notify only after the cache is updated, so that a notified entrant can read the seed.
            hub.notify(topics::all_tickets(id));
        });
        self.wake_reconciler();
        Ok(sale.has_draw_work(now))
    }
}

#[derive(QueryableByName)]
struct Candidate {
    #[diesel(sql_type = Text)]
    hex_rank: String,
    #[diesel(sql_type = Integer)]
    quantity: i32,
}

/// Takes one item's entries in rank order until its units run out, and returns the tally.
async fn find_winners(
    conn: &mut Conn,
    sale_id: SaleId,
    position: i32,
    item: &Item,
) -> Result<DrawTally> {
    let mut tally = DrawTally {
        entry_count: item.draw.entry_count,
        units_drawn_for: item.total,
        ..DrawTally::default()
    };
    let mut allotment = Allotment { left: item.total };
    while allotment.left > 0 && tally.winner_count < tally.entry_count {
        let candidates: Vec<Candidate> = statement(
            "SELECT encode(rank, 'hex') AS hex_rank, quantity FROM seckill_entries
             WHERE seckill_id = $sale_id AND item = $item AND rank > decode($after_rank, 'hex')
             ORDER BY rank LIMIT $most",
        )
        .bind("sale_id", sale_id)
        .bind("item", position)
        .bind("after_rank", tally.last_winner_rank.clone())
        .bind("most", ENTRIES_PER_QUERY.min(allotment.left.into()))
        .load(conn)
        .await?;
        if candidates.is_empty() {
            break;
        }
        for candidate in candidates {
            let units = allotment.take(candidate.quantity);
            if units == 0 {
                break;
            }
            tally.winner_count += 1;
            tally.owed_to_winners += i64::from(units);
            tally.last_winner_rank = candidate.hex_rank;
            tally.last_winner_units = units;
        }
    }
    tally.entrants_waiting = tally.entry_count - tally.winner_count;
    Ok(tally)
}
