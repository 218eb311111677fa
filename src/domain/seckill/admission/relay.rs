//! Carries each sale's Redis stream to RabbitMQ, many entries to a message.
//!
//! Losing a message, or dying here, loses nothing: an entry stays in its stream until Postgres has
//! dealt with it, and a stream whose oldest entry stays too long is relayed again.

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::{Seckills, claim::StreamEntry};
use crate::{
    common::{error::Result, ids::SaleId},
    infra::queue::{Message, OutboxMessage, Queue},
};

const PER_MESSAGE: usize = 200;
/// The most entries of one sale that are in the queue at a time. The rest wait in its stream, so
/// that the backlog of a big sale does not hold up the others.
const WINDOW: usize = 2_000;
const POLL_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StreamBatch {
    pub sale_id: SaleId,
    pub epoch: Uuid,
    #[serde(rename = "admissions")]
    pub entries: Vec<StreamEntry>,
}

impl Message for StreamBatch {
    const QUEUE: Queue = Queue::SeckillOrders;
}

/// The topic that says that a sale's stream has entries to relay.
pub(super) fn topic(id: SaleId) -> String {
    format!("admissions:{id}")
}

impl Seckills {
    /// Keeps one task for each running sale, so that a sale in which nothing happens costs nothing.
    pub(super) async fn relay(self: Arc<Self>) -> Result<()> {
        let mut running = self.running.subscribe();
        let (mut tasks, mut relayed) = (JoinSet::new(), HashSet::new());
        loop {
            for id in running.borrow_and_update().iter().filter(|id| relayed.insert(**id)) {
                tasks.spawn(self.clone().relay_sale(*id));
            }
            tokio::select! {
                _ = running.changed() => {}
                Some(ended) = tasks.join_next() => {
                    relayed.remove(&ended??);
                }
            }
        }
    }

    /// Returns the id once the sale has stopped running.
    async fn relay_sale(self: Arc<Self>, sale_id: SaleId) -> Result<SaleId> {
        let (mut grown, store) = (self.infra.hub.listen(topic(sale_id)), self.store(sale_id));
        while self.running.borrow().contains(&sale_id) {
            // What is taken and not published has to wait for the resend.
            self.infra.broker.ready().await?;
            match store.take(PER_MESSAGE, WINDOW).await {
                Ok(Some((epoch, entries))) => {
                    let message = OutboxMessage::work(&StreamBatch { sale_id, epoch, entries })?;
                    self.infra.broker.publish(&[message]).await?;
                    continue;
                }
                Ok(None) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %sale_id, %error, "a sale's stream cannot be read")
                }
            }
            grown.changed_within(POLL_EVERY).await;
        }
        Ok(sale_id)
    }
}
