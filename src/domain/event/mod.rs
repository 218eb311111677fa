//! Outgoing events, which tell the shop's own systems what happened to its carts, orders and sales.
//!
//! An event commits with the change that it describes, and keeps its id however often it is sent.
//! Its body is stored once, and reaches the shop in three ways: through the outbox to RabbitMQ, by
//! a post to the shop's `webhook`, and in the `log` that the shop's server can page through.
//!
//! Staff can look up an event that is `kept`, and `resend` it. `personal_data` exports and erases
//! what events say about a customer.

mod event_type;
mod kept;
mod log;
mod personal_data;
mod resend;
mod webhook;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use url::Url;
use uuid::Uuid;

use self::webhook::{Deliveries, Endpoint};
pub use self::{
    event_type::EventType,
    kept::{EventFilter, KeptEvent},
    log::{KEPT_DAYS, prune},
    webhook::{FailingEvent, Pause, Webhook},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, new_id},
        webhook_signature::StandardSecret,
    },
    infra::{
        Infra,
        db::{Statement, Tx, statement},
        queue::OutboxEvent,
    },
};

/// Fields may be added within a version, but none is removed or changed.
const FORMAT_VERSION: u32 = 1;
/// A connection keeps buffers as large as the largest statement that it has sent, so a large batch
/// of events is stored in several. They still share one round trip.
const EVENTS_PER_STATEMENT: usize = 100;

#[derive(Serialize)]
pub struct Event {
    id: Uuid,
    #[serde(rename = "type")]
    event_type: EventType,
    version: u32,
    timestamp: DateTime<Utc>,
    data: serde_json::Value,
}

impl Event {
    pub fn new(event_type: EventType, timestamp: DateTime<Utc>, data: serde_json::Value) -> Self {
        Self { id: new_id(), event_type, version: FORMAT_VERSION, timestamp, data }
    }

    /// The order in the event's data. It is read from there, so that erasing a customer finds every
    /// event that holds one of their orders.
    fn order_id(&self) -> Option<OrderId> {
        self.data["order"]["id"].as_str()?.parse().ok()
    }

    /// The customer in the data of an event that has no order, for the same purpose.
    fn customer_id(&self) -> Option<CustomerId> {
        self.data["customer"]["id"].as_str()?.parse().ok()
    }
}

pub struct Events {
    infra: Arc<Infra>,
    /// This is `None` unless this instance has the webhook's URL.
    deliveries: Option<Arc<Deliveries>>,
}

impl Events {
    /// `target` is the URL of the shop's webhook and the secret to sign with, if this instance has
    /// them.
    pub fn new(infra: &Arc<Infra>, target: Option<(Url, StandardSecret)>) -> Result<Arc<Self>> {
        let endpoint =
            target.map(|(url, secret)| Endpoint::new(url, secret, &infra.trust)).transpose()?;
        let deliveries = endpoint.map(|endpoint| Deliveries::new(infra, endpoint));
        Ok(Arc::new(Self { infra: infra.clone(), deliveries }))
    }

    pub fn start_workers(&self) {
        if let Some(deliveries) = &self.deliveries {
            deliveries.start_workers();
        }
    }

    pub fn has_webhook_url(&self) -> bool {
        self.deliveries.is_some()
    }

    /// Stores these events, to be sent if `tx` commits.
    pub fn publish(&self, tx: &mut Tx, events: &[Event]) -> Result<()> {
        for some in events.chunks(EVENTS_PER_STATEMENT) {
            tx.defer(store(some)?);
        }
        self.wake_deliveries_after(tx);

        let for_outbox = |event: &Event| OutboxEvent {
            id: event.id,
            routing_key: event.event_type.name().into(),
        };
        self.infra.outbox.send_events(tx, events.iter().map(for_outbox).collect());
        Ok(())
    }

    /// Has this instance look for events to post once `tx` has committed. Other instances find them
    /// by polling.
    fn wake_deliveries_after(&self, tx: &mut Tx) {
        if let Some(deliveries) = self.deliveries.clone() {
            tx.after_commit(move || deliveries.wake());
        }
    }
}

/// Stores the events, and queues them for the log and for the webhook.
fn store(events: &[Event]) -> Result<Statement> {
    let bodies = events.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    // Postgres knows whether the shop has a webhook, so this instance's settings do not matter.
    let insert = statement(
        "WITH stored AS (
             INSERT INTO events (id, event_type, occurred_at, order_id, customer_id, body)
             SELECT * FROM unnest(
                 $ids::uuid[], $types::text[], $times::timestamptz[], $order_ids::uuid[],
                 $customer_ids::uuid[], $bodies::text[]
             )
             RETURNING id, event_type
         ), for_the_log AS (
             INSERT INTO unnumbered_events (event_id, event_type) TABLE stored
         )
         INSERT INTO webhook_deliveries (event_id)
         SELECT id FROM stored, event_webhook
         WHERE event_types IS NULL OR event_type = ANY (event_types)",
    )
    .bind_each("ids", events.iter().map(|event| event.id))
    .bind_each("types", events.iter().map(|event| event.event_type.name()))
    .bind_each("times", events.iter().map(|event| event.timestamp))
    .bind_each("order_ids", events.iter().map(Event::order_id))
    .bind_each("customer_ids", events.iter().map(Event::customer_id))
    .bind("bodies", bodies);
    Ok(insert)
}
