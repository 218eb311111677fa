//! Merges a guest cart into a customer's, with a preview and an undo.
//!
//! A merge spans Redis and Postgres, which share no transaction. So a request (`offer`, `answer`)
//! only writes the merge's row (`record`) and queues a message (`message`). The message's consumer
//! (`worker`, `settle`) then moves the lines, in steps that are each safe to repeat. `restore` lets
//! a guest take back what was merged unasked. The arithmetic is in `plan`, and `bounds` limits what
//! merges leave behind.

mod answer;
mod bounds;
pub mod history;
mod line_choice;
mod message;
mod offer;
mod personal_data;
mod plan;
mod record;
mod restore;
mod settle;
mod worker;

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use self::offer::OfferSource;
pub use self::{
    line_choice::LineChoice,
    plan::{Step, Strategy},
    record::{Merge, Mode, Status},
    restore::RestoreOffer,
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, MergeId},
    },
    domain::cart::Carts,
    infra::{
        Infra,
        cache::Cache,
        db::{Tx, prelude::*, schema::cart_merges},
        deadline,
        stats::Metric,
    },
};

/// How long a request waits for the consumer before it answers with the merge as it stands.
const WAIT_FOR_CONSUMER: Duration = Duration::from_millis(1_700);
/// How often to look for merges whose message must be resent.
const LOOK_FOR_LOST_EVERY: Duration = Duration::from_secs(4);

/// The labels under which merges are counted.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MergeOutcome {
    Offered,
    Automatic,
    Accepted,
    Declined,
    Undone,
    Restored,
    Expired,
}

#[derive(Clone, Copy)]
pub struct Config {
    pub default_mode: Mode,
    pub default_strategy: Strategy,
    /// SMART merges without asking only if the guest cart was changed within this time.
    pub idle: Duration,
}

pub struct Merges {
    infra: Arc<Infra>,
    carts: Arc<Carts>,
    offers: Arc<Cache<OfferSource>>,
    config: Config,
}

impl Merges {
    pub fn new(infra: &Arc<Infra>, carts: &Arc<Carts>, config: Config) -> Arc<Self> {
        Arc::new(Self {
            infra: infra.clone(),
            carts: carts.clone(),
            offers: Cache::new(&infra.caches, OfferSource),
            config,
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::carry_out);
        self.infra.tasks.every("merge resend", LOOK_FOR_LOST_EVERY, self, Self::resend_lost);
    }

    /// Returns `None` if there is no such merge, or if it is somebody else's.
    pub async fn get(&self, customer_id: CustomerId, id: MergeId) -> Result<Option<Merge>> {
        let merge = cart_merges::table
            .find(id)
            .filter(cart_merges::customer_id.eq(customer_id))
            .select(Merge::as_select())
            .get_result(&mut self.infra.db.conn().await?)
            .await
            .optional()?;
        let Some(merge) = merge else { return Ok(None) };
        self.refresh_cart_if_stale(std::slice::from_ref(&merge)).await;
        Ok(Some(self.with_fresh_preview(merge).await?))
    }

    /// Refreshes the customer's cached cart if it may not include one of these merges yet. The
    /// merges must all belong to one customer. The cache is written only after a merge commits, so
    /// without this a customer could see a merge as applied and still get the old cart.
    async fn refresh_cart_if_stale(&self, merges: &[Merge]) {
        let may_lag = |merge: &&Merge| {
            merge.is_unfinished() && matches!(merge.status, Status::Applied | Status::Undone)
        };
        if let Some(merge) = merges.iter().find(may_lag) {
            self.carts.customers.refresh(merge.customer_id).await;
        }
    }

    /// Works out an offer's preview again, against the account's cart as it is now.
    pub async fn with_fresh_preview(&self, mut merge: Merge) -> Result<Merge> {
        if merge.status == Status::Offered {
            let account = self.carts.customers.get(merge.customer_id).await?;
            merge.preview_all(&account);
        }
        Ok(merge)
    }

    /// Saves a merge that `tx` has locked or that is new, commits, and updates the offer cache. If
    /// the merge has work left for the consumer, its message is queued in the same transaction.
    async fn commit(&self, mut tx: Tx, merge: &mut Merge) -> Result<()> {
        record::save(&mut tx, std::slice::from_mut(merge)).await?;
        if merge.is_unfinished() {
            self.send_to_consumer(&mut tx, vec![merge.id])?;
        }
        tx.commit().await?;
        self.offers.put(&[OfferSource::cache_entry(merge)]).await;
        Ok(())
    }

    /// Returns the merge once the consumer has finished with it, or as it stands after a short
    /// wait.
    async fn wait_until_finished(&self, mut merge: Merge) -> Result<Merge> {
        let give_up_at = Instant::now() + WAIT_FOR_CONSUMER;
        let mut signal = self.infra.hub.listen(topic(merge.id));
        // Waiting is useless while Redis is down, since the consumer needs it.
        while merge.is_unfinished() && !self.infra.redis.is_down() {
            merge = self.get(merge.customer_id, merge.id).await?.unwrap_or(merge);
            if merge.is_unfinished()
                && !deadline::wait_for_worker(give_up_at, signal.changed()).await
            {
                break;
            }
        }
        Ok(merge)
    }

    fn count(&self, outcome: MergeOutcome) {
        self.infra.stats.counter(Metric::Merge, outcome).add(1);
    }
}

/// The topic on which the consumer announces that it has finished with a merge.
fn topic(id: MergeId) -> String {
    format!("merge:{id}")
}
