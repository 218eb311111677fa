//! Tests a RabbitMQ node's permissions and alarms for `rushcart check`, without creating or
//! delivering anything.

use std::time::Duration;

use lapin::{
    BasicProperties, Connection, ErrorKind, ExchangeKind,
    options::{BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions},
    protocol::{AMQPErrorKind, AMQPSoftError},
    types::{FieldTable, ShortString},
};

use super::{
    broker::{Broker, in_time},
    message::Queue,
};
use crate::common::error::{Error, Result};

/// AMQP's code for a connection that is closed without a fault.
const REPLY_SUCCESS: u16 = 200;
const LOOK_FOR_ALARM_EVERY: Duration = Duration::from_millis(50);

/// A connection to one node. A refusal closes its channel, so each question opens a new one.
pub struct Probe<'a> {
    broker: &'a Broker,
    connection: Connection,
}

/// Whether a node would take the shop's messages.
pub enum Publishing {
    Allowed,
    Refused {
        exchange: String,
        error: Error,
    },
    /// A memory or disk alarm blocks all publishing.
    Blocked,
}

/// The attempt to connect to one node.
pub struct NodeProbe<'a> {
    /// The node's host and port.
    pub address: String,
    pub probe: Result<Probe<'a>>,
}

impl Broker {
    /// Connects to every node.
    pub async fn probe_nodes(&self) -> Vec<NodeProbe<'_>> {
        let probes = self.nodes.iter().map(async |node| {
            let connection = in_time(self.connect_to(node, "check")).await;
            NodeProbe {
                address: format!("{}:{}", node.authority.host, node.authority.port),
                probe: connection.map(|connection| Probe { broker: self, connection }),
            }
        });
        futures_util::future::join_all(probes).await
    }
}

impl Probe<'_> {
    /// Counts a queue's consumers, or gives `None` if the queue does not exist.
    pub async fn consumers(&self, queue: Queue) -> Result<Option<u32>> {
        let channel = self.connection.create_channel().await?;
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let name = self.broker.full_name(queue.name());
        let found = channel.queue_declare(name, passive, FieldTable::default()).await;
        Ok(if_found(found)?.map(|queue| queue.consumer_count()))
    }

    /// Repeats an instance's declaration of a queue that exists, which changes nothing. It fails
    /// without the configure permission, or if the queue was made with other arguments.
    pub async fn redeclare(&self, queue: Queue) -> Result<()> {
        self.broker.declare(&self.connection.create_channel().await?, queue.name()).await.map(drop)
    }

    /// Tests publishing to the default exchange, which feeds the work queues, and to the events
    /// exchange if it exists.
    pub async fn publishing(&self) -> Result<Publishing> {
        let mut exchanges = vec![ShortString::default()];
        let channel = self.connection.create_channel().await?;
        let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
        let events = self.broker.events_exchange();
        let no_arguments = FieldTable::default();
        let found = channel
            .exchange_declare(events.clone(), ExchangeKind::Topic, passive, no_arguments)
            .await;
        exchanges.extend(if_found(found)?.map(|()| events));

        for exchange in exchanges {
            let published = tokio::select! {
                () = self.until_blocked() => return Ok(Publishing::Blocked),
                published = self.publish_and_roll_back(exchange.clone()) => published,
            };
            if let Err(error) = published {
                let exchange = match exchange.as_str() {
                    // This is the default exchange's name in RabbitMQ's permissions.
                    "" => "amq.default",
                    name => name,
                };
                return Ok(Publishing::Refused { exchange: exchange.to_owned(), error });
            }
        }
        Ok(Publishing::Allowed)
    }

    /// Closes the connection properly, since RabbitMQ logs a warning if it is just dropped. A
    /// blocked connection cannot be closed, and is only dropped.
    pub async fn close(self) {
        if !self.connection.status().blocked() {
            self.connection.close(REPLY_SUCCESS, "checked".into()).await.ok();
        }
    }

    /// Tests the write permission by publishing in a transaction that is rolled back. RabbitMQ
    /// checks the permission as the message arrives, but would deliver it only on commit.
    async fn publish_and_roll_back(&self, exchange: ShortString) -> Result<()> {
        let channel = self.connection.create_channel().await?;
        channel.tx_select().await?;
        let options = BasicPublishOptions::default();
        let properties = BasicProperties::default();
        channel.basic_publish(exchange, "order.created".into(), options, b"{}", properties).await?;
        Ok(channel.tx_rollback().await?)
    }

    /// Completes once an alarm blocks this connection. RabbitMQ reports an alarm only to a
    /// connection that publishes, and then stops reading from it, so the publish would hang.
    async fn until_blocked(&self) {
        while !self.connection.status().blocked() {
            tokio::time::sleep(LOOK_FOR_ALARM_EVERY).await;
        }
    }
}

/// Turns the broker's "not found" into `None`.
fn if_found<T>(outcome: lapin::Result<T>) -> Result<Option<T>> {
    let is_not_found = |error: &lapin::Error| {
        matches!(error.kind(), ErrorKind::ProtocolError(refusal)
            if *refusal.kind() == AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND))
    };
    match outcome {
        Err(error) if is_not_found(&error) => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
