//! Keeps each sale in Redis in step with Postgres, from its creation to its close.
//!
//! The reconciler works in *rounds*: it loads the sales that have changed in Postgres, and visits
//! those that need it. This file holds that loop, and `agenda` chooses the sales. `sync` copies one
//! sale to Redis or rebuilds it there, and `start_and_close` records in Postgres that a sale has
//! started or closed.
//!
//! Every instance runs a reconciler. They need no leader, because each step is idempotent or holds
//! the sale's row lock.

mod agenda;
mod start_and_close;
mod sync;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    future::ready,
    sync::Arc,
    time::Duration,
};

use chrono::TimeDelta;
use futures_util::{FutureExt, StreamExt, future::try_join_all, stream};
use tokio::time::{Instant, sleep, sleep_until};

use self::agenda::{Agenda, Visit};
pub use self::sync::VersionStatus;
use super::{SaleEpoch, Seckills, in_postgres::sales, in_redis::Synced, sale::Sale, topics};
use crate::{
    common::{clock, error::Result, ids::SaleId, time},
    infra::db::{prelude::*, schema::seckills},
};

const TICK_EVERY: Duration = Duration::from_secs(1);
/// Replaces `TICK_EVERY` while no sale is running.
const TICK_WHILE_IDLE_EVERY: Duration = Duration::from_secs(4);
/// Under load, this pause lets many changes share one round.
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(50);

/// A sale counts as running from this long before it opens. Its cache entries also stay pinned for
/// this long after it ends.
const LEAD_TIME: TimeDelta = TimeDelta::minutes(10);

/// What has caused a round.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// The timer, or a request that has found its sale missing. The round compares the version of
    /// every sale, in case a notification was lost, and starts the checks that are due.
    Tick,
    /// A notification that some sale has changed, or checks that the last round had no room for.
    BetweenTicks,
}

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
        let mut agenda = Agenda::new(&self.infra.hub);
        let mut next_tick = Instant::now();
        loop {
            let now = Instant::now();
            let round = if next_tick <= now { Round::Tick } else { Round::BetweenTicks };
            self.update_agenda(&mut agenda, round).await?;
            self.publish_running_sales(&agenda);

            let is_any_running = agenda.sales().any(|sale| sale.is_running());
            let interval = if is_any_running { TICK_EVERY } else { TICK_WHILE_IDLE_EVERY };
            next_tick = match round {
                Round::Tick => now + interval,
                Round::BetweenTicks => next_tick.min(now + interval),
            };

            self.visit_all(&mut agenda).await?;
            sleep(PAUSE_BETWEEN_ROUNDS).await;
            tokio::select! {
                biased;
                () = sale_missing.changed() => next_tick = Instant::now(),
                () = sales_changed.changed() => {}
                () = ready(()), if agenda.wants_checks() => {}
                () = sleep_until(next_tick) => {}
            }
        }
    }

    /// Reads the sales' versions, and loads only the sales that have changed.
    async fn update_agenda(&self, agenda: &mut Agenda, round: Round) -> Result<()> {
        // Closed sales count too, since their counters change as their last orders are paid or expire.
        let has_changed_lately = seckills::updated_at.gt(clock::now() - TimeDelta::minutes(1));
        let mut query = seckills::table
            .select((seckills::id, seckills::version))
            .filter(has_changed_lately)
            .into_boxed();
        if round == Round::Tick {
            query = query.or_filter(seckills::closed.eq(false));
        }
        let mut conn = self.infra.db.conn().await?;
        let versions: Vec<(SaleId, i64)> = query.load(&mut conn).await?;
        let versions = HashMap::from_iter(versions);

        let outdated = agenda.outdated_among(&versions);
        if !outdated.is_empty() {
            for sale in sales::load_all(&conn, outdated).await? {
                agenda.update(sale);
            }
        }
        if round == Round::Tick {
            agenda.tick(&versions);
            // Forget the sync counts of replaced epochs, and of sales that are no longer tracked.
            let epochs: HashSet<_> = agenda.sales().map(|sale| SaleEpoch::of(sale)).collect();
            self.syncs_seen.lock().retain(|epoch, _| epochs.contains(epoch));
        }
        Ok(())
    }

    /// Updates `running_sales` for the relay, and `running_draws` for the draw worker.
    fn publish_running_sales(&self, agenda: &Agenda) {
        let running = Vec::from_iter(agenda.sales().filter(|sale| sale.is_running()));
        let ids: BTreeSet<_> = running.iter().map(|sale| sale.id).collect();
        self.running_sales.send_if_modified(|known| {
            let is_modified = *known != ids;
            *known = ids;
            is_modified
        });
        let draws = running.into_iter().filter(|sale| sale.is_draw());
        self.running_draws.send_replace(draws.cloned().collect());
    }

    /// Makes one round's visits. An error in one sale is logged and does not stop the others, but a
    /// server outage fails the whole round.
    async fn visit_all(&self, agenda: &mut Agenda) -> Result<()> {
        let visits = agenda.next_visits(clock::now());
        let mut jobs = Vec::new();
        for visit in &visits {
            jobs.push(async move { (visit, self.visit(visit).await) }.boxed());
        }
        // A rebuild holds a Postgres connection, so leave half of the pool to the other workers.
        let concurrency = self.infra.db.worker_connections() / 2;
        // Do not stop at the first error: that would cancel rebuilds, which must then start over.
        let results: Vec<_> = stream::iter(jobs).buffer_unordered(concurrency).collect().await;

        for (visit, result) in results {
            match result {
                Ok(synced) => agenda.record(visit, Some(synced)),
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %visit.sale.id, %error, "a sale cannot be kept in step");
                    agenda.record(visit, None);
                }
            }
        }
        Ok(())
    }

    async fn visit(&self, visit: &Visit) -> Result<Synced> {
        let sale = &visit.sale;
        if !sale.closed && sale.is_start_unannounced(clock::now()) {
            self.announce_start(sale.id).await?;
        }
        let synced = self.sync(sale).await?;
        self.after_sync(sale, synced, visit.status).await?;
        if visit.is_check {
            self.pin_in_cache(sale).await?;
        }
        Ok(synced)
    }

    /// Keeps a running sale and its products in the cache until shortly after its end.
    pub(super) async fn pin_in_cache(&self, sale: &Sale) -> Result<()> {
        if !sale.is_running() {
            return Ok(());
        }
        let now = clock::now();
        // Each check renews the pin, so it can be capped at about a day.
        let pinned_until = sale.ends_at.min(now + TimeDelta::days(1)) + LEAD_TIME;
        let time_left = time::until(pinned_until, now);
        try_join_all(sale.items.iter().map(|item| self.catalog.pin(&item.sku, time_left))).await?;
        self.sale_cache.pin(&sale.id.to_string(), time_left).await
    }
}
