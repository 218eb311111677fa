//! Outgoing events, which tell the shop's own systems what happened to its orders and sales.
//!
//! An event commits with the change that it describes, and keeps its id however often it is sent.
//! It goes to RabbitMQ through the outbox. If the shop has a webhook, it is also posted there
//! (`delivery`, `webhook`), and staff can see those that keep failing (`failing`).

mod delivery;
mod failing;
mod undelivered;
mod webhook;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use url::Url;
use uuid::Uuid;

pub use self::failing::FailingEvent;
use self::{delivery::Deliveries, webhook::Webhook};
use crate::{
    common::{error::Result, ids::new_id, webhook_signature::StandardSecret},
    infra::{Infra, db::Tx, queue::OutboxMessage},
};

/// Fields may be added within a version, but none is removed or changed.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Event {
    id: Uuid,
    /// The event's type, such as `order.paid`. It is also the routing key in RabbitMQ.
    #[serde(rename = "type")]
    kind: &'static str,
    version: u32,
    timestamp: DateTime<Utc>,
    data: serde_json::Value,
}

impl Event {
    pub fn new(kind: &'static str, timestamp: DateTime<Utc>, data: serde_json::Value) -> Self {
        Self { id: new_id(), kind, version: FORMAT_VERSION, timestamp, data }
    }
}

pub struct Events {
    infra: Arc<Infra>,
    /// This is `None` if the shop has no webhook.
    deliveries: Option<Arc<Deliveries>>,
}

impl Events {
    /// `target` is the URL of the shop's webhook and the secret to sign with, if it has one.
    pub fn new(infra: &Arc<Infra>, target: Option<(Url, StandardSecret)>) -> Result<Arc<Self>> {
        let webhook =
            target.map(|(url, secret)| Webhook::new(url, secret, &infra.trust)).transpose()?;
        let deliveries = webhook.map(|webhook| Deliveries::new(infra, webhook));
        Ok(Arc::new(Self { infra: infra.clone(), deliveries }))
    }

    pub fn start_workers(&self) {
        if let Some(deliveries) = &self.deliveries {
            deliveries.start_workers();
        }
    }

    /// Queues these events, to be sent if `tx` commits.
    pub fn publish(&self, tx: &mut Tx, events: &[Event]) -> Result<()> {
        let bodies = events.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        if let Some(deliveries) = &self.deliveries {
            deliveries.enqueue(tx, events.iter().map(|event| event.id).collect(), bodies.clone());
        }
        let messages =
            events.iter().zip(bodies).map(|(event, body)| OutboxMessage::event(event.kind, body));
        self.infra.outbox.send_all(tx, messages.collect());
        Ok(())
    }
}
