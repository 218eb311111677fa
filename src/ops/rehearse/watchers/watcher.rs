//! One watcher, who behaves as a page with the graphql-ws client and its default options does. It
//! connects again after a socket is lost, but never repeats a subscription that the shop has ended.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::sleep};

use super::{
    obstacle::Obstacle,
    socket::{ServerMessage, Socket},
};
use crate::ops::rehearse::Rehearsal;

/// How many times in a row graphql-ws tries to connect again.
const MAX_RETRIES: u32 = 5;

/// A subscription's root field, which also serves as its id on the socket.
type Field = &'static str;

const STOCK: Field = "seckillStock";
const TICKET: Field = "seckillMyTicket";
const SUBSCRIPTIONS: [(Field, &str); 2] = [
    (
        STOCK,
        "subscription($id: ID!) { seckillStock(id: $id) {
            state available waitlistLength items { sku available } } }",
    ),
    (
        TICKET,
        "subscription($id: ID!) { seckillMyTicket(id: $id) {
            id status waitlistPosition order { id expiresAt } } }",
    ),
];

/// What has reached a watcher so far, over all of their sockets.
#[derive(Clone, Default)]
pub struct Heard {
    has_stock: bool,
    has_ticket: bool,
    /// When they first heard that the sale had ended.
    pub end_at: Option<Instant>,
    /// When they first heard that they had an order.
    pub order_at: Option<Instant>,
    /// How many of their sockets the shop has acknowledged.
    pub sockets: u32,
    /// The ids of the subscriptions that the shop has ended.
    pub ended: Vec<String>,
    pub gave_up: Option<Obstacle>,
}

impl Heard {
    pub fn has_first_answers(&self) -> bool {
        self.has_stock && self.has_ticket
    }

    pub fn awaits_first_answers(&self) -> bool {
        self.still_listens() && !self.has_first_answers()
    }

    /// Whether they have yet to hear of the sale's end, or as a winner of their order.
    pub fn awaits_news(&self, has_won: bool) -> bool {
        self.still_listens() && (self.end_at.is_none() || has_won && self.order_at.is_none())
    }

    fn still_listens(&self) -> bool {
        self.gave_up.is_none() && self.ended.is_empty()
    }

    fn note(&mut self, message: ServerMessage) -> Result<(), Obstacle> {
        match message {
            ServerMessage::Next { id, payload } => {
                check_for_cap(&payload["errors"])?;
                if payload["errors"].is_null() {
                    self.note_value(&id, &payload["data"][&id]);
                }
            }
            ServerMessage::Error { id, payload } => {
                check_for_cap(&payload)?;
                self.ended.push(id);
            }
            ServerMessage::Complete { id } => self.ended.push(id),
            ServerMessage::ConnectionAck | ServerMessage::Ping | ServerMessage::Pong => {}
        }
        Ok(())
    }

    fn note_value(&mut self, field: &str, value: &Value) {
        if field == STOCK {
            self.has_stock = true;
            if value["state"] == "ENDED" {
                self.end_at.get_or_insert_with(Instant::now);
            }
        } else {
            self.has_ticket = true;
            if value["order"].is_object() {
                self.order_at.get_or_insert_with(Instant::now);
            }
        }
    }
}

/// A subscription that a limit refuses is no fault of the shop's, since a real crowd has many
/// addresses.
fn check_for_cap(errors: &Value) -> Result<(), Obstacle> {
    if errors[0]["extensions"]["code"] == "RATE_LIMITED" {
        return Err(Obstacle::AddressCap);
    }
    Ok(())
}

pub struct Watcher {
    rehearsal: Arc<Rehearsal>,
    shopper: usize,
    sale_id: String,
    pub heard: Mutex<Heard>,
}

impl Watcher {
    pub(super) fn new(rehearsal: Arc<Rehearsal>, shopper: usize, sale_id: &str) -> Self {
        Self { rehearsal, shopper, sale_id: sale_id.into(), heard: Mutex::default() }
    }

    /// Watches until the watcher gives up. `arrivals` limits how many open their first socket at
    /// once. Nothing limits those who reconnect, as nothing would in a real crowd.
    pub async fn watch(self: Arc<Self>, arrivals: Arc<Semaphore>) {
        // Each try goes to the next instance, as it would behind a load balancer.
        let mut turn = self.shopper;
        let mut opened = {
            let _permit = arrivals.acquire().await;
            self.open(turn).await
        };
        let mut retries = 0;
        loop {
            let Err(obstacle) = match opened {
                Ok(socket) => {
                    retries = 0;
                    self.follow(socket).await
                }
                Err(obstacle) => Err(obstacle),
            };
            if !obstacle.may_pass() || retries == MAX_RETRIES {
                self.heard.lock().gave_up = Some(obstacle);
                return;
            }
            sleep(pause_after(retries)).await;
            retries += 1;
            turn += 1;
            opened = self.open(turn).await;
        }
    }

    async fn open(&self, turn: usize) -> Result<Socket, Obstacle> {
        let Rehearsal { api, shoppers, .. } = &*self.rehearsal;
        let bearer = shoppers[self.shopper].bearer.as_deref().unwrap_or_default();
        // The future is boxed, so that a watcher does not go on holding the handshake's memory.
        let socket = Box::pin(Socket::open(&api.http, api.endpoint_at(turn), bearer)).await?;
        self.heard.lock().sockets += 1;
        Ok(socket)
    }

    /// Subscribes, and notes what comes until the socket is lost.
    async fn follow(&self, mut socket: Socket) -> Result<Infallible, Obstacle> {
        for (field, document) in SUBSCRIPTIONS {
            let has_ended = self.heard.lock().ended.iter().any(|id| id == field);
            if !has_ended {
                socket.subscribe(field, document, json!({ "id": self.sale_id })).await?;
            }
        }
        loop {
            let message = socket.receive().await?;
            self.heard.lock().note(message)?;
        }
    }
}

/// The pause of graphql-ws, which doubles from 1 s and has between 0.3 and 3 s added at random.
fn pause_after(retries: u32) -> Duration {
    Duration::from_secs(1 << retries) + Duration::from_millis(rand::random_range(300..3_000))
}
