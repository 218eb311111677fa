//! Keeps each sale in Redis in step with its row in Postgres, from creation to close.
//!
//! Every instance runs a reconciler. They need no leader, because each step is idempotent or holds
//! the sale's row lock.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use chrono::TimeDelta;
use futures_util::{FutureExt, StreamExt, future::try_join_all, stream};
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use super::{
    Sale, Seckills,
    events::Milestone,
    relay,
    row::{self, Row, Sales},
    stock,
    sync::{Next, StoredTickets, Synced},
    waitlist, wins,
};
use crate::{
    common::{
        clock,
        error::{Result, Server},
        ids::SaleId,
        time,
    },
    domain::catalog::stock::{Move, Moves},
    infra::{
        db::{self, prelude::*, schema::seckills},
        stats::Metric,
    },
};

/// The topic that says that some sale has changed in Postgres.
pub(super) const SALES_CHANGED: &str = "seckills";
/// The topic that says that a request found its sale missing from Redis.
pub(super) const SALE_MISSING: &str = "seckill-missing";

/// A change reconciles only its own sale. A full round, this often, notices a restart of Redis and
/// the clock starting or ending a sale.
const FULL_ROUND_WITH_SALES: Duration = Duration::from_secs(1);
const FULL_ROUND_WITHOUT_SALES: Duration = Duration::from_secs(4);
/// Under load, lets many changes share one round.
const GATHER_FOR: Duration = Duration::from_millis(50);

/// How long before a sale opens its products are loaded and pinned.
const LEAD_TIME: TimeDelta = TimeDelta::minutes(10);

impl Sale {
    fn is_running_or_near(&self) -> bool {
        !self.closed && self.opens_at() < clock::now() + LEAD_TIME
    }
}

impl Seckills {
    pub(super) async fn reconcile_loop(self: Arc<Self>) -> Result<()> {
        let mut changed = self.infra.hub.listen(SALES_CHANGED.into());
        let mut missing = self.infra.hub.listen(SALE_MISSING.into());
        let (mut seen, mut next_full_round) = (HashMap::new(), Instant::now());
        loop {
            let sales = self.sales_to_reconcile().await?;
            let has_running = self.tell_workers(&sales);
            let epochs = HashSet::<_>::from_iter(sales.iter().map(|sale| (sale.id, sale.epoch)));
            self.syncs_seen.lock().retain(|key, _| epochs.contains(key));
            let is_full = next_full_round <= Instant::now();
            let pause = if has_running { FULL_ROUND_WITH_SALES } else { FULL_ROUND_WITHOUT_SALES };
            let latest = Instant::now() + pause;
            next_full_round = if is_full { latest } else { next_full_round.min(latest) };

            seen = self.reconcile_all(sales, &seen, is_full).await?;
            sleep(GATHER_FOR).await;
            tokio::select! {
                biased;
                () = missing.changed() => next_full_round = Instant::now(),
                () = changed.changed() => {}
                () = sleep_until(next_full_round) => {}
            }
        }
    }

    /// A closed sale still changes while its last orders are paid or expire.
    async fn sales_to_reconcile(&self) -> Result<Vec<Sale>> {
        let lately = clock::now() - TimeDelta::minutes(1);
        let rows =
            seckills::table.filter(seckills::closed.eq(false).or(seckills::updated_at.gt(lately)));
        Ok(row::sales(rows.select(Row::as_select()).load(&mut self.infra.db.conn().await?).await?))
    }

    /// Gives the relay and the draw worker their sales. Returns whether any sale is running.
    fn tell_workers(&self, sales: &[Sale]) -> bool {
        let running = || sales.iter().filter(|sale| sale.is_running_or_near());
        let ids: BTreeSet<_> = running().map(|sale| sale.id).collect();
        self.running.send_if_modified(|known| std::mem::replace(known, ids.clone()) != ids);
        self.open_draws.send_replace(running().filter(|sale| sale.is_draw()).cloned().collect());
        !ids.is_empty()
    }

    /// `seen` and the result have the version up to which each sale needs nothing more.
    async fn reconcile_all(
        &self,
        sales: Vec<Sale>,
        seen: &HashMap<SaleId, i64>,
        is_full: bool,
    ) -> Result<HashMap<SaleId, i64>> {
        let reconcile = |sale: Sale| {
            async move {
                let is_new_version = seen.get(&sale.id) != Some(&sale.version);
                let is_due =
                    is_full || is_new_version || (!sale.closed && sale.has_ended(clock::now()));
                let outcome = if is_due {
                    self.reconcile(&sale, is_new_version, is_full).await
                } else {
                    Ok(true)
                };
                (sale.id, sale.version, outcome)
            }
            .boxed()
        };
        let rounds: Vec<_> = sales.into_iter().map(reconcile).collect();
        // A rebuild holds a connection, and the other workers need some too.
        let at_once = self.infra.db.worker_connections() / 2;
        // Each runs to its end, since a rebuild that is dropped halfway must be done again.
        let outcomes: Vec<_> = stream::iter(rounds).buffer_unordered(at_once).collect().await;
        let mut settled = HashMap::new();
        for (id, version, outcome) in outcomes {
            match outcome {
                Ok(true) => _ = settled.insert(id, version),
                Ok(false) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => tracing::error!(sale = %id, %error, "a sale cannot be kept in step"),
            }
        }
        Ok(settled)
    }

    /// Returns whether this version of the sale needs nothing more.
    async fn reconcile(&self, sale: &Sale, is_new_version: bool, is_full: bool) -> Result<bool> {
        if !sale.closed && sale.is_start_unannounced(clock::now()) {
            self.announce_start(sale.id).await?;
        }
        let synced = self.sync(sale).await?;
        self.follow_up(sale, synced, is_new_version).await?;
        if is_full {
            self.pin(sale).await?;
        }
        // One round admits only so many waiters.
        Ok(synced.waiters_admitted == 0)
    }

    /// Once this succeeds, Redis admits buyers by this version of the sale or by a later one.
    pub(super) async fn sync(&self, sale: &Sale) -> Result<Synced> {
        if sale.closed {
            return Ok(Synced::default());
        }
        match self.sync_without_rebuild(sale).await? {
            Synced { next: Next::Rebuild, .. } => self.rebuild(sale.id).await,
            synced => Ok(synced),
        }
    }

    async fn sync_without_rebuild(&self, sale: &Sale) -> Result<Synced> {
        let key = (sale.id, sale.epoch);
        let seen = self.syncs_seen.lock().get(&key).copied().unwrap_or(0);
        let synced = self.store(sale.id).sync(sale, seen).await?;
        let mut all = self.syncs_seen.lock();
        let highest = all.entry(key).or_default();
        *highest = synced.syncs.max(*highest);
        Ok(synced)
    }

    /// `is_new_version` says that the cache and the watchers may not have this version yet.
    pub(super) async fn follow_up(
        &self,
        sale: &Sale,
        synced: Synced,
        is_new_version: bool,
    ) -> Result<()> {
        if synced.waiters_admitted > 0 {
            self.infra.hub.notify(relay::topic(sale.id));
            self.notify_watchers(sale.id);
            self.wake_reconciler();
        }
        if is_new_version {
            self.sales.put(&[Sales::entry(sale)]).await;
            self.infra.hub.notify(stock::topic(sale.id));
        }
        if synced.next == Next::Close { self.close(sale).await } else { Ok(()) }
    }

    /// Keeps the sale and its products in the cache, from shortly before it opens until its end.
    pub(super) async fn pin(&self, sale: &Sale) -> Result<()> {
        if !sale.is_running_or_near() {
            return Ok(());
        }
        let now = clock::now();
        let rest_of_sale = time::until(sale.ends_at.min(now + TimeDelta::days(1)) + LEAD_TIME, now);
        try_join_all(sale.items.iter().map(|item| self.catalog.pin(&item.sku, rest_of_sale)))
            .await?;
        self.sales.pin(&sale.id.to_string(), rest_of_sale).await
    }

    async fn announce_start(&self, id: SaleId) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        let (sale, now) = (row::lock(&mut tx, id).await?, db::now(&tx).await?);
        if let Some(sale) = sale.filter(|sale| sale.is_start_unannounced(now)) {
            self.save_progress(&mut tx, &mut [sale], now).await?;
        }
        tx.commit().await
    }

    /// Builds the sale in Redis anew, under a new epoch. The row lock keeps the consumer out, so
    /// each ticket of the old epoch is either in Postgres by now or never will be.
    async fn rebuild(&self, id: SaleId) -> Result<Synced> {
        let mut tx = self.infra.db.begin().await?;
        let store = self.store(id);
        let Some(mut sale) = row::lock(&mut tx, id).await?.filter(|sale| !sale.closed) else {
            return Ok(Synced::default());
        };
        // Another reconciler may have done it while this one waited for the lock.
        let synced = self.sync_without_rebuild(&sale).await?;
        if synced.next != Next::Rebuild {
            return Ok(synced);
        }
        let has_opened = sale.version > 1 && sale.opens_at() <= clock::now();
        sale.epoch = Uuid::new_v4();
        row::save(&mut tx, &mut sale).await?;
        let stored = StoredTickets {
            winners: wins::first_come(&mut tx, id, None).await?,
            waiters: waitlist::waiting(&mut tx, id).await?,
            last_position: waitlist::last_position(&mut tx, id).await?,
        };
        let synced = store.rebuild(&sale, stored).await?;
        if synced.next == Next::Rebuild {
            return Err(Server::Redis.unavailable("it lost a sale while that was being rebuilt"));
        }
        tx.commit().await?;
        if has_opened {
            tracing::warn!(sale = %id, "rebuilt a sale from Postgres; its queued tickets are rejected");
            self.infra.stats.counter(Metric::Seckill, "rebuilt").add(1);
        }
        self.notify_watchers(id);
        Ok(synced)
    }

    /// Gives the unsold units back to their products. `ended` is the version that Redis ended.
    async fn close(&self, ended: &Sale) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        let (sale, now) = (row::lock(&mut tx, ended.id).await?, db::now(&tx).await?);
        // An admin may have moved the end since, and a draw's winners are still owed their orders.
        let can_close = |sale: &Sale| {
            !sale.closed
                && sale.ends_at <= ended.ends_at
                && sale.items.iter().all(|item| item.entrants.owed == 0)
        };
        let Some(mut sale) = sale.filter(can_close) else { return Ok(()) };
        sale.closed = true;
        self.save_at(&mut tx, &mut sale, Milestone::Ended, now).await?;
        let mut unsold = Moves::default();
        sale.items
            .iter()
            .for_each(|item| unsold.add(Move::Release, &item.sku, item.unordered() as i32));
        self.catalog.move_stock(&mut tx, unsold).await?;
        tx.commit().await?;
        self.sales.put(&[Sales::entry(&sale)]).await;
        self.notify_watchers(sale.id);
        Ok(())
    }
}
