//! Keeps each sale in Redis in step with Postgres, from its creation to its close.
//!
//! The reconciler works in *rounds*: it loads the sales from Postgres, and reconciles those that
//! need it. This file holds that loop. `sync` copies one sale to Redis or rebuilds it there, and
//! `start_and_close` records in Postgres that a sale has started or closed.
//!
//! Every instance runs a reconciler. They need no leader, because each step is idempotent or holds
//! the sale's row lock.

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

pub use self::sync::VersionStatus;
use super::{SaleEpoch, Seckills, in_postgres::sales, sale::Sale, topics};
use crate::{
    common::{clock, error::Result, ids::SaleId, time},
    infra::db::{prelude::*, schema::seckills},
};

const FULL_ROUND_EVERY: Duration = Duration::from_secs(1);
/// Replaces `FULL_ROUND_EVERY` while no sale is running.
const FULL_ROUND_WHILE_IDLE_EVERY: Duration = Duration::from_secs(4);
/// Under load, this pause lets many changes share one round.
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(50);

/// A sale counts as running from this long before it opens. Its cache entries also stay pinned for
/// this long after it ends.
const LEAD_TIME: TimeDelta = TimeDelta::minutes(10);

/// Which sales a round reconciles.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Every sale. This runs on a timer, to catch what changes no row in Postgres: Redis losing its
    /// data, or a sale reaching its start time.
    Full,
    /// Only the sales that have an unreconciled version, or have ended and must be closed. This
    /// runs when a notification says that some sale has changed.
    ChangesOnly,
}

/// For each sale, the `version` that the last round reconciled completely.
type ReconciledVersions = HashMap<SaleId, i64>;

impl Sale {
    /// Whether the sale has opened or opens within `LEAD_TIME`, and has not closed yet.
    fn is_running(&self) -> bool {
        !self.closed && self.opens_at() < clock::now() + LEAD_TIME
    }
}

impl Seckills {
    pub(super) async fn reconcile_loop(self: Arc<Self>) -> Result<()> {
        let mut sales_changed = self.infra.hub.listen(topics::SALES_CHANGED.into());
        let mut sale_missing = self.infra.hub.listen(topics::SALE_MISSING.into());
        let mut reconciled = ReconciledVersions::new();
        let mut next_full_round = Instant::now();
        loop {
            let sales = self.sales_to_reconcile().await?;
            self.publish_running_sales(&sales);
            // Forget the sync counts of replaced epochs, and of sales that are no longer loaded.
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

            reconciled = self.reconcile_all(&sales, &reconciled, round).await?;
            sleep(PAUSE_BETWEEN_ROUNDS).await;
            tokio::select! {
                biased;
                () = sale_missing.changed() => next_full_round = Instant::now(),
                () = sales_changed.changed() => {}
                () = sleep_until(next_full_round) => {}
            }
        }
    }

    /// Loads the sales that have not closed, and those that changed in the last minute. The latter
    /// matter because a closed sale's counters still change as its last orders are paid or expire.
    async fn sales_to_reconcile(&self) -> Result<Vec<Sale>> {
        let a_minute_ago = clock::now() - TimeDelta::minutes(1);
        let may_need_work = seckills::closed.eq(false).or(seckills::updated_at.gt(a_minute_ago));
        sales::load_where(&*self.infra.db.conn().await?, Box::new(may_need_work)).await
    }

    /// Updates `running_sales` for the relay, and `running_draws` for the draw worker.
    fn publish_running_sales(&self, sales: &[Sale]) {
        let running = || sales.iter().filter(|sale| sale.is_running());
        let ids: BTreeSet<_> = running().map(|sale| sale.id).collect();
        self.running_sales.send_if_modified(|known| {
            let is_modified = *known != ids;
            *known = ids;
            is_modified
        });
        self.running_draws.send_replace(running().filter(|sale| sale.is_draw()).cloned().collect());
    }

    /// Runs one round, and returns the versions that it reconciled completely. An error in one sale
    /// is logged and does not stop the others, but a server outage fails the whole round.
    async fn reconcile_all(
        &self,
        sales: &[Sale],
        reconciled_before: &ReconciledVersions,
        round: Round,
    ) -> Result<ReconciledVersions> {
        let mut jobs = Vec::new();
        for sale in sales {
            let is_reconciled = reconciled_before.get(&sale.id) == Some(&sale.version);
            let status =
                if is_reconciled { VersionStatus::Reconciled } else { VersionStatus::Unreconciled };
            jobs.push(async move { (sale, self.reconcile(sale, status, round).await) }.boxed());
        }
        // A rebuild holds a Postgres connection, so leave half of the pool to the other workers.
        let concurrency = self.infra.db.worker_connections() / 2;
        // Do not stop at the first error: that would cancel rebuilds, which must then start over.
        let results: Vec<_> = stream::iter(jobs).buffer_unordered(concurrency).collect().await;

        let mut reconciled = ReconciledVersions::new();
        for (sale, result) in results {
            match result {
                Ok(SaleProgress::Reconciled) => _ = reconciled.insert(sale.id, sale.version),
                Ok(SaleProgress::NeedsAnotherRound) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %sale.id, %error, "a sale cannot be kept in step")
                }
            }
        }
        Ok(reconciled)
    }

    /// Reconciles one sale, unless this round can skip it.
    async fn reconcile(
        &self,
        sale: &Sale,
        status: VersionStatus,
        round: Round,
    ) -> Result<SaleProgress> {
        let is_due_to_close = !sale.closed && sale.has_ended(clock::now());
        if round == Round::ChangesOnly && status == VersionStatus::Reconciled && !is_due_to_close {
            return Ok(SaleProgress::Reconciled);
        }
        if !sale.closed && sale.is_start_unannounced(clock::now()) {
            self.announce_start(sale.id).await?;
        }
        let synced = self.sync(sale).await?;
        self.after_sync(sale, synced, status).await?;
        if round == Round::Full {
            self.pin_in_cache(sale).await?;
        }
        // A sync admits a limited number of waiters, so if it admitted any, more may be due.
        Ok(if synced.waiters_admitted > 0 {
            SaleProgress::NeedsAnotherRound
        } else {
            SaleProgress::Reconciled
        })
    }

    /// Keeps a running sale and its products in the cache until shortly after its end.
    pub(super) async fn pin_in_cache(&self, sale: &Sale) -> Result<()> {
        if !sale.is_running() {
            return Ok(());
        }
        let now = clock::now();
        // Each full round renews the pin, so it can be capped at about a day.
        let pinned_until = sale.ends_at.min(now + TimeDelta::days(1)) + LEAD_TIME;
        let time_left = time::until(pinned_until, now);
        try_join_all(sale.items.iter().map(|item| self.catalog.pin(&item.sku, time_left))).await?;
        self.sale_cache.pin(&sale.id.to_string(), time_left).await
    }
}

/// Whether a sale is fully reconciled, or the next round must continue with it.
enum SaleProgress {
    Reconciled,
    NeedsAnotherRound,
}
