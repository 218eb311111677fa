//! What travels through RabbitMQ: work for Rushcart's own queues, and events for the shop.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::{
    common::error::{Error, Result},
    infra::trace::Traces,
};

/// The version in every work message's [`Envelope`]. A message with any other version becomes a
/// dead letter, so do not change this without code that reads the old version. A new field with a
/// default needs no new version.
const FORMAT_VERSION: u32 = 1;

/// The work queues. In RabbitMQ, each is named `<namespace>.<name>`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Queue {
    SeckillOrders,
    Merges,
    CartChanges,
    CatalogChanges,
    OrderChanges,
    GuestCheckouts,
    Erasures,
}

impl Queue {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A piece of work for one of Rushcart's own consumers.
pub trait Message: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    const QUEUE: Queue;
}

/// The body of a work message.
#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    data: T,
}

/// A message that is ready to publish.
#[derive(Debug)]
pub struct OutboxMessage {
    pub(super) route: Route,
    pub(super) body: String,
    /// The traces that the message continues, if it was read from the outbox.
    pub(super) traces: Traces,
}

/// A stored event, for whoever binds a queue to the events exchange.
pub struct OutboxEvent {
    /// The event's row in `events`, which has its body.
    pub id: Uuid,
    pub routing_key: String,
}

/// Where a message goes.
#[derive(Debug)]
pub(super) enum Route {
    /// To a work queue, which is named here without the namespace.
    Work { queue: String },
    /// To the events exchange.
    Event { routing_key: String },
}

impl OutboxMessage {
    pub fn work<M: Message>(message: &M) -> Result<Self> {
        let body = serde_json::to_string(&Envelope { version: FORMAT_VERSION, data: message })?;
        Ok(Self::new(Route::Work { queue: M::QUEUE.name().into() }, body))
    }

    pub(super) fn new(route: Route, body: String) -> Self {
        Self { route, body, traces: Traces::default() }
    }

    pub(super) fn is_event(&self) -> bool {
        matches!(self.route, Route::Event { .. })
    }
}

/// Reads the body of a work message.
pub(super) fn decode<M: Message>(body: &[u8]) -> Result<M> {
    let Envelope { version, data } = serde_json::from_slice::<Envelope<serde_json::Value>>(body)?;
    if version != FORMAT_VERSION {
        return Err(Error::internal(format!("unknown message version {version}")));
    }
    Ok(serde_json::from_value(data)?)
}
