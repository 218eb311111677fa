//! Brings Redis up to one version of a sale, and rebuilds the sale there if Redis cannot be trusted.
//! "Rebuilding a seckill" in `docs/architecture.md` shows why no unit is then sold twice.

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

/// Whether the cache and the watchers have been given a version of a sale.
#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    New,
    Known,
}

impl Seckills {
    /// Once this succeeds, Redis admits buyers by this version of the sale or by a later one.
    pub(in crate::domain::seckill) async fn sync(&self, sale: &Sale) -> Result<Synced> {
        if sale.closed {
            return Ok(Synced::default());
        }
        let synced = self.sync_without_rebuild(sale).await?;
        if synced.next_step != NextStep::Rebuild {
            return Ok(synced);
        }
        // A rebuild would throw away what an earlier release left in Redis.
        self.convert_if_released(sale.id).await?;
        self.rebuild(sale.id).await
    }

    /// Does what a sync has left to do: it tells whom it concerns, and closes a sale that is over.
    pub(in crate::domain::seckill) async fn follow_up(
        &self,
        sale: &Sale,
        synced: Synced,
        version: Version,
    ) -> Result<()> {
        if synced.waiters_admitted > 0 {
            self.wake_relay(sale.id);
            self.notify_watchers(sale.id);
            self.wake_reconciler();
        }
        if version == Version::New {
            self.sale_cache.put(&[SaleSource::entry(sale)]).await;
            self.infra.hub.notify(topics::stock(sale.id));
        }
        if synced.next_step == NextStep::Close {
            self.close(sale).await?;
        }
        Ok(())
    }

    async fn sync_without_rebuild(&self, sale: &Sale) -> Result<Synced> {
        let epoch = SaleEpoch::of(sale);
        let seen_before = self.syncs_seen.lock().get(&epoch).copied().unwrap_or(0);
        let synced = self.store(sale.id).sync(sale, seen_before).await?;
        let mut syncs_seen = self.syncs_seen.lock();
        let highest = syncs_seen.entry(epoch).or_default();
        *highest = synced.syncs.max(*highest);
        Ok(synced)
    }

    /// Builds the sale in Redis anew, under a new epoch. The row lock keeps the consumer out, so
    /// each ticket of the old epoch is either in Postgres by now or never will be.
    async fn rebuild(&self, id: SaleId) -> Result<Synced> {
        let mut tx = self.infra.db.begin().await?;
        let Some(mut sale) = sales::lock(&mut tx, id).await?.filter(|sale| !sale.closed) else {
            return Ok(Synced::default());
        };
        // The sale may have just been converted, or rebuilt by another instance.
        let synced = self.sync_without_rebuild(&sale).await?;
        if synced.next_step != NextStep::Rebuild {
            return Ok(synced);
        }
        // A new sale reaches Redis by a rebuild too, which is no fault.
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
        Ok(synced)
    }
}
