//! Carries each sale's Redis stream to RabbitMQ, many entries to a message.
//!
//! Losing a message, or dying here, loses nothing: an entry stays in its stream until Postgres has
//! dealt with it, and a stream whose oldest entry stays too long is relayed again.

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::{Seckills, in_redis::TakeLimits, ticket::StreamEntry, topics},
    infra::queue::{Message, OutboxMessage, Queue},
};

/// Each take makes one message. Only so many of a sale's entries are in the queue at a time, and the
/// rest wait in its stream, so that the backlog of a big sale does not hold up the others.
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
    /// Keeps one task for each running sale, so that a sale in which nothing happens costs nothing.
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

    /// Returns the sale's id once it has stopped running.
    async fn relay_sale(self: Arc<Self>, sale_id: SaleId) -> Result<SaleId> {
        let mut new_entries = self.infra.hub.listen(topics::stream(sale_id));
        let store = self.store(sale_id);
        while self.running_sales.borrow().contains(&sale_id) {
            // What is taken and not published has to wait for the resend, so the broker comes first.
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
