//! A shopper's open page, whose socket behaves as the graphql-ws client's does behind a load
//! balancer. It parses nothing that it need not, since a crowd of them shares the machine with the
//! shop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use rand::seq::SliceRandom;
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::support::*;

/// How many times in a row graphql-ws tries to connect again.
const MAX_RETRIES: u32 = 5;

/// The instances, in the random order in which a load balancer tries them until one answers.
pub fn balanced<'a>(instances: &[&'a Instance]) -> impl Iterator<Item = &'a Instance> + use<'a> {
    let mut instances = instances.to_vec();
    instances.shuffle(&mut rand::rng());
    instances.into_iter()
}

/// The messages that start a page's subscriptions, whose ids count up from 0.
#[derive(Clone)]
pub struct Subscriptions(Arc<[Utf8Bytes]>);

impl Subscriptions {
    pub fn new(documents: &[&str], variables: &Value) -> Self {
        let message = |(id, document): (usize, &&str)| {
            let payload = json!({ "query": document, "variables": variables });
            let message = json!({ "type": "subscribe", "id": id.to_string(), "payload": payload });
            message.to_string().into()
        };
        Self(documents.iter().enumerate().map(message).collect())
    }
}

pub struct Tab {
    /// The same shopper on each instance, in the order in which the load balancer tries them.
    routes: Vec<Client>,
    subscriptions: Subscriptions,
    socket: Option<Socket>,
    /// How many sockets have been lost or refused since the shop last acknowledged one.
    failures: u32,
    /// How many sockets the shop has acknowledged.
    pub connections: u32,
}

impl Tab {
    pub fn new(shopper: &Client, instances: &[&Instance], subscriptions: Subscriptions) -> Self {
        let routes = Vec::from_iter(balanced(instances).map(|instance| shopper.on(instance)));
        Self { routes, subscriptions, socket: None, failures: 0, connections: 0 }
    }

    /// Returns the next result of any subscription, as the message that carried it, and connects
    /// first if need be. The error says why the page will hear no more.
    pub async fn next(&mut self) -> Result<Utf8Bytes, String> {
        loop {
            match self.receive().await {
                Some(text) if is_flawless_result(&text) => return Ok(text),
                Some(text) => return Err(format!("the shop sent {text}")),
                None if self.failures == MAX_RETRIES => return Err("no socket lasted".into()),
                None => self.socket = None,
            }
            let jitter = Duration::from_millis(rand::random_range(300..3_000));
            sleep(Duration::from_secs(1 << self.failures) + jitter).await;
            self.failures += 1;
        }
    }

    /// Returns `None` if the socket is lost, or none can be opened.
    async fn receive(&mut self) -> Option<Utf8Bytes> {
        if self.socket.is_none() {
            self.socket = Some(Box::pin(self.connect()).await?);
            self.connections += 1;
            self.failures = 0;
        }
        next_text(self.socket.as_mut()?).await
    }

    async fn connect(&self) -> Option<Socket> {
        for route in &self.routes {
            let Ok(mut socket) = route.upgrade().await else { continue };
            socket.stream.send(Message::text(route.connection_init().to_string())).await.ok()?;
            let acknowledgement = next_text(&mut socket).await?;
            assert!(acknowledgement.contains("connection_ack"), "{acknowledgement}");
            for message in self.subscriptions.0.iter() {
                socket.stream.feed(Message::Text(message.clone())).await.ok()?;
            }
            socket.stream.flush().await.ok()?;
            return Some(socket);
        }
        None
    }
}

fn is_flawless_result(message: &str) -> bool {
    // A list of errors would come last.
    message.starts_with(r#"{"type":"next""#) && !message.ends_with("]}}")
}

async fn next_text(socket: &mut Socket) -> Option<Utf8Bytes> {
    loop {
        if let Message::Text(text) = socket.stream.next().await?.ok()? {
            return Some(text);
        }
    }
}
