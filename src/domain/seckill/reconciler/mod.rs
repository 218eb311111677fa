//! Keeps each sale in Redis in step with Postgres, from its creation to its close.
//!
//! This file decides which sales to look at, and when. `sync` copies or rebuilds one of them, and
//! `start_and_close` records what the clock does to it. Every instance runs a reconciler. They need
//! no leader, because each step is idempotent or holds the sale's row lock.

mod start_and_close;
mod sync;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use chrono::TimeDelta;
use futures_util::{FutureExt, StreamExt, future::try_join_all, stream};
use tokio::time::{Instant, sleep, sleep_until};

pub use self::sync::Version;
use super::{SaleEpoch, Seckills, in_postgres::sales, sale::Sale, topics};
use crate::{
    common::{clock, error::Result, ids::SaleId, time},
    infra::db::{prelude::*, schema::seckills},
};

const FULL_ROUND_EVERY: Duration = Duration::from_secs(1);
const FULL_ROUND_WHILE_IDLE_EVERY: Duration = Duration::from_secs(4);
/// Under load, this pause lets many changes share one round.
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(50);

/// A sale counts as running from this long before it opens, until it closes.
const LEAD_TIME: TimeDelta = TimeDelta::minutes(10);

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Looks at every sale. That notices a restart of Redis, and the clock starting a sale.
    Full,
    /// Looks only at the sales that have a new version or are due to close.
    ChangesOnly,
}

/// For each sale, the version that needs nothing more.
type FinishedVersions = HashMap<SaleId, i64>;

impl Sale {
    fn is_running(&self) -> bool {
        !self.closed && self.opens_at() < clock::now() + LEAD_TIME
    }
}

impl Seckills {
    pub(super) async fn reconcile_loop(self: Arc<Self>) -> Result<()> {
        let mut sales_changed = self.infra.hub.listen(topics::SALES_CHANGED.into());
        let mut sale_missing = self.infra.hub.listen(topics::SALE_MISSING.into());
        let mut finished = FinishedVersions::new();
        let mut next_full_round = Instant::now();
        loop {
            let sales = self.sales_to_reconcile().await?;
            self.tell_workers_of(&sales);
            let epochs: HashSet<_> = sales.iter().map(SaleEpoch::of).collect();
            self.syncs_seen.lock().retain(|epoch, _| epochs.contains(epoch));

            let interval = if sales.iter().any(Sale::is_running) {
                FULL_ROUND_EVERY
            } else {
                FULL_ROUND_WHILE_IDLE_EVERY
            };
            let now = Instant::now();
            let round = if next_full_round <= now { Round::Full } else { Round::ChangesOnly };
            next_full_round = match round {
                Round::Full => now + interval,
                Round::ChangesOnly => next_full_round.min(now + interval),
            };

            finished = self.reconcile_all(&sales, &finished, round).await?;
            sleep(PAUSE_BETWEEN_ROUNDS).await;
            tokio::select! {
                biased;
                () = sale_missing.changed() => next_full_round = Instant::now(),
                () = sales_changed.changed() => {}
                () = sleep_until(next_full_round) => {}
            }
        }
    }

    /// A closed sale still changes while its last orders are paid or expire, so those that were
    /// changed lately are included.
    async fn sales_to_reconcile(&self) -> Result<Vec<Sale>> {
        let lately = clock::now() - TimeDelta::minutes(1);
        let may_need_work = seckills::closed.eq(false).or(seckills::updated_at.gt(lately));
        sales::load_where(&*self.infra.db.conn().await?, Box::new(may_need_work)).await
    }

    /// Gives the relay and the draw worker their sales.
    fn tell_workers_of(&self, sales: &[Sale]) {
        let running = || sales.iter().filter(|sale| sale.is_running());
        let ids: BTreeSet<_> = running().map(|sale| sale.id).collect();
        self.running_sales.send_if_modified(|known| {
            let is_modified = *known != ids;
            *known = ids;
            is_modified
        });
        self.running_draws.send_replace(running().filter(|sale| sale.is_draw()).cloned().collect());
    }

    /// A fault of one sale is logged, and does not stop the others. An outage fails the round.
    async fn reconcile_all(
        &self,
        sales: &[Sale],
        finished_before: &FinishedVersions,
        round: Round,
    ) -> Result<FinishedVersions> {
        let mut jobs = Vec::new();
        for sale in sales {
            let is_finished = finished_before.get(&sale.id) == Some(&sale.version);
            let version = if is_finished { Version::Known } else { Version::New };
            jobs.push(async move { (sale, self.reconcile(sale, version, round).await) }.boxed());
        }
        // A rebuild holds a connection, and the other workers need some too.
        let at_once = self.infra.db.worker_connections() / 2;
        // Each job runs to its end, since a rebuild that is dropped halfway must be done again.
        let results: Vec<_> = stream::iter(jobs).buffer_unordered(at_once).collect().await;

        let mut finished = FinishedVersions::new();
        for (sale, result) in results {
            match result {
                Ok(RoundResult::Finished) => _ = finished.insert(sale.id, sale.version),
                Ok(RoundResult::MoreToDo) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %sale.id, %error, "a sale cannot be kept in step")
                }
            }
        }
        Ok(finished)
    }

    async fn reconcile(&self, sale: &Sale, version: Version, round: Round) -> Result<RoundResult> {
        let is_due_to_close = !sale.closed && sale.has_ended(clock::now());
        if round == Round::ChangesOnly && version == Version::Known && !is_due_to_close {
            return Ok(RoundResult::Finished);
        }
        if !sale.closed && sale.is_start_unannounced(clock::now()) {
            self.announce_start(sale.id).await?;
        }
        let synced = self.sync(sale).await?;
        self.follow_up(sale, synced, version).await?;
        if round == Round::Full {
            self.pin(sale).await?;
        }
        // One sync admits only so many waiters, so another may find more.
        Ok(if synced.waiters_admitted > 0 { RoundResult::MoreToDo } else { RoundResult::Finished })
    }

    /// Keeps a running sale and its products in the cache until shortly after its end.
    pub(super) async fn pin(&self, sale: &Sale) -> Result<()> {
        if !sale.is_running() {
            return Ok(());
        }
        let now = clock::now();
        // Each full round pins them again, so a day at a time is enough.
        let pinned_until = sale.ends_at.min(now + TimeDelta::days(1)) + LEAD_TIME;
        let time_left = time::until(pinned_until, now);
        try_join_all(sale.items.iter().map(|item| self.catalog.pin(&item.sku, time_left))).await?;
        self.sale_cache.pin(&sale.id.to_string(), time_left).await
    }
}

/// Whether one version of a sale needs another round.
enum RoundResult {
    Finished,
    MoreToDo,
}
