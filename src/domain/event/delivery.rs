//! Posts events to the shop's webhook, until each is accepted.
//!
//! Events wait in a table of their own, so a receiver that is down or slow holds up nothing else.
//! An attempt leases its row by moving `next_attempt_at` ahead, and so holds no lock or connection
//! while it waits for the answer.
//!
//! Many attempts are in flight at once, and a new one starts as each ends, so a slow response
//! delays no other event. First attempts and retries run in separate workers, called lanes, so a
//! new event never queues behind retries. New events wait only if the receiver asks for a pause
//! with `Retry-After`.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep},
};
use uuid::Uuid;

use super::webhook::{PostFailure, Webhook};
use crate::{
    common::error::Result,
    infra::{
        Infra,
        db::{Tx, prelude::*, schema::webhook_deliveries, statement},
        stats::Metric,
    },
};

/// How long an attempt keeps its event. If the instance crashes, another retries after this time.
const LEASE: Duration = Duration::from_secs(30);
/// The longest wait between two attempts. It also caps `Retry-After`, so that a mistaken header
/// does little harm.
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// A commit on this instance wakes the worker. Polling finds other instances' events, and retries
/// that have come due.
const POLL_EVERY: Duration = Duration::from_secs(1);
/// The worker sleeps this long after it wakes, so that under load it leases new events and records
/// results in batches.
const GATHER_FOR: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
enum DeliveryLane {
    FirstAttempts,
    Retries,
}

impl DeliveryLane {
    /// How many requests may wait for an answer.
    fn max_in_flight(self) -> usize {
        match self {
            Self::FirstAttempts => 512,
            Self::Retries => 32,
        }
    }
}

/// An event that this instance has leased for one attempt.
#[derive(QueryableByName)]
#[diesel(table_name = webhook_deliveries)]
struct LeasedEvent {
    event_id: Uuid,
    body: String,
}

/// How one attempt to post an event ended.
struct DeliveryAttempt {
    event_id: Uuid,
    result: Result<(), PostFailure>,
}

/// An event that the receiver did not accept.
struct FailedAttempt {
    event_id: Uuid,
    failure: PostFailure,
}

pub(super) struct Deliveries {
    infra: Arc<Infra>,
    webhook: Webhook,
    /// This wakes the lane of first attempts when this instance has committed new events.
    committed: Notify,
    /// The end of the pause that the receiver has asked for.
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
        for lane in [DeliveryLane::FirstAttempts, DeliveryLane::Retries] {
            // Shutdown waits for the requests in flight, or their events would be delivered twice.
            self.infra.tasks.supervise("event webhook", self, move |this| async move {
                this.infra.tasks.run_to_completion(this.clone().deliver(lane)).await?
            });
        }
    }

    /// Stores events for delivery. `ids` and `bodies` are in the same order.
    pub fn enqueue(self: &Arc<Self>, tx: &mut Tx, ids: Vec<Uuid>, bodies: Vec<String>) {
        let insert = statement(
            "INSERT INTO webhook_deliveries (event_id, body)
             SELECT * FROM unnest($ids::uuid[], $bodies::text[])",
        )
        .bind("ids", ids)
        .bind("bodies", bodies);
        tx.defer(insert);
        let this = self.clone();
        tx.after_commit(move || this.committed.notify_one());
    }

    async fn deliver(self: Arc<Self>, lane: DeliveryLane) -> Result<()> {
        let mut in_flight = JoinSet::new();
        let outcome = self.keep_lane_full(lane, &mut in_flight).await;
        // The attempts that are still in flight are recorded even if the lane stopped with an
        // error.
        self.infra.tasks.clone().spawn(async move {
            if let Err(error) = self.record(lane, in_flight.join_all().await).await {
                tracing::warn!(%error, "some events will be delivered again");
            }
        });
        outcome
    }

    /// Starts new attempts as earlier ones end, until shutdown.
    async fn keep_lane_full(
        self: &Arc<Self>,
        lane: DeliveryLane,
        in_flight: &mut JoinSet<DeliveryAttempt>,
    ) -> Result<()> {
        while !self.infra.tasks.is_stopping() {
            let room = lane.max_in_flight() - in_flight.len();
            for event in self.lease(lane, room).await? {
                in_flight.spawn(self.clone().attempt(event));
            }
            let first_ended = tokio::select! {
                Some(attempt) = in_flight.join_next() => Some(attempt),
                () = self.committed.notified(), if lane == DeliveryLane::FirstAttempts => None,
                () = sleep(POLL_EVERY) => None,
                () = self.infra.tasks.stopping() => None,
            };
            sleep(GATHER_FOR).await;
            let mut ended = Vec::from_iter(first_ended.transpose()?);
            while let Some(attempt) = in_flight.try_join_next() {
                ended.push(attempt?);
            }
            let all_failed =
                !ended.is_empty() && ended.iter().all(|attempt| attempt.result.is_err());
            self.record(lane, ended).await?;
            // While every retry fails, there is no point in rushing through the backlog.
            if all_failed && lane == DeliveryLane::Retries {
                sleep(POLL_EVERY).await;
            }
        }
        Ok(())
    }

    /// Posts one event, and notes any pause that the receiver asks for.
    async fn attempt(self: Arc<Self>, event: LeasedEvent) -> DeliveryAttempt {
        let mut result = self.webhook.post(event.event_id, event.body).await;
        if let Err(failure) = &mut result {
            failure.retry_after = failure.retry_after.min(LONGEST_BACKOFF);
            let mut paused_until = self.paused_until.lock();
            *paused_until = (Instant::now() + failure.retry_after).max(*paused_until);
        }
        DeliveryAttempt { event_id: event.event_id, result }
    }

    /// Leases up to `room` events that are due, earliest `next_attempt_at` first.
    async fn lease(&self, lane: DeliveryLane, room: usize) -> Result<Vec<LeasedEvent>> {
        // Retries ignore the pause. Each already has its own `next_attempt_at`, and an admin's
        // manual retry must take effect at once.
        if lane == DeliveryLane::FirstAttempts && *self.paused_until.lock() > Instant::now() {
            return Ok(Vec::new());
        }
        // Postgres uses a partial index only if the statement spells out its condition.
        let sql = match lane {
            DeliveryLane::FirstAttempts => {
                "UPDATE webhook_deliveries
                 SET next_attempt_at = now() + make_interval(secs => $lease_seconds)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries
                     WHERE attempts = 0 AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT $room FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, body"
            }
            DeliveryLane::Retries => {
                "UPDATE webhook_deliveries
                 SET next_attempt_at = now() + make_interval(secs => $lease_seconds)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries
                     WHERE attempts > 0 AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT $room FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, body"
            }
        };
        let lease =
            statement(sql).bind("lease_seconds", LEASE.as_secs_f64()).bind("room", room as i64);
        Ok(lease.load(&mut self.infra.db.conn().await?).await?)
    }

    /// Deletes the events that were accepted, and schedules a retry of the others.
    async fn record(&self, lane: DeliveryLane, attempts: Vec<DeliveryAttempt>) -> Result<()> {
        let mut accepted = Vec::new();
        let mut failed = Vec::new();
        for DeliveryAttempt { event_id, result } in attempts {
            match result {
                Ok(()) => accepted.push(event_id),
                Err(failure) => failed.push(FailedAttempt { event_id, failure }),
            }
        }
        self.infra.stats.counter(Metric::Webhook, "delivered").add(accepted.len() as u64);
        self.infra.stats.counter(Metric::Webhook, "failed").add(failed.len() as u64);
        if !accepted.is_empty() {
            let done =
                webhook_deliveries::table.filter(webhook_deliveries::event_id.eq_any(accepted));
            diesel::delete(done).execute(&mut self.infra.db.conn().await?).await?;
        }
        let Some(first_failed) = failed.first() else { return Ok(()) };
        // Only retries are logged, since first attempts would fill the log while the receiver is
        // down.
        if lane == DeliveryLane::Retries {
            let events = failed.len();
            let reason = &first_failed.failure.reason;
            tracing::warn!(events, reason, "the shop's webhook did not take some events");
        }
        self.schedule_retries(failed).await
    }

    /// Schedules each event's next attempt, with exponential backoff from about a second and with
    /// jitter. The wait is at least the receiver's `Retry-After`.
    ///
    /// If `next_attempt_at` has already passed, an admin asked for a retry during the attempt, so
    /// it is left as it is.
    async fn schedule_retries(&self, failed: Vec<FailedAttempt>) -> Result<()> {
        let retry_after_seconds =
            |attempt: &FailedAttempt| attempt.failure.retry_after.as_secs_f64();
        statement(
            "UPDATE webhook_deliveries SET
                 attempts = attempts + 1,
                 last_error = failed.reason,
                 next_attempt_at = CASE
                     WHEN next_attempt_at <= now() THEN next_attempt_at
                     ELSE now() + make_interval(secs => greatest(
                         least(2 ^ least(attempts, 20), $longest_seconds) * (1 - random() / 4),
                         failed.retry_after_seconds
                     ))
                 END
             FROM unnest($ids::uuid[], $retry_after_seconds::float8[], $reasons::text[])
                 AS failed (id, retry_after_seconds, reason)
             WHERE event_id = failed.id",
        )
        .bind("longest_seconds", LONGEST_BACKOFF.as_secs_f64())
        .bind_each("ids", failed.iter().map(|attempt| attempt.event_id))
        .bind_each("retry_after_seconds", failed.iter().map(retry_after_seconds))
        .bind_each("reasons", failed.into_iter().map(|attempt| attempt.failure.reason))
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }
}
