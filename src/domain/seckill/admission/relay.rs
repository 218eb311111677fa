//! Carries each sale's Redis stream to RabbitMQ, many entries to a message.
//!
//! A lost message or a crash loses no entry. An entry stays in its stream until Postgres has
//! processed it, and the stream is relayed again if its oldest entry waits too long.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::{
    task::{AbortHandle, JoinSet},
    time::sleep,
};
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
/// The pause once a stream has been drained. Under load, it lets many entries share one message.
const GATHER_FOR: Duration = Duration::from_millis(10);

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
    /// Runs one relay task for each running sale. A task sleeps until its own sale's stream has
    /// entries, so an idle sale causes no work.
    pub(in crate::domain::seckill) async fn relay_loop(self: Arc<Self>) -> Result<()> {
        let mut running_sales = self.running_sales.subscribe();
        let mut tasks = JoinSet::new();
        let mut task_of_sale = HashMap::<SaleId, AbortHandle>::new();
        loop {
            let running = running_sales.borrow_and_update().clone();
            for (_, task) in task_of_sale.extract_if(|id, _| !running.contains(id)) {
                task.abort();
            }
            for id in running {
                task_of_sale.entry(id).or_insert_with(|| tasks.spawn(self.clone().relay_sale(id)));
            }
            tokio::select! {
                _ = running_sales.changed() => {}
                Some(ended) = tasks.join_next() => match ended {
                    Ok(Err(error)) => return Err(error),
                    Err(aborted) if aborted.is_cancelled() => {}
                    Err(panic) => return Err(panic.into()),
                },
            }
        }
    }

    /// Relays one sale's stream. It needs no timer, because the reconciler wakes it every second
    /// for as long as the stream has entries.
    async fn relay_sale(self: Arc<Self>, sale_id: SaleId) -> Result<Infallible> {
        let mut new_entries = self.infra.hub.listen(topics::stream(sale_id));
        let store = self.store(sale_id);
        loop {
            // Wait for RabbitMQ first. Entries that are taken but not published would be delayed
            // until `sync.lua` has the stream resent.
            self.infra.broker.ready().await?;
            match store.take(LIMITS).await {
                Ok(Some(taken)) => {
                    let may_have_more = taken.entries.len() == LIMITS.at_once;
                    let batch = StreamBatch { sale_id, epoch: taken.epoch, entries: taken.entries };
                    self.infra.broker.publish(&[OutboxMessage::work(&batch)?]).await?;
                    if may_have_more {
                        continue;
                    }
                }
                Ok(None) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => {
                    tracing::error!(sale = %sale_id, %error, "a sale's stream cannot be read")
                }
            }
            sleep(GATHER_FOR).await;
            new_entries.changed().await;
        }
    }
}
