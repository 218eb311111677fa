//! The countdown to an order's deadline. It ticks from the clock, and reads Postgres only when the
//! order changes and at its deadline.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{Stream, stream};

use crate::domain::order::{Access, Orders, Status, model::Head, query};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::{CustomerId, OrderId},
        time,
    },
    infra::{
        db::{self, prelude::*, schema::orders},
        pubsub::Reading,
    },
};

pub(in crate::domain::order) const PACE: Duration = Duration::from_millis(50);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub(in crate::domain::order) struct Deadline {
    customer_id: CustomerId,
    status: Status,
    expires_at: DateTime<Utc>,
}

pub struct Countdown {
    pub order_id: OrderId,
    pub status: Status,
    pub remaining_seconds: u64,
    pub expires_at: DateTime<Utc>,
    pub server_time: DateTime<Utc>,
}

impl Orders {
    /// A tick each second and on each change, ending with the first that is not PENDING_PAYMENT.
    pub async fn countdown(
        self: &Arc<Self>,
        access: Access,
        id: OrderId,
    ) -> Result<impl Stream<Item = Countdown> + use<>> {
        let this = self.clone();
        let mut watcher =
            self.deadlines.watch(topic(id), None, move || this.clone().read_deadline(id)).await?;
        let reachable = watcher
            .latest()
            .and_then(|deadline| *deadline)
            .is_some_and(|deadline| access.reaches(deadline.customer_id));
        if !reachable {
            return Err(Error::NotFound("There is no order with this id."));
        }
        Ok(stream::unfold(Some((watcher, Duration::ZERO)), move |state| async move {
            let (mut watcher, wait) = state?;
            tokio::time::timeout(wait, watcher.changed()).await.ok();
            let Deadline { status, expires_at, .. } = (*watcher.latest()?)?;
            let (server_time, waiting) = (clock::now(), status == Status::PendingPayment);
            let left = if waiting { time::until(expires_at, server_time) } else { Duration::ZERO };
            let remaining_seconds = left.as_secs() + u64::from(left.subsec_nanos() > 0);
            // The next tick falls where the number changes. The last one comes from Postgres.
            let next = if left > SECOND {
                Duration::from_nanos(left.subsec_nanos().into())
            } else {
                left + SECOND
            };
            let tick =
                Countdown { order_id: id, status, remaining_seconds, expires_at, server_time };
            Some((tick, waiting.then_some((watcher, next))))
        }))
    }

    async fn read_deadline(self: Arc<Self>, id: OrderId) -> Result<Reading<Option<Deadline>>> {
        let _permit = self.infra.load_limiter.acquire().await?;
        let mut conn = self.infra.db.conn().await?;
        let read = || orders::table.find(id).select((Head::as_select(), db::clock_timestamp()));
        let row: Option<(Head, DateTime<Utc>)> = read().get_result(&mut conn).await.optional()?;
        let Some((mut head, now)) = row else {
            return Ok(Reading { value: None, refresh_in: None });
        };
        if query::wait_if_overdue(&mut conn, vec![&head], now).await? {
            (head, _) = read().get_result::<(Head, DateTime<Utc>)>(&mut conn).await?;
        }
        let (status, Head { customer_id, expires_at, .. }) = (head.status_at(now), head);
        let refresh_in = (status == Status::PendingPayment).then(|| time::until(expires_at, now));
        Ok(Reading { value: Some(Deadline { customer_id, status, expires_at }), refresh_in })
    }
}

pub(in crate::domain::order) fn topic(id: OrderId) -> String {
    format!("order:{id}")
}
