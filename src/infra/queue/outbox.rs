//! The outbox: a message commits with the change that causes it, and a relay publishes it.
//!
//! The outbox carries both work for Rushcart's own queues and events for the shop. A shop may bind
//! a queue to the events exchange that refuses messages once it is full. The relay then leaves
//! events in the outbox for a while (a [`Hold`]), and keeps publishing work.
//!
//! Work has its body in its row. An event's row only names the event, whose body is kept in `events`.
//!
//! Of the rows that one statement adds, only the first names the traces of the requests that caused
//! them. A group commit would otherwise store each of its traces once for every other job.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use super::{
    broker::{Broker, REFUSED},
    message::{Message, OutboxEvent, OutboxMessage, Route},
};
use crate::{
    common::error::{Result, Server},
    infra::{
        db::{Db, Statement, Tx, prelude::*, schema::outbox, statement},
        trace::Traces,
    },
};

const BATCH_SIZE: usize = 500;
/// Commits on this instance wake the relay; the poll finds what a crashed instance left behind.
const POLL_EVERY: Duration = Duration::from_secs(2);
/// The pause after a round of the relay. Under load it lets many commits share the next round.
const GATHER_FOR: Duration = Duration::from_millis(10);
/// The first pause before a refused event is retried. It doubles with each further refusal, up to
/// [`LONGEST_HOLD`].
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(30);

/// Which rows the relay takes.
#[derive(Clone, Copy)]
enum RowFilter {
    All,
    OnlyWork,
    OnlyEvents,
}

impl RowFilter {
    /// The query that locks the next rows. Each variant has its own SQL, so that its plan can use
    /// the index that suits it.
    fn sql(self) -> &'static str {
        match self {
            Self::All => {
                "SELECT id, route, is_event, traces,
                     coalesce(body, (SELECT body FROM events WHERE id = event_id)) AS body
                 FROM outbox ORDER BY id LIMIT $limit FOR UPDATE SKIP LOCKED"
            }
            Self::OnlyWork => {
                "SELECT id, route, is_event, traces, body FROM outbox WHERE NOT is_event
                 ORDER BY id LIMIT $limit FOR UPDATE SKIP LOCKED"
            }
            Self::OnlyEvents => {
                "SELECT id, route, is_event, traces,
                     coalesce(body, (SELECT body FROM events WHERE id = event_id)) AS body
                 FROM outbox WHERE is_event ORDER BY id LIMIT $limit FOR UPDATE SKIP LOCKED"
            }
        }
    }
}

#[derive(QueryableByName)]
#[diesel(table_name = outbox)]
struct OutboxRow {
    id: i64,
    /// An event's routing key, or else the name of a work queue.
    route: String,
    is_event: bool,
    /// This is `None` only for an event that somebody has deleted by hand.
    body: Option<String>,
    traces: Option<String>,
}

impl OutboxRow {
    fn into_message(self) -> Option<OutboxMessage> {
        let route = if self.is_event {
            Route::Event { routing_key: self.route }
        } else {
            Route::Work { queue: self.route }
        };
        let traces = self.traces.as_deref().map(Traces::from_text).unwrap_or_default();
        Some(OutboxMessage { route, body: self.body?, traces })
    }
}

/// The column `traces` for this many new rows. `unnest` fills the rest of it with nulls.
fn traces_of_first_row(rows: usize) -> Option<String> {
    Traces::current().to_text().filter(|_| rows > 0)
}

/// What came of publishing some of the outbox's rows.
struct PublishedRows {
    rows_taken: usize,
    /// The messages that the broker refused, which stay in the outbox.
    refused: Vec<OutboxMessage>,
}

pub struct Outbox {
    db: Db,
    broker: Arc<Broker>,
    /// Wakes the relay when a transaction of this instance has added rows.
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

    /// Publishes `message` if `tx` commits.
    pub fn send<M: Message>(&self, tx: &mut Tx, message: &M) -> Result<()> {
        self.send_all(tx, vec![OutboxMessage::work(message)?]);
        Ok(())
    }

    pub fn send_all(&self, tx: &mut Tx, messages: Vec<OutboxMessage>) {
        let routes = messages.iter().map(|message| match &message.route {
            Route::Work { queue } => queue.clone(),
            Route::Event { routing_key } => routing_key.clone(),
        });
        let insert = statement(
            "INSERT INTO outbox (route, is_event, body, traces)
             SELECT * FROM unnest(
                 $routes::text[], $are_events::boolean[], $bodies::text[], $traces::text[]
             )",
        )
        .bind_each("traces", traces_of_first_row(messages.len()))
        .bind_each("routes", routes)
        .bind_each("are_events", messages.iter().map(OutboxMessage::is_event))
        .bind_each("bodies", messages.into_iter().map(|message| message.body));
        self.insert_at_commit(tx, insert);
    }

    /// Publishes these stored events if `tx` commits.
    pub fn send_events(&self, tx: &mut Tx, events: Vec<OutboxEvent>) {
        let insert = statement(
            "INSERT INTO outbox (is_event, event_id, route, traces)
             SELECT true, * FROM unnest($ids::uuid[], $routing_keys::text[], $traces::text[])",
        )
        .bind_each("traces", traces_of_first_row(events.len()))
        .bind_each("ids", events.iter().map(|event| event.id))
        .bind_each("routing_keys", events.into_iter().map(|event| event.routing_key));
        self.insert_at_commit(tx, insert);
    }

    fn insert_at_commit(&self, tx: &mut Tx, insert: Statement) {
        tx.defer(insert);
        let committed = self.committed.clone();
        tx.after_commit(move || committed.notify_one());
    }

    /// Whether this instance holds events back, because RabbitMQ refused the last one that it sent.
    pub fn holds_events(&self) -> bool {
        self.hold.lock().is_some()
    }

    /// The worker that publishes the outbox's rows, for as long as the servers are up.
    pub async fn relay(self: Arc<Self>) -> Result<()> {
        let mut expects_rows = true;
        loop {
            // While the broker is down, this keeps the relay from locking rows in vain.
            self.broker.ready().await?;
            if expects_rows || self.holds_events() || self.has_rows().await? {
                self.retry_events().await?;
                while self.relay_batch().await? {}
                sleep(GATHER_FOR).await;
            }
            expects_rows = timeout(POLL_EVERY, self.committed.notified()).await.is_ok();
        }
    }

    async fn has_rows(&self) -> Result<bool> {
        let any = diesel::select(diesel::dsl::exists(outbox::table.select(outbox::id)));
        Ok(any.get_result(&mut self.db.conn().await?).await?)
    }

    /// Publishes one batch, and returns whether more rows may be waiting.
    async fn relay_batch(&self) -> Result<bool> {
        let filter = if self.holds_events() { RowFilter::OnlyWork } else { RowFilter::All };
        let PublishedRows { rows_taken, refused } = self.relay_rows(filter, BATCH_SIZE).await?;
        if refused.iter().any(OutboxMessage::is_event) {
            tracing::warn!("a queue that is bound to the events exchange is full, so events wait");
            *self.hold.lock() = Some(Hold::new(FIRST_HOLD));
        }
        if refused.iter().any(|message| !message.is_event()) {
            return Err(Server::RabbitMq.unavailable(REFUSED));
        }
        Ok(rows_taken == BATCH_SIZE)
    }

    /// Tries the held events again once their pause is over, and lifts the hold if they go through.
    ///
    /// A refused event still reaches the queues that have room, so each failed retry gives them a
    /// duplicate. To keep duplicates few, this starts with one event, and doubles the number each
    /// time that all are confirmed.
    async fn retry_events(&self) -> Result<()> {
        let ended_hold = self.hold.lock().filter(|hold| hold.until <= Instant::now());
        let Some(ended_hold) = ended_hold else { return Ok(()) };
        let mut limit = 1;
        let next_hold = loop {
            let PublishedRows { rows_taken, refused } =
                self.relay_rows(RowFilter::OnlyEvents, limit).await?;
            if !refused.is_empty() {
                let made_progress = limit > 1;
                let doubled = LONGEST_HOLD.min(2 * ended_hold.length);
                break Some(Hold::new(if made_progress { FIRST_HOLD } else { doubled }));
            }
            if rows_taken < limit || limit >= BATCH_SIZE {
                break None;
            }
            limit *= 2;
        };
        *self.hold.lock() = next_hold;
        Ok(())
    }

    /// Publishes up to `limit` rows, and deletes those that the broker confirms.
    async fn relay_rows(&self, filter: RowFilter, limit: usize) -> Result<PublishedRows> {
        let mut tx = self.db.begin().await?;
        let rows: Vec<OutboxRow> =
            statement(filter.sql()).bind("limit", limit as i64).load(&mut tx).await?;
        let rows_taken = rows.len();
        let mut finished_ids = Vec::new();
        let mut ids = Vec::new();
        let mut messages = Vec::new();
        for row in rows {
            let id = row.id;
            if let Some(message) = row.into_message() {
                ids.push(id);
                messages.push(message);
            } else {
                tracing::error!("an event was deleted before it was published");
                finished_ids.push(id);
            }
        }
        let are_confirmed = self.broker.publish_each(&messages).await?;

        let mut refused = Vec::new();
        for ((id, message), is_confirmed) in ids.into_iter().zip(messages).zip(are_confirmed) {
            if is_confirmed {
                finished_ids.push(id);
            } else {
                refused.push(message);
            }
        }
        if !finished_ids.is_empty() {
            tx.defer(
                statement("DELETE FROM outbox WHERE id = ANY ($ids)").bind("ids", finished_ids),
            );
        }
        tx.commit().await?;
        Ok(PublishedRows { rows_taken, refused })
    }
}
