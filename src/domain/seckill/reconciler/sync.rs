//! Copies a sale's current version to Redis, and rebuilds the sale there if Redis has lost data.
//! "Rebuilding a seckill" in `docs/architecture.md` shows why a rebuild sells no unit twice.

use uuid::Uuid;

use crate::{
    common::{
        clock,
        error::{Result, Server},
        ids::SaleId,
    },
    domain::seckill::{
        SaleEpoch, Seckills,
        in_postgres::{
            SaleSource, sales, waitlist,
            wins::{self, WhoseWins},
        },
        in_redis::{NextStep, Synced, TicketsInPostgres},
        sale::Sale,
        topics,
    },
    infra::stats::Metric,
};

/// Whether this instance has already reconciled a sale's current version. An unreconciled version
/// must still be put in the cache, and its stock watchers notified.
#[derive(Clone, Copy, PartialEq)]
pub enum VersionStatus {
    Unreconciled,
    Reconciled,
}

impl Seckills {
    /// Copies the sale to Redis, with a rebuild if one is needed. Once this succeeds, Redis admits
    /// buyers on the terms of this version or a later one. The caller passes the result to
    /// `after_sync`.
    pub(in crate::domain::seckill) async fn sync(&self, sale: &Sale) -> Result<Synced> {
        if sale.closed {
            return Ok(Synced::default());
        }
        let synced = self.sync_without_rebuild(sale).await?;
        if synced.next_step != NextStep::Rebuild {
            return Ok(synced);
        }
        // The sale may only look missing because an earlier release stored it in an old format.
        // Convert it first, since a rebuild would discard its queued tickets.
        self.convert_if_released(sale.id).await?;
        self.rebuild(sale.id).await
    }

    /// Acts on the result of `sync`: wakes the relay, tells newly admitted waiters, caches an
    /// unreconciled version, and closes the sale if it is ready to close.
    pub(in crate::domain::seckill) async fn after_sync(
        &self,
        sale: &Sale,
        synced: Synced,
        status: VersionStatus,
    ) -> Result<()> {
        if synced.stream_length > 0 {
            // This also has the sale checked again, and so on until its stream is empty.
            self.wake_relay(sale.id);
        }
        if synced.waiters_admitted > 0 {
            self.notify_watchers(sale.id);
            self.wake_reconciler();
        }
        if status == VersionStatus::Unreconciled {
            self.sale_cache.put(&[SaleSource::entry(sale)]).await;
            self.infra.hub.notify(topics::stock(sale.id));
        }
        if synced.next_step == NextStep::Close {
            self.close(sale).await?;
        }
        Ok(())
    }

    /// Runs `sync.lua` once, and updates `syncs_seen`. The reply says whether a rebuild is needed.
    async fn sync_without_rebuild(&self, sale: &Sale) -> Result<Synced> {
        let epoch = SaleEpoch::of(sale);
        let seen_before = self.syncs_seen.lock().get(&epoch).copied().unwrap_or(0);
        let synced = self.store(sale.id).sync(sale, seen_before).await?;
        let mut syncs_seen = self.syncs_seen.lock();
        let highest = syncs_seen.entry(epoch).or_default();
        *highest = synced.syncs.max(*highest);
        Ok(synced)
    }

    /// Rebuilds the sale in Redis from Postgres, under a new epoch. The row lock blocks the
    /// consumer that writes orders, so each ticket of the old epoch either has its order already or
    /// will never get one.
    async fn rebuild(&self, id: SaleId) -> Result<Synced> {
        let mut tx = self.infra.db.begin().await?;
        let Some(mut sale) = sales::lock(&mut tx, id).await?.filter(|sale| !sale.closed) else {
            return Ok(Synced::default());
        };
        // Check again under the lock: the sale may have just been converted, or rebuilt by another
        // instance.
        let synced = self.sync_without_rebuild(&sale).await?;
        if synced.next_step != NextStep::Rebuild {
            return Ok(synced);
        }
        // A new sale is first loaded by a rebuild too. Warn only if the sale could have had
        // tickets.
        let may_lose_tickets = sale.version > 1 && sale.opens_at() <= clock::now();
        sale.epoch = Uuid::new_v4();
        sales::save(&mut tx, &mut sale).await?;
        let tickets = TicketsInPostgres {
            winners: wins::confirmed_admissions(&mut tx, id, WhoseWins::All).await?,
            waiters: waitlist::waiting(&mut tx, id).await?,
            last_waitlist_position: waitlist::last_position(&mut tx, id).await?,
        };
        let synced = self.store(id).rebuild(&sale, tickets).await?;
        if synced.next_step == NextStep::Rebuild {
            return Err(Server::Redis.unavailable("it lost a sale while that was being rebuilt"));
        }
        tx.commit().await?;
        if may_lose_tickets {
            tracing::warn!(sale = %id, "rebuilt a sale from Postgres; its queued tickets are rejected");
            self.infra.stats.counter(Metric::Seckill, "rebuilt").add(1);
        }
        self.notify_watchers(id);
        Ok(Synced { was_rebuilt: true, ..synced })
    }
}
