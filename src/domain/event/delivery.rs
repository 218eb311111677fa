//! Posts events to the shop's webhook, until each is accepted.
//!
//! They wait in a table of their own, so a receiver that is down or slow holds up nothing else. An
//! attempt takes a lease on its row and holds no lock or connection while it waits.
//!
//! Attempts are a sliding window: each answer makes room for the next event, so a slow one holds
//! up no other. Retries have a window of their own, so a new event never queues behind them.
//! A receiver that asks for a pause, with `Retry-After`, holds up the new events too.

use std::{sync::Arc, time::Duration};

use diesel::sql_types;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep},
};
use uuid::Uuid;

use super::webhook::{Failure, Webhook};
use crate::{
    common::error::Result,
    infra::{
        Infra,
        db::{Tx, prelude::*, schema::webhook_deliveries, statement},
        stats::Metric,
    },
};

/// If an instance dies during an attempt, another makes the next one after this.
const LEASE: Duration = Duration::from_secs(30);
/// Also the longest pause that a receiver gets, so that a mistaken header does little harm.
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// Commits on this instance wake the worker; the poll finds retries that have come due.
const POLL_EVERY: Duration = Duration::from_secs(1);
/// Under load, lets many events and answers share one round of statements.
const GATHER_FOR: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    FirstAttempts,
    Retries,
}

impl Lane {
    /// How many requests may wait for an answer.
    fn window(self) -> usize {
        match self {
            Self::FirstAttempts => 512,
            Self::Retries => 32,
        }
    }
}

/// An event's id, and why the receiver did not take it, if it did not.
type Answer = (Uuid, Result<(), Failure>);

pub(super) struct Deliveries {
    infra: Arc<Infra>,
    webhook: Webhook,
    committed: Notify,
    paused_until: Mutex<Instant>,
}

impl Deliveries {
    pub fn new(infra: &Arc<Infra>, webhook: Webhook) -> Arc<Self> {
        Arc::new(Self {
            infra: infra.clone(),
            webhook,
            committed: Notify::new(),
            paused_until: Mutex::new(Instant::now()),
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        for lane in [Lane::FirstAttempts, Lane::Retries] {
            // Shutdown waits for the answers, or the receiver would get those events again.
            self.infra.tasks.supervise("event webhook", self, move |this| async move {
                this.infra.tasks.finish(this.clone().deliver(lane)).await?
            });
        }
    }

    pub fn enqueue(self: &Arc<Self>, tx: &mut Tx, ids: Vec<Uuid>, bodies: Vec<String>) {
        let insert = statement(
            "INSERT INTO webhook_deliveries (event_id, body)
             SELECT * FROM unnest(?::uuid[], ?::text[])",
        )
        .bind_next(ids)
        .bind_next(bodies);
        tx.defer(insert);
        let this = self.clone();
        tx.after_commit(move || this.committed.notify_one());
    }

    async fn deliver(self: Arc<Self>, lane: Lane) -> Result<()> {
        let mut in_flight = JoinSet::new();
        let outcome = self.slide(lane, &mut in_flight).await;
        // After an error too, the requests under way get their answers.
        self.infra.tasks.clone().spawn(async move {
            if let Err(error) = self.record(lane, in_flight.join_all().await).await {
                tracing::warn!(%error, "some events will be delivered again");
            }
        });
        outcome
    }

    /// Keeps the window full until shutdown.
    async fn slide(self: &Arc<Self>, lane: Lane, in_flight: &mut JoinSet<Answer>) -> Result<()> {
        while !self.infra.tasks.is_stopping() {
            for (id, body) in self.lease(lane, lane.window() - in_flight.len()).await? {
                let this = self.clone();
                in_flight.spawn(async move { (id, this.post(id, body).await) });
            }
            let first = tokio::select! {
                Some(answer) = in_flight.join_next() => Some(answer),
                () = self.committed.notified(), if lane == Lane::FirstAttempts => None,
                () = sleep(POLL_EVERY) => None,
                () = self.infra.tasks.stopping() => None,
            };
            sleep(GATHER_FOR).await;
            let answers = first.into_iter().chain(std::iter::from_fn(|| in_flight.try_join_next()));
            let answers = answers.collect::<Result<Vec<Answer>, _>>()?;
            let is_down = !answers.is_empty() && answers.iter().all(|(_, answer)| answer.is_err());
            self.record(lane, answers).await?;
            // While every retry fails, there is no point in rushing through the backlog.
            if is_down && lane == Lane::Retries {
                sleep(POLL_EVERY).await;
            }
        }
        Ok(())
    }

    async fn post(&self, id: Uuid, body: String) -> Result<(), Failure> {
        self.webhook.post(id, body).await.map_err(|mut failure| {
            failure.retry_after = failure.retry_after.min(LONGEST_BACKOFF);
            let mut paused_until = self.paused_until.lock();
            *paused_until = (Instant::now() + failure.retry_after).max(*paused_until);
            failure
        })
    }

    async fn lease(&self, lane: Lane, room: usize) -> Result<Vec<(Uuid, String)>> {
        // An event that has failed has its own time to wait, which an admin may cut short.
        if lane == Lane::FirstAttempts && *self.paused_until.lock() > Instant::now() {
            return Ok(Vec::new());
        }
        // Postgres uses a partial index only if the statement spells out its condition.
        let sql = match lane {
            Lane::FirstAttempts => {
                "UPDATE webhook_deliveries SET next_attempt_at = now() + make_interval(secs => ?)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries WHERE attempts = 0 AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT ? FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, body"
            }
            Lane::Retries => {
                "UPDATE webhook_deliveries SET next_attempt_at = now() + make_interval(secs => ?)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries WHERE attempts > 0 AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT ? FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, body"
            }
        };
        let lease = statement(sql).bind_next(LEASE.as_secs_f64()).bind_next(room as i64);
        let lease = lease.returns::<(sql_types::Uuid, sql_types::Text)>();
        Ok(lease.load(&mut self.infra.db.conn().await?).await?)
    }

    async fn record(&self, lane: Lane, answers: Vec<Answer>) -> Result<()> {
        let (mut taken, mut failed) = (Vec::new(), Vec::new());
        for (id, answer) in answers {
            match answer {
                Ok(()) => taken.push(id),
                Err(failure) => failed.push((id, failure)),
            }
        }
        self.infra.stats.counter(Metric::Webhook, "delivered").add(taken.len() as u64);
        self.infra.stats.counter(Metric::Webhook, "failed").add(failed.len() as u64);
        if !taken.is_empty() {
            let done = webhook_deliveries::table.filter(webhook_deliveries::event_id.eq_any(taken));
            diesel::delete(done).execute(&mut self.infra.db.conn().await?).await?;
        }
        let Some((_, Failure { reason, .. })) = failed.first() else { return Ok(()) };
        // First attempts would fill the log while the receiver is down.
        if lane == Lane::Retries {
            let events = failed.len();
            tracing::warn!(events, reason, "the shop's webhook did not take some events");
        }
        // The wait doubles from about a second, with jitter. An event that is due already was
        // retried by an admin during this attempt, and stays due.
        statement(
            "UPDATE webhook_deliveries SET attempts = attempts + 1, last_error = failed.reason,
                 next_attempt_at = CASE WHEN next_attempt_at <= now() THEN next_attempt_at
                     ELSE now() + make_interval(secs => greatest(
                         least(2 ^ least(attempts, 20), ?) * (1 - random() / 4), failed.retry_after)) END
             FROM unnest(?::uuid[], ?::float8[], ?::text[]) AS failed (id, retry_after, reason)
             WHERE event_id = failed.id",
        )
        .bind_next(LONGEST_BACKOFF.as_secs_f64())
        .bind_next_each(failed.iter().map(|(id, _)| *id))
        .bind_next_each(failed.iter().map(|(_, failure)| failure.retry_after.as_secs_f64()))
        .bind_next_each(failed.into_iter().map(|(_, failure)| failure.reason))
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }
}
