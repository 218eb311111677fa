//! Connections to RabbitMQ, its queues and exchange, and publishing with confirms.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use lapin::{
    BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, ExchangeKind,
    options::{
        BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions, QueueDeclareOptions,
    },
    runtime::default_runtime,
    tcp::OwnedTLSConfig,
    types::{AMQPValue, FieldTable, ShortString},
    uri::AMQPUri,
};
use tokio::sync::Mutex;

use super::{
    message::{OutboxMessage, Queue, Route},
    spans,
};
use crate::{
    common::{
        clock,
        error::{Error, Result, Server},
    },
    infra::{patience, trust::Trust},
};

const TIMEOUT: Duration = Duration::from_secs(10);
const HEARTBEAT_SECONDS: u16 = 10;
/// AMQP's delivery mode for a message that is written to disk.
const PERSISTENT: u8 = 2;
pub(super) const REFUSED: &str = "a queue refused a message";
/// Our consumers dead-letter failing messages themselves, so the broker must never drop one.
/// RabbitMQ 4 defaults to 20 deliveries, and 3.x has no value for "no limit".
const DELIVERY_LIMIT: i32 = i32::MAX;

pub struct Broker {
    pub(super) nodes: Vec<AMQPUri>,
    tls: OwnedTLSConfig,
    next_node: AtomicUsize,
    namespace: String,
    // Consuming and publishing use separate connections. A memory alarm blocks any connection that
    // publishes, and consumers must keep draining the queues for the alarm to end.
    consuming: Mutex<Option<Connection>>,
    publishing: Mutex<Option<Publisher>>,
}

struct Publisher {
    connection: Connection,
    channel: Channel,
    /// The work queues that this connection has declared.
    declared_queues: HashSet<String>,
}

impl Publisher {
    /// Whether a memory or disk alarm has made the broker stop reading from this connection.
    fn is_blocked(&self) -> bool {
        self.connection.status().blocked()
    }
}

impl Broker {
    /// Connects on demand. `urls` names one node, or several with commas between them.
    pub fn new(urls: &str, trust: &Trust, namespace: &str) -> Result<Self> {
        Ok(Self {
            nodes: Self::parse_urls(urls).map_err(Error::internal)?,
            tls: OwnedTLSConfig { identity: None, cert_chain: trust.extra_roots_pem() },
            next_node: AtomicUsize::new(0),
            namespace: namespace.into(),
            consuming: Mutex::default(),
            publishing: Mutex::default(),
        })
    }

    pub fn parse_urls(urls: &str) -> Result<Vec<AMQPUri>, String> {
        let parse = |url: &str| {
            let mut node: AMQPUri = url.trim().parse()?;
            node.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
            // By the specification, amqp://host/ names an empty vhost. People mean the default one.
            if node.vhost.is_empty() {
                node.vhost = "/".into();
            }
            Ok(node)
        };
        urls.split(',').map(parse).collect()
    }

    /// Succeeds once the broker has confirmed every message.
    pub async fn publish(&self, messages: &[OutboxMessage]) -> Result<()> {
        let are_confirmed = self.publish_each(messages).await?;
        if are_confirmed.contains(&false) {
            return Err(Server::RabbitMq.unavailable(REFUSED));
        }
        Ok(())
    }

    /// Returns for each message whether the broker confirmed it. The broker refuses a message if
    /// any queue that it is routed to is full, but still delivers it to the queues that have room.
    pub(super) async fn publish_each(&self, messages: &[OutboxMessage]) -> Result<Vec<bool>> {
        let mut span = spans::of_publishing(messages);
        let published = in_time(self.publish_and_confirm(messages)).await;
        if let Err(error) = &published {
            span.fail(error.code().name());
            // Drop the connection, so that the next call reconnects. A blocked one is kept, since
            // it cannot be closed and will report when the alarm ends.
            self.publishing.lock().await.take_if(|publisher| !publisher.is_blocked());
        }
        published
    }

    /// Succeeds if there is a connection for publishing, and no alarm blocks it.
    pub async fn ready(&self) -> Result<()> {
        self.publish(&[]).await
    }

    /// Succeeds if the broker answers. Unlike [`Self::ready`], this always makes a round trip.
    pub async fn ping(&self) -> Result<()> {
        let _span = spans::of_question("RabbitMQ ping");
        let channel = self.publishing_channel(&[]).await?;
        let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
        let exchange = self.events_exchange();
        Ok(channel
            .exchange_declare(exchange, ExchangeKind::Topic, passive, FieldTable::default())
            .await?)
    }

    /// Counts the messages in a queue that no consumer has been sent yet.
    pub async fn depth(&self, queue: Queue) -> Result<u32> {
        let _span = spans::of_question("RabbitMQ queue depth");
        self.declare(&self.publishing_channel(&[]).await?, queue.name()).await
    }

    /// Opens a channel on the consuming connection, on which the queue is known to exist.
    pub(super) async fn consuming_channel(&self, queue: &str) -> Result<Channel> {
        in_time(async {
            let mut slot = self.consuming.lock().await;
            let live = slot.take().filter(|connection| connection.status().connected());
            let connection = match live {
                Some(connection) => connection,
                None => self.connect("consuming").await?,
            };
            let channel = slot.insert(connection).create_channel().await?;
            self.declare(&channel, queue).await?;
            Ok(channel)
        })
        .await
    }

    async fn publish_and_confirm(&self, messages: &[OutboxMessage]) -> Result<Vec<bool>> {
        let channel = self.publishing_channel(messages).await?;
        let mut confirms = Vec::with_capacity(messages.len());
        for message in messages {
            let (exchange, routing_key) = match &message.route {
                Route::Event { routing_key } => {
                    (self.events_exchange(), routing_key.as_str().into())
                }
                // The exchange without a name delivers to the queue that the routing key names.
                Route::Work { queue } => (ShortString::default(), self.full_name(queue)),
            };
            // An event that no shop listens for may be dropped; our own work may not.
            let options =
                BasicPublishOptions { mandatory: !message.is_event(), ..Default::default() };
            let properties = BasicProperties::default()
                .with_content_type("application/json".into())
                .with_delivery_mode(PERSISTENT)
                .with_timestamp(clock::now().timestamp().unsigned_abs());
            let properties = spans::with_traces(properties, message);
            let body = message.body.as_bytes();
            let publish = channel.basic_publish(exchange, routing_key, options, body, properties);
            confirms.push(publish.await?);
        }
        let mut confirmed = Vec::with_capacity(confirms.len());
        for confirm in confirms {
            match confirm.await? {
                // The message came back, so its queue was deleted. This error causes a new
                // connection, which declares the queue again.
                Confirmation::Ack(Some(_)) => {
                    return Err(Server::RabbitMq.unavailable("a message had no queue"));
                }
                confirmation => confirmed.push(confirmation.is_ack()),
            }
        }
        Ok(confirmed)
    }

    /// A channel in confirm mode, on which the messages' queues are known to exist.
    async fn publishing_channel(&self, messages: &[OutboxMessage]) -> Result<Channel> {
        let mut slot = self.publishing.lock().await;
        let live = slot.take().filter(|publisher| publisher.channel.status().connected());
        let publisher = match live {
            Some(publisher) => slot.insert(publisher),
            None => slot.insert(self.new_publisher().await?),
        };
        if publisher.is_blocked() {
            return Err(Server::RabbitMq.unavailable("blocked by a memory or disk alarm"));
        }
        for message in messages {
            if let Route::Work { queue } = &message.route
                && !publisher.declared_queues.contains(queue)
            {
                self.declare(&publisher.channel, queue).await?;
                publisher.declared_queues.insert(queue.clone());
            }
        }
        Ok(publisher.channel.clone())
    }

    async fn new_publisher(&self) -> Result<Publisher> {
        let connection = self.connect("publishing").await?;
        let channel = connection.create_channel().await?;
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        let no_arguments = FieldTable::default();
        channel
            .exchange_declare(self.events_exchange(), ExchangeKind::Topic, durable, no_arguments)
            .await?;
        Ok(Publisher { connection, channel, declared_queues: HashSet::new() })
    }

    /// Connects to the nodes in turn, so that a failed attempt is followed by one at another node.
    async fn connect(&self, purpose: &str) -> Result<Connection> {
        let index = self.next_node.fetch_add(1, Ordering::Relaxed);
        let node = self.nodes.get(index % self.nodes.len().max(1));
        let node = node.ok_or_else(|| Error::internal("no RabbitMQ node is set"))?;
        self.connect_to(node, purpose).await
    }

    pub(super) async fn connect_to(&self, node: &AMQPUri, purpose: &str) -> Result<Connection> {
        let name = format!("{} {purpose}", self.namespace);
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let tls = self.tls.clone();
        let runtime = default_runtime()?;
        Ok(Connection::connect_uri_with_config(node.clone(), properties, tls, runtime).await?)
    }

    /// Creates a work queue unless it exists, and returns how many messages are ready in it.
    pub(super) async fn declare(&self, channel: &Channel, queue: &str) -> Result<u32> {
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
        let durable = QueueDeclareOptions { durable: true, ..Default::default() };
        Ok(channel.queue_declare(self.full_name(queue), durable, arguments).await?.message_count())
    }

    pub(super) fn events_exchange(&self) -> ShortString {
        self.full_name("events")
    }

    /// A queue's or an exchange's name in RabbitMQ, which begins with the namespace.
    pub(super) fn full_name(&self, short_name: &str) -> ShortString {
        format!("{}.{short_name}", self.namespace).into()
    }
}

/// Applies [`TIMEOUT`] to a call to the broker, since lapin has no timeout of its own.
pub(super) async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    patience::timeout(TIMEOUT, call).await.map_err(|late| Server::RabbitMq.unavailable(late))?
}
