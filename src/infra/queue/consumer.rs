//! Supervised consumers that work in batches and acknowledge after the work is done.
//!
//! While a server is down, the batch stays unacknowledged and is retried. If a batch fails for any
//! other reason, its messages are retried one by one, and those that still fail become dead
//! letters.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use lapin::{
    message::Delivery,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions},
    types::FieldTable,
};

use super::{
    broker::Broker, dead_letter::DeadLetter, depth::InFlight, handler::Handler, message::Message,
    spans,
};
use crate::{
    common::error::{Result, Server},
    infra::{db::Db, tasks::Tasks},
};

const BATCH_SIZE: u16 = 100;
/// The broker sends two batches ahead, so that the next arrives while this one is being handled.
const PREFETCH: u16 = 2 * BATCH_SIZE;

/// This instance's consumers.
pub struct Consumers {
    db: Db,
    broker: Arc<Broker>,
    tasks: Tasks,
    pub in_flight: InFlight,
}

impl Consumers {
    pub fn new(db: Db, broker: Arc<Broker>, tasks: Tasks) -> Arc<Self> {
        Arc::new(Self { db, broker, tasks, in_flight: InFlight::default() })
    }

    /// Calls `handle` with batches from `M`'s queue, until shutdown.
    pub fn start<M, S, F>(self: &Arc<Self>, state: &Arc<S>, handle: fn(Arc<S>, Vec<M>) -> F)
    where
        M: Message,
        S: Send + Sync + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let state = state.clone();
        let consumer = Arc::new(Consumer {
            shared: self.clone(),
            handler: Handler(Box::new(move |messages| handle(state.clone(), messages).boxed())),
        });
        self.tasks.supervise(M::QUEUE.name(), &consumer, Consumer::run);
    }
}

struct Consumer<M> {
    shared: Arc<Consumers>,
    handler: Handler<M>,
}

impl<M: Message> Consumer<M> {
    async fn run(self: Arc<Self>) -> Result<()> {
        let channel = self.shared.broker.consuming_channel(M::QUEUE.name()).await?;
        let queue = self.shared.broker.full_name(M::QUEUE.name());
        channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
        let options = BasicConsumeOptions::default();
        let deliveries = channel.basic_consume(queue, "".into(), options, FieldTable::default());
        let mut batches = deliveries.await?.ready_chunks(BATCH_SIZE.into());
        while let Some(batch) = batches.next().await {
            let batch = batch.into_iter().collect::<Result<Vec<_>, _>>()?;
            let _counted_as_in_flight = self.shared.in_flight.track(M::QUEUE.name(), &batch);
            let span = spans::of_consuming(M::QUEUE, &batch);
            span.inside().scope(self.handle_batch(&batch)).await?;
            if let Some(last) = batch.last() {
                channel.basic_ack(last.delivery_tag, BasicAckOptions { multiple: true }).await?;
            }
        }
        Err(Server::RabbitMq.unavailable("the broker ended the subscription"))
    }

    async fn handle_batch(&self, batch: &[Delivery]) -> Result<()> {
        let bodies = Vec::from_iter(batch.iter().map(|delivery| delivery.data.as_slice()));
        if self.handler.handle_together(&bodies).await.is_ok() {
            return Ok(());
        }
        for body in bodies {
            if let Err(error) = self.handler.handle_alone(body).await {
                DeadLetter::add(&self.shared.db, M::QUEUE.name(), body, &error).await?;
            }
        }
        Ok(())
    }
}
