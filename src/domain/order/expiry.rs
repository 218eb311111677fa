//! The worker that expires unpaid orders, and so gives their stock back.
//!
//! Each round reads the overdue orders and the next deadline from Postgres. Between rounds, the
//! worker polls the `DeadlineSet` in Redis for any earlier deadline that has been set since. So it
//! wakes on time, although it polls Postgres only every few seconds. Without Redis, it relies on
//! that slower poll.
//!
//! An order that fails to expire is recorded in `stuck_orders`, and retried after 30 seconds.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{Timestamptz, Uuid};

use super::{
    Orders,
    deadline_set::DeadlineSet,
    read::Loaded,
    write::{OrderWrites, lock},
};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::OrderId,
        time,
    },
    infra::{
        db::{Db, Locking, Opening, prelude::*, statement},
        halving::{Blame, Halving},
        stats::Metric,
    },
};

const BATCH_SIZE: usize = 500;
const POLL_REDIS_EVERY: Duration = Duration::from_millis(250);
const POLL_POSTGRES_EVERY: Duration = Duration::from_secs(3);
/// The minimum sleep, which prevents a busy loop while an overdue order is locked or stuck.
const SHORTEST_SLEEP: Duration = Duration::from_millis(50);
/// A past deadline is removed from Redis after this long, which allows for clocks that differ.
const FORGET_AFTER: TimeDelta = TimeDelta::seconds(3);

pub async fn run(service: Arc<Orders>) -> Result<()> {
    loop {
        // Read the next deadline before expiring orders, so that a deadline that passes between the
        // two steps is not missed.
        let asked_at = Instant::now();
        let until_next = until_next_deadline(&service.infra.db).await?;
        let next_round = asked_at + until_next.min(POLL_POSTGRES_EVERY);
        let long_past = clock::now() - FORGET_AFTER;
        while expire_batch(&service).await? {}
        service.deadline_set.forget_until(long_past).await;
        wait_for_deadline(&service.deadline_set, next_round).await;
    }
}

#[derive(QueryableByName)]
struct NextDeadline {
    #[diesel(sql_type = Timestamptz)]
    expires_at: DateTime<Utc>,
    #[diesel(sql_type = Timestamptz)]
    now: DateTime<Utc>,
}

/// The time until the next deadline. It is zero while an order is overdue, so that an order that
/// was skipped because it was locked is retried soon.
async fn until_next_deadline(db: &Db) -> Result<Duration> {
    let next: Option<NextDeadline> = statement(
        "SELECT expires_at, now() AS now FROM orders
         WHERE status = 'PENDING_PAYMENT'
           AND NOT EXISTS (SELECT FROM stuck_orders WHERE order_id = orders.id AND retry_at > now())
         ORDER BY expires_at LIMIT 1",
    )
    .get_result(&mut db.conn().await?)
    .await
    .optional()?;
    Ok(next.map_or(Duration::MAX, |next| time::until(next.expires_at, next.now)))
}

async fn wait_for_deadline(deadlines: &DeadlineSet, at_the_latest: Instant) {
    loop {
        let earliest = deadlines.earliest().await;
        let wait = earliest.map_or(Duration::MAX, |due| time::until(due, clock::now()));
        let wait = wait.min(at_the_latest.saturating_duration_since(Instant::now()));
        tokio::time::sleep(wait.clamp(SHORTEST_SLEEP, POLL_REDIS_EVERY)).await;
        if wait <= POLL_REDIS_EVERY {
            return;
        }
    }
}

/// Expires the orders that have been overdue longest. Returns whether there may be more to do at
/// once.
async fn expire_batch(service: &Arc<Orders>) -> Result<bool> {
    let db = &service.infra.db;
    // This runs outside a transaction, so the locks are released at once. `SKIP LOCKED` is here
    // only to leave out orders that another transaction is changing.
    let due: Vec<OrderId> = statement(
        "SELECT id FROM orders
         WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()
           AND NOT EXISTS (SELECT FROM stuck_orders WHERE order_id = orders.id AND retry_at > now())
         ORDER BY expires_at LIMIT $limit FOR NO KEY UPDATE SKIP LOCKED",
    )
    .bind("limit", BATCH_SIZE as i64)
    .returns::<Uuid>()
    .load(&mut db.conn().await?)
    .await?;

    let mut expired = 0;
    let mut halving = Halving::of(&due);
    while let Some(part) = halving.next_part() {
        match db
            .without_long_waits(|opening, locking| expire(service, opening, locking, part))
            .await
        {
            Ok(count) => expired += count,
            Err(error) => match halving.blame(&error) {
                Blame::Outage => return Err(error),
                Blame::Item { position } => mark_stuck(db, due[position], &error).await?,
                Blame::Undecided => {}
            },
        }
    }
    Ok(due.len() == BATCH_SIZE && expired > 0)
}

/// Expires these orders, and returns how many it expired. It skips those that are locked or no
/// longer overdue. `stock_locking` says whether to wait for the locks on their sales and products,
/// or to leave the orders that need a locked row for the next round.
async fn expire(
    service: &Arc<Orders>,
    opening: Opening,
    stock_locking: Locking,
    ids: &[OrderId],
) -> Result<usize> {
    let (mut tx, Loaded { orders: mut overdue, now }) =
        opening.begin_with(async |conn| lock::and_load(conn, ids, Locking::Skip).await).await?;
    overdue.retain(|order| order.is_overdue(now));
    if stock_locking == Locking::Skip {
        let blocked = lock::try_stock(service, &mut tx, Vec::from_iter(&overdue)).await?;
        overdue.retain(|order| !blocked.contains(&order.id));
    }
    let mut writes = OrderWrites::new(service, now);
    for order in &mut overdue {
        writes.expire_if_overdue(order);
    }
    let no_longer_stuck = statement("DELETE FROM stuck_orders WHERE order_id = ANY ($ids)")
        .bind_each("ids", overdue.iter().map(|order| order.id));
    tx.defer(no_longer_stuck);
    writes.defer(&mut tx).await?;
    tx.commit().await?;

    let lag = service.infra.stats.histogram(Metric::ExpiryLag);
    let committed_at = clock::now();
    for order in &overdue {
        lag.record(time::until(committed_at, order.expires_at));
    }
    Ok(overdue.len())
}

async fn mark_stuck(db: &Db, id: OrderId, fault: &Error) -> Result<()> {
    tracing::error!(order = %id, %fault, "an overdue order cannot be expired");
    statement(
        "INSERT INTO stuck_orders (order_id, reason, retry_at)
         VALUES ($id, $reason, now() + '30 seconds')
         ON CONFLICT (order_id) DO UPDATE SET reason = excluded.reason, retry_at = excluded.retry_at",
    )
    .bind("id", id)
    .bind("reason", fault.to_string())
    .execute(&mut db.conn().await?)
    .await?;
    Ok(())
}
