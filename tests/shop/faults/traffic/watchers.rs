//! Subscriptions that stay open through the faults. Like the graphql-ws client, a watcher
//! reconnects when their socket closes, and hears no more once the shop ends their subscription.

use std::cell::RefCell;
use std::convert::Infallible;
use std::future::pending;

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;

use super::{SHOPPERS, Traffic, shoppers};
use crate::faults::caller::Backoff;
use crate::support::*;

/// How many customers follow the stock of the first-come sale on each instance.
const STOCK_WATCHERS: usize = 12;

/// A subscription, and a query whose result must equal the subscription's last event in the end.
#[derive(Clone)]
struct Topic {
    client: Client,
    subscription: String,
    query: String,
    /// The JSON pointer to the part of the query's field that the subscription gives.
    pointer: &'static str,
}

impl Topic {
    fn cart(client: Client) -> Self {
        let cart = "{ version totalQuantity }";
        Self {
            client,
            subscription: format!("subscription {{ cartUpdated {cart} }}"),
            query: format!("{{ cart {cart} }}"),
            pointer: "",
        }
    }

    fn stock(client: Client, sale_id: &str) -> Self {
        let stock = "{ state total available held sold }";
        Self {
            client,
            subscription: format!("subscription {{ seckillStock(id: {sale_id:?}) {stock} }}"),
            query: format!("{{ seckill(id: {sale_id:?}) {{ stock {stock} }} }}"),
            pointer: "/stock",
        }
    }

    fn orders(client: Client) -> Self {
        let order = "{ id version status }";
        Self {
            client,
            subscription: format!("subscription {{ ordersUpdated {order} }}"),
            query: format!("{{ orders {{ nodes {order} }} }}"),
            pointer: "/nodes",
        }
    }

    fn ticket(client: Client, sale_id: &str) -> Self {
        let ticket = "{ id status waitlistPosition }";
        Self {
            client,
            subscription: format!("subscription {{ seckillMyTicket(id: {sale_id:?}) {ticket} }}"),
            query: format!("{{ seckill(id: {sale_id:?}) {{ myTicket {ticket} }} }}"),
            pointer: "/myTicket",
        }
    }
}

/// One topic, followed on one instance.
struct Watcher {
    topic: Topic,
    latest_event: RefCell<Option<Value>>,
    /// The message with which the shop ended the subscription. None of these topics has an end.
    ending: RefCell<Option<Value>>,
}

pub struct Watchers(Vec<Watcher>);

impl Watchers {
    pub fn new(traffic: &Traffic) -> Self {
        let Traffic { app, sale_id, .. } = traffic;
        let regular = traffic.regular.borrow().client.clone();
        let mut topics = vec![Topic::cart(regular)];
        topics.extend((0..STOCK_WATCHERS).map(|_| Topic::stock(app.customer(), sale_id)));
        // Watch visit number N of shopper N, so that the watched customers are spread over the run.
        for shopper in 0..SHOPPERS {
            let customer = app.customer_named(&shoppers::subject(shopper, shopper as u32));
            topics.push(Topic::orders(customer.clone()));
            topics.push(Topic::ticket(customer, sale_id));
        }
        let mut watchers = Vec::new();
        for instance in traffic.caller.instances() {
            watchers.extend(topics.iter().map(|topic| Watcher {
                topic: Topic { client: topic.client.on(instance), ..topic.clone() },
                latest_event: RefCell::default(),
                ending: RefCell::default(),
            }));
        }
        Self(watchers)
    }

    /// Follows every topic until the future is dropped.
    pub async fn watch(&self) -> Infallible {
        join_all(self.0.iter().map(Watcher::watch)).await[0]
    }

    /// Waits until each watcher's latest event is what its query gives, and returns a complaint for
    /// each subscription that has ended instead. No fault excuses that.
    pub async fn check(&self) -> Vec<String> {
        let mut complaints = Vec::new();
        for watcher in &self.0 {
            eventually_eq(async || watcher.difference_from_query().await, None).await;
            if let Some(ending) = &*watcher.ending.borrow() {
                complaints.push(format!("ended: {}, with {ending}", watcher.topic.subscription));
            }
        }
        complaints
    }
}

impl Watcher {
    async fn watch(&self) -> Infallible {
        let mut backoff = Backoff::new();
        while self.ending.borrow().is_none() {
            self.follow_one_socket(&mut backoff).await;
            backoff.wait().await;
        }
        pending().await
    }

    /// Returns `None` when the socket or its subscription ends. Each event resets `backoff`.
    async fn follow_one_socket(&self, backoff: &mut Backoff) -> Option<Infallible> {
        let Topic { client, subscription, .. } = &self.topic;
        let mut socket = client.upgrade().await.ok()?.stream;
        let mut to_send = Some(client.connection_init());
        loop {
            if let Some(message) = to_send.take() {
                socket.send(Message::text(message.to_string())).await.ok()?;
            }
            let Message::Text(text) = socket.next().await?.ok()? else { continue };
            let message: Value = serde_json::from_str(&text).unwrap();
            let payload = &message["payload"];
            match message["type"].text() {
                "connection_ack" => {
                    let operation = json!({ "query": subscription });
                    to_send = Some(json!({ "type": "subscribe", "id": "1", "payload": operation }));
                }
                "ping" => to_send = Some(json!({ "type": "pong" })),
                // A null that comes with an error does not mean "no ticket".
                "next" if !payload["errors"].is_null() => {}
                "next" => {
                    let field = payload["data"].as_object()?.values().next()?;
                    self.latest_event.replace(Some(sorted_if_list(field)));
                    *backoff = Backoff::new();
                }
                _ => {
                    self.ending.replace(Some(message));
                    return None;
                }
            }
        }
    }

    async fn difference_from_query(&self) -> Option<String> {
        if self.ending.borrow().is_some() {
            return None;
        }
        let Topic { client, subscription, query, pointer } = &self.topic;
        let field = client.call(query, json!({})).await;
        let state = field.pointer(pointer).map(sorted_if_list);
        let latest_event = self.latest_event.borrow();
        (state != *latest_event)
            .then(|| format!("{subscription} has {}, not {}", json!(*latest_event), json!(state)))
    }
}

/// Sorts a list, since `orders` and `ordersUpdated` sort theirs differently.
fn sorted_if_list(value: &Value) -> Value {
    let mut value = value.clone();
    if let Some(list) = value.as_array_mut() {
        list.sort_by_key(Value::to_string);
    }
    value
}
