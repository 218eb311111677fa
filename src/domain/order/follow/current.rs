//! A customer's current orders, for the page that shows them as they change.
//!
//! They are read when one of them changes and at a deadline.
//! Reads are batched, so the 10,000 winners of a draw cost some dozens of round trips and
//! not 10,000.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types;
use futures_util::{Stream, StreamExt};

use crate::domain::order::{Order, Orders, Status, query};
use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, OrderId},
        time,
    },
    infra::{
        Infra,
        batcher::Batch,
        db::{prelude::*, statement},
        pubsub::Reading,
    },
};

pub(in crate::domain::order) const PACE: Duration = Duration::from_millis(100);
const MOST_UNPAID: i32 = 100;
const MOST_ENDED: i32 = 10;

/// The unpaid orders, the nearest deadline first, and then the others that changed last.
pub(in crate::domain::order) struct CurrentOrders(Vec<Order>);

impl CurrentOrders {
    fn sorted(orders: Vec<Order>) -> Self {
        let (mut unpaid, mut ended): (Vec<_>, Vec<_>) =
            orders.into_iter().partition(|order| order.status == Status::PendingPayment);
        unpaid.sort_by_key(|order| (order.expires_at, order.number));
        ended.sort_by_key(|order| Reverse((order.updated_at(), order.number)));
        unpaid.append(&mut ended);
        Self(unpaid)
    }

    fn until_next_deadline(&self) -> Option<Duration> {
        let next = self.0.first().filter(|order| order.status == Status::PendingPayment)?;
        Some(time::until(next.expires_at, clock::now()))
    }
}

/// The heads are enough, since every change to an order or to its money raises its version.
impl PartialEq for CurrentOrders {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(|order| &order.head).eq(other.0.iter().map(|order| &order.head))
    }
}

impl Orders {
    /// The customer's current orders as they stand, then after each change.
    pub async fn watch_current(
        &self,
        customer: CustomerId,
    ) -> Result<impl Stream<Item = Vec<Order>> + use<>> {
        let reads = self.current_reads.clone();
        let read = move || {
            let reads = reads.clone();
            async move {
                let value = reads.submit((), customer).await?;
                let refresh_in = value.until_next_deadline();
                Ok(Reading { refresh_in, value })
            }
        };
        let watcher = self.current_feeds.watch(topic(customer), None, read).await?;
        Ok(watcher.until(|_| false).map(|current| current.0.clone()))
    }
}

pub(in crate::domain::order) struct CurrentReads(pub Arc<Infra>);

impl Batch for CurrentReads {
    type Key = ();
    type Request = CustomerId;
    type Response = CurrentOrders;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(10);

    async fn run(&self, (): (), customers: Vec<CustomerId>) -> Result<Vec<CurrentOrders>> {
        let _permit = self.0.load_limiter.acquire().await?;
        let mut conn = self.0.db.conn().await?;
        // With LIMIT, the planner may walk everybody's orders by time to find one customer's.
        let ids: Vec<OrderId> = statement(
            "SELECT id FROM unnest(?::uuid[]) AS asked, LATERAL (
                 SELECT id, status, row_number() OVER (
                     PARTITION BY status = 'PENDING_PAYMENT'
                     ORDER BY coalesce(updated_at, ended_at, created_at) DESC, number DESC) AS place
                 FROM orders WHERE customer_id = asked) AS own
             WHERE place <= CASE status WHEN 'PENDING_PAYMENT' THEN ?::integer ELSE ?::integer END",
        )
        .bind_next(customers.clone())
        .bind_next(MOST_UNPAID)
        .bind_next(MOST_ENDED)
        .returns::<sql_types::Uuid>()
        .load(&mut conn)
        .await?;

        let mut by_customer = HashMap::<_, Vec<_>>::new();
        if !ids.is_empty() {
            for order in query::load_for_reading(&mut conn, &ids).await? {
                by_customer.entry(order.customer_id).or_default().push(order);
            }
        }
        let own = |customer| by_customer.get(customer).cloned().unwrap_or_default();
        Ok(customers.iter().map(own).map(CurrentOrders::sorted).collect())
    }
}

pub(in crate::domain::order) fn topic(customer: CustomerId) -> String {
    format!("orders-of:{customer}")
}
