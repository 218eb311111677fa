//! The worker that takes each draw through its steps: the seal, the draw itself, and the orders.
//!
//! Each step is one transaction under the sale's row lock, and the sale's stored state determines
//! the next step. So any number of instances may run this, and any of them may crash at any point.
//! An instance takes one step at a time, and its draws take turns. Relays are asked between turns,
//! so a draw that waits for one holds up no other.

use std::{collections::HashSet, slice, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{sync::Mutex, time::sleep};

use crate::{
    common::{clock, drand::Round, error::Result, ids::SaleId, time},
    domain::seckill::{
        Seckills,
        in_postgres::{SaleSource, sales},
        sale::Sale,
        topics,
    },
    infra::db,
};

/// Prevents a busy loop when a step is due by this instance's clock, but not yet by Postgres's.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// How long a sale whose step has failed is left out, while the others go on.
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Seal,
    Draw,
    Serve,
}

#[derive(Clone, Copy)]
struct NextStep {
    step: Step,
    due_at: DateTime<Utc>,
}

impl Sale {
    fn next_step(&self, now: DateTime<Utc>) -> Option<NextStep> {
        let next = |step, due_at| NextStep { step, due_at };
        if !self.awaits_draw() {
            let has_work = self.items.iter().any(|item| self.entrants_to_serve(item, now) > 0);
            return has_work.then_some(next(Step::Serve, now));
        }
        match self.beacon() {
            None => self.is_active(now).then_some(next(Step::Draw, self.starts_at)),
            Some(_) if !self.owes_draw() => None,
            Some(_) if self.sealed_at.is_none() => Some(next(Step::Seal, self.starts_at)),
            Some(beacon) => Some(next(Step::Draw, beacon.due_at)),
        }
    }

    fn due_step(&self, now: DateTime<Utc>) -> Option<Step> {
        self.next_step(now).filter(|next| next.due_at <= now).map(|next| next.step)
    }
}

impl Seckills {
    pub(in crate::domain::seckill) async fn draw_loop(self: Arc<Self>) -> Result<()> {
        let mut running_draws = self.running_draws.subscribe();
        let turn = Mutex::new(());
        let mut busy_sales = HashSet::new();
        let mut jobs = FuturesUnordered::new();
        loop {
            let now = clock::now();
            let mut wait = Duration::MAX;
            for sale in running_draws.borrow_and_update().iter() {
                let Some(next) = sale.next_step(now) else { continue };
                if now < next.due_at {
                    wait = wait.min(time::until(next.due_at, now));
                } else if busy_sales.insert(sale.id) {
                    jobs.push(self.work_on(sale.clone(), &turn).boxed());
                }
            }
            tokio::select! {
                Some(finished) = jobs.next() => {
                    busy_sales.remove(&finished?);
                }
                _ = running_draws.changed() => {}
                () = sleep(wait) => {}
            }
        }
    }

    /// Takes a sale's steps until none is due, and returns its id. Only an outage is an error.
    async fn work_on(&self, sale: Arc<Sale>, turn: &Mutex<()>) -> Result<SaleId> {
        let id = sale.id;
        match self.take_due_steps(sale, turn).await {
            Ok(()) => sleep(SHORTEST_PAUSE).await,
            Err(outage) if outage.is_unavailable() => return Err(outage),
            Err(error) => {
                self.report_stuck(id, &error).await;
                sleep(PAUSE_AFTER_FAULT).await;
            }
        }
        Ok(id)
    }

    async fn take_due_steps(&self, mut sale: Arc<Sale>, turn: &Mutex<()>) -> Result<()> {
        while let Some(step) = sale.due_step(clock::now()) {
            let round = match (step, sale.beacon()) {
                (Step::Seal, Some(beacon)) => self.round_if_served_early(beacon).await?,
                (Step::Draw, Some(beacon)) => match self.round_or_pause(sale.id, beacon).await? {
                    Some(round) => Some(round),
                    None => break,
                },
                _ => None,
            };
            let _turn = turn.lock().await;
            let Some(changed) = self.take_step(&sale, step, round).await? else { break };
            sale = Arc::new(changed);
        }
        Ok(())
    }

    /// Takes `step`, unless the locked sale shows that it is not due. `round` is what the relays
    /// have answered about the round of `seen`. Returns the sale if it has changed.
    async fn take_step(
        &self,
        seen: &Sale,
        step: Step,
        round: Option<Round>,
    ) -> Result<Option<Sale>> {
        let id = seen.id;
        let mut tx = self.infra.db.begin().await?;
        let Some(mut sale) = sales::lock(&mut tx, id).await? else { return Ok(None) };
        let now = db::now(&tx).await?;
        if sale.due_step(now) != Some(step) || sale.beacon_round != seen.beacon_round {
            return Ok(None);
        }
        match step {
            Step::Seal => self.seal(&mut tx, &mut sale, round).await?,
            Step::Draw => self.make_draw(&mut tx, &mut sale, round, now).await?,
            Step::Serve => {
                self.serve_entrants(&mut tx, &mut sale, now).await?;
                self.save_progress_and_announce(&mut tx, slice::from_mut(&mut sale), now).await?;
            }
        }
        tx.commit().await?;

        // Update the cache in the background, so that a Redis outage does not delay the next step.
        let sale_cache = self.sale_cache.clone();
        let hub = self.infra.hub.clone();
        let cache_entry = SaleSource::entry(&sale);
        self.infra.tasks.spawn(async move {
            sale_cache.put(&[cache_entry]).await;
            // Notify only after the cache is updated, so that a notified entrant can read the draw.
            // A seal changes no ticket.
            if step != Step::Seal {
                hub.notify(topics::all_tickets(id));
            }
        });
        self.wake_reconciler();
        Ok(Some(sale))
    }
}
