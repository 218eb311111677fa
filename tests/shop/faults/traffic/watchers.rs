//! Subscriptions that stay open through the faults, and reconnect only when they are closed.

use std::cell::RefCell;
use std::convert::Infallible;

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;

use super::{SHOPPERS, Traffic};
use crate::faults::caller::PAUSE;
use crate::support::*;

struct Watcher {
    client: Client,
    subscription: String,
    /// Gives the same as the subscription, at the JSON pointer beside it.
    query: (String, &'static str),
    latest: RefCell<Option<Value>>,
}

pub struct Watchers(Vec<Watcher>);

impl Watchers {
    pub fn new(traffic: &Traffic) -> Self {
        let (cart, stock) = ("{ version totalQuantity }", "{ state total available held sold }");
        let sale = format!("(id: \"{}\")", traffic.sale);
        let (order, ticket) = ("{ id version status }", "{ id status waitlistPosition }");
        let regular = traffic.regular.borrow().client.clone();
        let mut topics = vec![
            (regular.clone(), format!("cartUpdated {cart}"), format!("cart {cart}"), ""),
            (
                regular,
                format!("seckillStock{sale} {stock}"),
                format!("seckill{sale} {{ stock {stock} }}"),
                "/stock",
            ),
        ];
        // One customer of each shopper, who come at different points of the run.
        for shopper in 0..SHOPPERS {
            let customer = traffic.app.customer_named(&format!("{shopper}-{shopper}"));
            topics.extend([
                (
                    customer.clone(),
                    format!("ordersUpdated {order}"),
                    format!("orders {{ nodes {order} }}"),
                    "/nodes",
                ),
                (
                    customer,
                    format!("seckillMyTicket{sale} {ticket}"),
                    format!("seckill{sale} {{ myTicket {ticket} }}"),
                    "/myTicket",
                ),
            ]);
        }
        let mut watchers = Vec::new();
        for instance in traffic.caller.instances() {
            watchers.extend(topics.iter().map(|(client, subscription, query, pointer)| Watcher {
                client: client.on(instance),
                subscription: format!("subscription {{ {subscription} }}"),
                query: (format!("{{ {query} }}"), pointer),
                latest: RefCell::default(),
            }));
        }
        Self(watchers)
    }

    pub async fn watch(&self) -> Infallible {
        let forever = self.0.iter().map(async |watcher| -> Infallible {
            loop {
                watcher.until_closed().await;
                tokio::time::sleep(PAUSE).await;
            }
        });
        join_all(forever).await[0]
    }

    pub async fn hold_the_latest_state(&self) {
        for Watcher { client, subscription, query: (query, pointer), latest } in &self.0 {
            let difference = async || {
                let state = client.call(query, json!({})).await;
                let (state, seen) = (state.pointer(pointer).map(in_any_order), latest.borrow());
                let show = || format!("{subscription} has {}, not {}", json!(*seen), json!(state));
                (state != *seen).then(show)
            };
            eventually_eq(difference, None).await;
        }
    }
}

/// `orders` and `ordersUpdated` sort their lists differently.
fn in_any_order(value: &Value) -> Value {
    let mut value = value.clone();
    value.as_array_mut().into_iter().for_each(|list| list.sort_by_key(Value::to_string));
    value
}

impl Watcher {
    async fn until_closed(&self) -> Option<Infallible> {
        let mut socket = self.client.upgrade().await.ok()?.stream;
        let mut next = Some(self.client.connection_init());
        loop {
            if let Some(message) = next.take() {
                socket.send(Message::text(message.to_string())).await.ok()?;
            }
            let Message::Text(text) = socket.next().await?.ok()? else { continue };
            let message: Value = serde_json::from_str(&text).unwrap();
            match message["type"].text() {
                "connection_ack" => {
                    let payload = json!({ "query": self.subscription });
                    next = Some(json!({ "type": "subscribe", "id": "1", "payload": payload }));
                }
                "ping" => next = Some(json!({ "type": "pong" })),
                "next" => {
                    // An error nulls a nullable field, which is not the same as having no ticket.
                    let payload = Some(&message["payload"]).filter(|it| it["errors"].is_null())?;
                    let field = payload["data"].as_object()?.values().next()?;
                    self.latest.replace(Some(in_any_order(field)));
                }
                _ => return None,
            }
        }
    }
}
