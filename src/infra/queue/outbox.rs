//! The outbox: a message commits with the change that causes it, and a relay publishes it.
//!
//! A shop may bind a queue of its own that refuses events once it is full. Events then wait here,
//! and our own work passes them.

use std::{sync::Arc, time::Duration};

use diesel::sql_types::{BigInt, Bool, Text};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use super::{Broker, Message, OutboxMessage, broker::REFUSED};
use crate::{
    common::error::{Result, Server},
    infra::db::{Db, Tx, prelude::*, schema::outbox, statement},
};

const BATCH: i64 = 500;
/// Commits on this instance wake the relay; the poll finds what a crashed instance left behind.
const POLL_EVERY: Duration = Duration::from_secs(2);
/// Under load, lets many commits share one round of the relay.
const GATHER_FOR: Duration = Duration::from_millis(10);
/// The pause before a refused event is tried again doubles from the first to the longest.
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(30);

const ALL: &str =
    "SELECT id, route, is_event, body FROM outbox ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED";
const WORK: &str = "SELECT id, route, is_event, body FROM outbox WHERE NOT is_event ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED";
const EVENTS: &str = "SELECT id, route, is_event, body FROM outbox WHERE is_event ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED";

pub struct Outbox {
    db: Db,
    broker: Arc<Broker>,
    committed: Arc<Notify>,
    hold: Mutex<Option<Hold>>,
}

/// A pause in sending events.
#[derive(Clone, Copy)]
struct Hold {
    length: Duration,
    until: Instant,
}

impl Hold {
    fn new(length: Duration) -> Self {
        Self { length, until: Instant::now() + length }
    }
}

impl Outbox {
    pub fn new(db: Db, broker: Arc<Broker>) -> Self {
        Self { db, broker, committed: Arc::default(), hold: Mutex::default() }
    }

    pub fn send<M: Message>(&self, tx: &mut Tx, message: &M) -> Result<()> {
        self.send_all(tx, vec![OutboxMessage::work(message)?]);
        Ok(())
    }

    pub fn send_all(&self, tx: &mut Tx, messages: Vec<OutboxMessage>) {
        let insert = statement(
            "INSERT INTO outbox (route, is_event, body)
             SELECT * FROM unnest(?::text[], ?::boolean[], ?::text[])",
        )
        .bind_next_each(messages.iter().map(|message| message.route.clone()))
        .bind_next_each(messages.iter().map(|message| message.is_event))
        .bind_next_each(messages.into_iter().map(|message| message.body));
        tx.defer(insert);
        let committed = self.committed.clone();
        tx.after_commit(move || committed.notify_one());
    }

    /// Whether this instance holds events back, because RabbitMQ refused the last one that it sent.
    pub fn holds_events(&self) -> bool {
        self.hold.lock().is_some()
    }

    pub async fn relay(self: Arc<Self>) -> Result<()> {
        let mut more = true;
        loop {
            // Without this, an outage of the broker would churn the table for nothing.
            self.broker.ready().await?;
            if more || self.holds_events() || self.has_rows().await? {
                self.retry_events().await?;
                while self.relay_batch().await? {}
                sleep(GATHER_FOR).await;
            }
            more = timeout(POLL_EVERY, self.committed.notified()).await.is_ok();
        }
    }

    async fn has_rows(&self) -> Result<bool> {
        let any = diesel::select(diesel::dsl::exists(outbox::table.select(outbox::id)));
        Ok(any.get_result(&mut self.db.conn().await?).await?)
    }

    /// Returns whether there may be more.
    async fn relay_batch(&self) -> Result<bool> {
        let (taken, refused) =
            self.relay_rows(if self.holds_events() { WORK } else { ALL }, BATCH).await?;
        if refused.iter().any(|message| message.is_event) {
            tracing::warn!("a queue that is bound to the events exchange is full, so events wait");
            *self.hold.lock() = Some(Hold::new(FIRST_HOLD));
        }
        if refused.iter().any(|message| !message.is_event) {
            return Err(Server::RabbitMq.unavailable(REFUSED));
        }
        Ok(taken == BATCH as usize)
    }

    /// Each refused event leaves a copy in the queues that have room. So this tries one event, and
    /// twice as many each time that all are taken.
    async fn retry_events(&self) -> Result<()> {
        let due = self.hold.lock().filter(|hold| hold.until <= Instant::now());
        let Some(Hold { length, .. }) = due else { return Ok(()) };
        let mut limit = 1;
        let pause = loop {
            let (taken, refused) = self.relay_rows(EVENTS, limit).await?;
            if !refused.is_empty() {
                break Some(if limit == 1 { LONGEST_HOLD.min(2 * length) } else { FIRST_HOLD });
            }
            if taken < limit as usize || limit >= BATCH {
                break None;
            }
            limit *= 2;
        };
        *self.hold.lock() = pause.map(Hold::new);
        Ok(())
    }

    /// Publishes the rows that `query` takes, and deletes those that the broker confirms. Returns how
    /// many it took, and the ones that the broker refused.
    async fn relay_rows(
        &self,
        query: &'static str,
        limit: i64,
    ) -> Result<(usize, Vec<OutboxMessage>)> {
        let mut tx = self.db.begin().await?;
        let rows: Vec<(i64, OutboxMessage)> = statement(query)
            .bind_next(limit)
            .returns::<(BigInt, (Text, Bool, Text))>()
            .load(&mut tx)
            .await?;
        let (ids, messages): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let confirms = self.broker.publish_each(&messages).await?;
        let (taken, mut confirmed, mut refused) = (ids.len(), Vec::new(), Vec::new());
        for ((id, message), is_confirmed) in ids.into_iter().zip(messages).zip(confirms) {
            if is_confirmed { confirmed.push(id) } else { refused.push(message) }
        }
        if !confirmed.is_empty() {
            tx.defer(statement("DELETE FROM outbox WHERE id = ANY (?)").bind_next(confirmed));
        }
        tx.commit().await?;
        Ok((taken, refused))
    }
}
