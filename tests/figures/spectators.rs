//! Thousands of shoppers who follow a sale, each on a socket and at an address of their own.
//!
//! They run on a thread of their own, and look for a few words in a message without parsing it. So
//! they neither delay the requests that are being timed, nor take much of the machine.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::request::customer_with_address;
use crate::support::{Client, Instance, TestApp, eventually, json};
use crate::tab::{Subscriptions, Tab};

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
    /// When each spectator who lost a socket had their first result on the next.
    pub back_at: Mutex<Vec<Instant>>,
    /// When each spectator first heard that the sale had ended.
    pub heard_end_at: Mutex<Vec<Instant>>,
    /// Why spectators hear no more, which none should.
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
        self.gather_over(app, &[&app.instance], count, period, sale_id, documents).await
    }

    /// Works like [`Self::gather`], with a load balancer that spreads them over these instances.
    pub async fn gather_over(
        &self,
        app: &TestApp,
        instances: &[&Instance],
        count: usize,
        period: Duration,
        sale_id: &str,
        documents: &[&str],
    ) -> (Vec<Spectator>, Duration) {
        let subscriptions = Subscriptions::new(documents, &json!({ "id": sale_id }));
        let clients = Vec::from_iter((0..count).map(|_| customer_with_address(app)));

        let began = Instant::now();
        let mut spectators = Vec::new();
        for (number, client) in clients.into_iter().enumerate() {
            let (winner, order_id) = oneshot::channel();
            let visit = Visit {
                tab: Tab::new(&client, instances, subscriptions.clone()),
                is_answered: vec![false; documents.len()],
                seen: self.seen.clone(),
                winner: Some(winner),
                available: None,
                buys_heard_of: 0,
                has_heard_end: false,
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

    /// Asserts that neither a socket nor a subscription has ended.
    pub fn assert_none_ended(&self) {
        self.assert_no_subscription_ended();
        assert_eq!(self.seen.back_at.lock().len(), 0, "sockets were lost");
    }

    pub fn assert_no_subscription_ended(&self) {
        let endings = self.seen.endings.lock();
        assert!(endings.is_empty(), "{} ended, the first with {}", endings.len(), endings[0]);
    }
}

impl Drop for Spectators {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

/// One spectator's open page.
struct Visit {
    tab: Tab,
    /// Whether each of the subscriptions has had its first answer.
    is_answered: Vec<bool>,
    seen: Arc<Seen>,
    winner: Option<oneshot::Sender<String>>,
    /// The units that were available in the last push of the stock.
    available: Option<usize>,
    buys_heard_of: usize,
    has_heard_end: bool,
}

impl Visit {
    async fn run(mut self, arrival: Instant) {
        tokio::time::sleep_until(arrival.into()).await;
        let Err(ending) = self.follow().await;
        self.seen.endings.lock().push(ending);
    }

    async fn follow(&mut self) -> Result<Infallible, String> {
        let mut connections = 1;
        loop {
            let message = self.tab.next().await?;
            if self.tab.connections > connections {
                connections = self.tab.connections;
                self.seen.back_at.lock().push(Instant::now());
            }
            let id = between(&message, r#""id":""#, '"').unwrap();
            if !std::mem::replace(&mut self.is_answered[id.parse::<usize>().unwrap()], true) {
                self.seen.first_answers.fetch_add(1, Relaxed);
            }
            self.note(&message);
        }
    }

    fn note(&mut self, message: &str) {
        if let Some(available) = between(message, r#""available":"#, ',') {
            let available = available.parse().unwrap();
            let before = self.available.replace(available).unwrap_or(available);
            let bought = before.saturating_sub(available);
            if !self.has_heard_end && message.contains(r#""state":"ENDED""#) {
                self.has_heard_end = true;
                self.seen.heard_end_at.lock().push(Instant::now());
            }
            if bought > 0
                && let Some(oldest) = self.seen.buys.lock().get(self.buys_heard_of)
            {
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

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
