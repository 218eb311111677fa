//! The countdown to an order's deadline. It ticks from the clock, and reads Postgres only when the
//! order changes and at its deadline.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::{Stream, stream};

use super::order_reads::OrderReads;
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::{CustomerId, OrderId},
        time,
    },
    domain::order::{Access, Status},
    infra::pubsub::{Feeds, Reading},
};

const SECOND: Duration = Duration::from_secs(1);

/// What a countdown needs to know of its order.
#[derive(Clone, Copy, PartialEq)]
pub struct Deadline {
    customer_id: CustomerId,
    status: Status,
    expires_at: DateTime<Utc>,
}

/// One tick of the time that is left to pay.
#[derive(Clone)]
pub struct Countdown {
    pub order_id: OrderId,
    pub status: Status,
    /// The seconds that are left, rounded up.
    pub remaining_seconds: u64,
    pub expires_at: DateTime<Utc>,
    pub server_time: DateTime<Utc>,
}

pub fn topic(id: OrderId) -> String {
    format!("order:{id}")
}

pub async fn ticks(
    orders: OrderReads,
    deadlines: &Feeds<Option<Deadline>>,
    access: Access,
    id: OrderId,
) -> Result<impl Stream<Item = Countdown> + use<>> {
    let read = move || read_deadline(orders.clone(), id);
    let mut watcher = deadlines.watch(topic(id), None, read).await?;
    let deadline = watcher.latest().and_then(|deadline| *deadline);
    if !deadline.is_some_and(|deadline| access.reaches(deadline.customer_id)) {
        return Err(Error::NotFound("There is no order with this id."));
    }
    Ok(stream::unfold(Some((watcher, None)), move |state| async move {
        let (mut watcher, until_this_tick) = state?;
        if let Some(limit) = until_this_tick {
            watcher.changed_within(limit).await;
        }
        let Deadline { status, expires_at, .. } = (*watcher.latest()?)?;
        let server_time = clock::now();
        let is_unpaid = status == Status::PendingPayment;
        let left = if is_unpaid { time::until(expires_at, server_time) } else { Duration::ZERO };
        let remaining_seconds = left.as_secs() + u64::from(left.subsec_nanos() > 0);
        let tick = Countdown { order_id: id, status, remaining_seconds, expires_at, server_time };
        Some((tick, is_unpaid.then_some((watcher, Some(until_next_tick(left))))))
    }))
}

/// The time until the displayed number of seconds next changes. The final tick instead comes from
/// reading the order as EXPIRED, so in the last second this returns a time after the deadline.
fn until_next_tick(left: Duration) -> Duration {
    if left > SECOND { Duration::from_nanos(left.subsec_nanos().into()) } else { left + SECOND }
}

async fn read_deadline(orders: OrderReads, id: OrderId) -> Result<Reading<Option<Deadline>>> {
    let deadline = orders.get(id).await?.map(|order| Deadline {
        customer_id: order.customer_id,
        status: order.status,
        expires_at: order.expires_at,
    });
    let unpaid = deadline.filter(|deadline| deadline.status == Status::PendingPayment);
    let refresh_in = unpaid.map(|deadline| time::until(deadline.expires_at, clock::now()));
    Ok(Reading { value: deadline, refresh_in })
}
