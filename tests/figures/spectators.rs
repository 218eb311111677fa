//! Thousands of shoppers who follow a sale, each on a socket and at an address of their own.
//!
//! They run on a thread of their own, and look for a few words in a message without parsing it. So
//! they neither delay the requests that are being timed, nor take much of the machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio_tungstenite::tungstenite::Message;

use crate::request::address_of;
use crate::support::{Client, TestApp, Value, eventually, json};

pub const STOCK: &str = "subscription($id: ID!) { seckillStock(id: $id) {
    state available held sold waitlistLength items { sku available waitlistLength } } }";
pub const MY_TICKET: &str = "subscription($id: ID!) { seckillMyTicket(id: $id) {
    order { id expiresAt } status sku quantity waitlistPosition rejectionReason } }";
pub const CART: &str = "subscription { cartUpdated {
    version totalQuantity subtotal { amount } lines { sku name quantity } } }";
pub const ORDERS: &str = "subscription { ordersUpdated { id status expiresAt total { amount } } }";

pub struct Spectators {
    runtime: Option<Runtime>,
    pub seen: Arc<Seen>,
}

/// What all spectators together have seen.
#[derive(Default)]
pub struct Seen {
    /// When each buy was sent, in order. The benchmark adds to this.
    pub buys: Mutex<Vec<Instant>>,
    /// For each push of the stock, the age of the oldest buy that was news in it.
    pub delays: Mutex<Vec<Duration>>,
    /// The sum, over all spectators, of the buys that each has heard of.
    pub buys_heard_of: AtomicUsize,
    pub first_answers: AtomicUsize,
    /// Why sockets or subscriptions have ended, which none should.
    endings: Mutex<Vec<String>>,
}

/// A spectator, as the benchmark knows them.
pub struct Spectator {
    pub client: Client,
    /// The id of the order that their ticket shows, once they have won.
    pub order_id: oneshot::Receiver<String>,
}

impl Spectators {
    pub fn new() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { runtime: Some(runtime), seen: Arc::default() }
    }

    /// Lets `count` shoppers connect evenly over `period`, and subscribe to each document. Returns
    /// them, and the time from the first connection to the last first answer.
    pub async fn gather(
        &self,
        app: &TestApp,
        count: usize,
        period: Duration,
        sale_id: &str,
        documents: &[&str],
    ) -> (Vec<Spectator>, Duration) {
        let subscribe = |(id, document): (usize, &&str)| {
            let payload = json!({ "query": document, "variables": { "id": sale_id } });
            text(json!({ "id": id.to_string(), "type": "subscribe", "payload": payload }))
        };
        let subscriptions: Arc<[Message]> = documents.iter().enumerate().map(subscribe).collect();
        let shopper = |_| {
            let customer = app.customer();
            customer.at_address(&address_of(&customer.bearer().unwrap()).to_string())
        };
        let clients = Vec::from_iter((0..count).map(shopper));

        let began = Instant::now();
        let mut spectators = Vec::new();
        for (number, client) in clients.into_iter().enumerate() {
            let (winner, order_id) = oneshot::channel();
            let visit = Visit {
                client: client.clone(),
                subscriptions: subscriptions.clone(),
                seen: self.seen.clone(),
                winner: Some(winner),
                available: None,
                buys_heard_of: 0,
            };
            let arrival = began + period.mul_f64(number as f64 / count as f64);
            self.runtime.as_ref().unwrap().spawn(visit.run(arrival));
            spectators.push(Spectator { client, order_id });
        }
        eventually("every first answer", async || {
            self.assert_none_ended();
            self.seen.first_answers.load(Relaxed) == count * documents.len()
        })
        .await;
        (spectators, began.elapsed())
    }

    pub fn assert_none_ended(&self) {
        let endings = self.seen.endings.lock();
        assert!(endings.is_empty(), "{} ended, the first with {}", endings.len(), endings[0]);
    }
}

impl Drop for Spectators {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

/// One spectator's socket.
struct Visit {
    client: Client,
    subscriptions: Arc<[Message]>,
    seen: Arc<Seen>,
    winner: Option<oneshot::Sender<String>>,
    /// The units that were available in the last push of the stock.
    available: Option<usize>,
    buys_heard_of: usize,
}

impl Visit {
    async fn run(mut self, arrival: Instant) {
        tokio::time::sleep_until(arrival.into()).await;
        let ending = self.follow().await.unwrap_or_else(|error| error.to_string());
        self.seen.endings.lock().push(ending);
    }

    /// Returns the message that ended the socket or one of its subscriptions.
    async fn follow(&mut self) -> anyhow::Result<String> {
        let mut socket = self.client.upgrade().await?.stream;
        socket.send(text(self.client.connection_init())).await?;
        let mut is_answered = vec![false; self.subscriptions.len()];
        while let Some(message) = socket.next().await {
            let message = match message? {
                Message::Text(message) => message,
                Message::Close(frame) => return Ok(format!("{frame:?}")),
                _ => continue,
            };
            if message.as_str() == r#"{"type":"connection_ack"}"# {
                for subscription in self.subscriptions.iter() {
                    socket.feed(subscription.clone()).await?;
                }
                socket.flush().await?;
                continue;
            }
            let id = between(&message, r#"{"type":"next","id":""#, '"');
            // A list of errors would come last.
            let Some(id) = id.filter(|_| !message.ends_with("]}}")) else {
                return Ok(message.to_string());
            };
            if !std::mem::replace(&mut is_answered[id.parse::<usize>()?], true) {
                self.seen.first_answers.fetch_add(1, Relaxed);
            }
            self.note(&message);
        }
        Ok("the end of the connection".into())
    }

    fn note(&mut self, message: &str) {
        if let Some(available) = between(message, r#""available":"#, ',') {
            let available = available.parse().unwrap();
            let bought = self.available.replace(available).map_or(0, |before| before - available);
            if bought > 0 {
                let oldest = self.seen.buys.lock()[self.buys_heard_of];
                self.seen.delays.lock().push(oldest.elapsed());
                self.buys_heard_of += bought;
                self.seen.buys_heard_of.fetch_add(bought, Relaxed);
            }
        } else if let Some(order_id) = between(message, r#""order":{"id":""#, '"')
            && let Some(winner) = self.winner.take()
        {
            winner.send(order_id.into()).ok();
        }
    }
}

fn text(message: Value) -> Message {
    Message::text(message.to_string())
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
