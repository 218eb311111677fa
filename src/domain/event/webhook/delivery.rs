//! Posts events to the shop's webhook, until each is accepted.
//!
//! Events wait in a table of their own, so a receiver that is down or slow holds up nothing else.
//! An attempt leases its row by moving `next_attempt_at` ahead, and so holds no lock or connection
//! while it waits for the answer.
//!
//! Many attempts are in flight at once, and a new one starts as each ends, so a slow response
//! delays no other event. First attempts and retries run in separate workers, called lanes, so a
//! new event never queues behind retries. New events wait only if the receiver asks for a pause
//! with `Retry-After`. That pause holds for all instances, and any success ends it.

use std::{sync::Arc, time::Duration};

use diesel::sql_types::{Nullable, Text};
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use uuid::Uuid;

use super::{
    endpoint::{Endpoint, PostFailure},
    registration::Pause,
};
use crate::{
    common::{clock, error::Result},
    infra::{
        Infra,
        db::{Conn, prelude::*, schema::webhook_deliveries, statement},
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
/// The least time from the start of one round of leasing and recording to the next. Each round
/// costs Postgres two commits, so under load many events should share one.
const ROUND: Duration = Duration::from_millis(25);
/// The same while more events are due than a round can start.
const ROUND_WITH_BACKLOG: Duration = Duration::from_millis(5);
/// Attempts that start together each open a connection, which then stays in the pool. With this
/// limit, only a slow receiver makes a lane open as many as it may have in flight.
const MOST_STARTS_IN_A_ROUND: usize = 200;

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
    /// This is `None` only for an event that somebody has deleted by hand.
    #[diesel(sql_type = Nullable<Text>)]
    body: Option<String>,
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

pub struct Deliveries {
    infra: Arc<Infra>,
    endpoint: Endpoint,
    /// This wakes the lane of first attempts when this instance has committed new events.
    committed: Notify,
}

impl Deliveries {
    pub fn new(infra: &Arc<Infra>, endpoint: Endpoint) -> Arc<Self> {
        Arc::new(Self { infra: infra.clone(), endpoint, committed: Notify::new() })
    }

    pub fn start_workers(self: &Arc<Self>) {
        for lane in [DeliveryLane::FirstAttempts, DeliveryLane::Retries] {
            // Shutdown waits for the requests in flight, or their events would be delivered twice.
            self.infra.tasks.supervise("event webhook", self, move |this| async move {
                this.infra.tasks.run_to_completion(this.clone().deliver(lane)).await?
            });
        }
    }

    /// Tells the lane of first attempts that new events have committed.
    pub fn wake(&self) {
        self.committed.notify_one();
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
            let room = MOST_STARTS_IN_A_ROUND.min(lane.max_in_flight() - in_flight.len());
            let began_at = Instant::now();
            let leased = self.lease(lane, room).await?;
            let round = if leased.len() == room { ROUND_WITH_BACKLOG } else { ROUND };
            for event in leased {
                in_flight.spawn(self.clone().attempt(event));
            }
            let first_ended = tokio::select! {
                Some(attempt) = in_flight.join_next() => Some(attempt),
                () = self.committed.notified(), if lane == DeliveryLane::FirstAttempts => None,
                () = sleep(POLL_EVERY) => None,
                () = self.infra.tasks.stopping() => None,
            };
            match lane {
                DeliveryLane::FirstAttempts => sleep_until(began_at + round).await,
                // The first answer alone must not decide whether all retries are failing.
                DeliveryLane::Retries => sleep(round).await,
            }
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

    async fn attempt(self: Arc<Self>, event: LeasedEvent) -> DeliveryAttempt {
        let LeasedEvent { event_id, body } = event;
        let Some(body) = body else {
            tracing::error!(%event_id, "an event was deleted before it was posted");
            return DeliveryAttempt { event_id, result: Ok(()) };
        };
        let mut result = self.endpoint.post(event_id, body).await;
        if let Err(failure) = &mut result {
            failure.retry_after = failure.retry_after.min(LONGEST_BACKOFF);
        }
        DeliveryAttempt { event_id, result }
    }

    /// Leases up to `room` events that are due, earliest `next_attempt_at` first.
    async fn lease(&self, lane: DeliveryLane, room: usize) -> Result<Vec<LeasedEvent>> {
        // Retries ignore the pause. Each already has its own `next_attempt_at`, and one that
        // succeeds shows that the receiver is back.
        // Postgres uses a partial index only if the statement spells out its condition.
        let sql = match lane {
            DeliveryLane::FirstAttempts => {
                "UPDATE webhook_deliveries
                 SET next_attempt_at = now() + make_interval(secs => $lease_seconds)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries
                     WHERE attempts = 0 AND next_attempt_at <= now()
                       AND NOT EXISTS (SELECT FROM event_webhook WHERE paused_until > now())
                     ORDER BY next_attempt_at LIMIT $room FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, (SELECT body FROM events WHERE id = event_id)"
            }
            DeliveryLane::Retries => {
                "UPDATE webhook_deliveries
                 SET next_attempt_at = now() + make_interval(secs => $lease_seconds)
                 WHERE event_id = ANY (ARRAY(
                     SELECT event_id FROM webhook_deliveries
                     WHERE attempts > 0 AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT $room FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event_id, (SELECT body FROM events WHERE id = event_id)"
            }
        };
        let lease =
            statement(sql).bind("lease_seconds", LEASE.as_secs_f64()).bind("room", room as i64);
        Ok(lease.load(&mut self.infra.db.conn().await?).await?)
    }

    /// Deletes the deliveries that were accepted, and schedules a retry of the others.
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
            let conn = self.infra.db.conn().await?;
            tokio::try_join!(delete_accepted(&conn, accepted), Pause::end(&conn))?;
        }
        let Some(first_failed) = failed.first() else { return Ok(()) };
        // Only retries are logged, since first attempts would fill the log while the receiver is
        // down.
        if lane == DeliveryLane::Retries {
            let events = failed.len();
            let reason = &first_failed.failure.reason;
            tracing::warn!(events, reason, "the shop's webhook did not take some events");
        }
        // The pause comes first, so that a failing event is never listed without it.
        if let Some(pause) = longest_pause(&failed) {
            pause.begin(&mut *self.infra.db.conn().await?).await?;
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

async fn delete_accepted(mut conn: &Conn, ids: Vec<Uuid>) -> Result<()> {
    let accepted = webhook_deliveries::table.filter(webhook_deliveries::event_id.eq_any(ids));
    diesel::delete(accepted).execute(&mut conn).await?;
    Ok(())
}

/// The longest pause that the receiver asked for in these answers, if it asked for any.
fn longest_pause(failed: &[FailedAttempt]) -> Option<Pause> {
    let failures = failed.iter().map(|attempt| &attempt.failure);
    let longest = failures.max_by_key(|failure| failure.retry_after)?;
    (!longest.retry_after.is_zero()).then(|| Pause {
        until: clock::now() + longest.retry_after,
        reason: longest.reason.clone(),
    })
}
