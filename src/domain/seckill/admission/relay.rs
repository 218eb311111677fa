//! Carries each sale's Redis stream to RabbitMQ, many entries to a message.
//!
//! A lost message or a crash loses no entry. An entry stays in its stream until Postgres has
//! processed it, and the stream is relayed again if its oldest entry waits too long.

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::{Seckills, in_redis::TakeLimits, ticket::StreamEntry, topics},
    infra::queue::{Message, OutboxMessage, Queue},
};

/// A message holds up to `at_once` entries. Relaying pauses once `unsettled` of a sale's entries
/// are in the queue, so that a big sale's backlog waits in its own stream and does not delay other
/// sales.
const LIMITS: TakeLimits = TakeLimits { at_once: 200, unsettled: 2_000 };
const POLL_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct StreamBatch {
    pub sale_id: SaleId,
    pub epoch: Uuid,
    #[serde(rename = "admissions")]
    pub entries: Vec<StreamEntry>,
}

impl Message for StreamBatch {
    const QUEUE: Queue = Queue::SeckillOrders;
}

impl Seckills {
    /// Runs one relay task for each running sale. Each waits for its own notifications, so activity
    /// in one sale causes no work for the others.
    pub(in crate::domain::seckill) async fn relay_loop(self: Arc<Self>) -> Result<()> {
        let mut running_sales = self.running_sales.subscribe();
        let mut tasks = JoinSet::new();
        let mut sales_with_task = HashSet::new();
        loop {
            for &id in running_sales.borrow_and_update().iter() {
                if sales_with_task.insert(id) {
                    tasks.spawn(self.clone().relay_sale(id));
                }
            }
            tokio::select! {
                _ = running_sales.changed() => {}
                Some(finished) = tasks.join_next() => {
                    sales_with_task.remove(&finished??);
                }
            }
        }
    }

    /// Relays one sale's stream until the sale stops running, and then returns its id.
    async fn relay_sale(self: Arc<Self>, sale_id: SaleId) -> Result<SaleId> {
        let mut new_entries = self.infra.hub.listen(topics::stream(sale_id));
        let store = self.store(sale_id);
        while self.running_sales.borrow().contains(&sale_id) {
            // Wait for RabbitMQ first. Entries that are taken but not published would be delayed
            // until `sync.lua` has the stream resent.
            self.infra.broker.ready().await?;
            match store.take(LIMITS).await {
                Ok(Some(taken)) => {
                    let batch = StreamBatch { sale_id, epoch: taken.epoch, entries: taken.entries };
                    self.infra.broker.publish(&[OutboxMessage::work(&batch)?]).await?;
                    continue;
                }
                Ok(None) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %sale_id, %error, "a sale's stream cannot be read")
                }
            }
            new_entries.changed_within(POLL_EVERY).await;
        }
        Ok(sale_id)
    }
}
