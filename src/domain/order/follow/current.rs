//! A customer's current orders, for the page that shows them as they change.
//!
//! Reads are batched, so the 10,000 winners of a draw cost some dozens of round trips and not
//! 10,000.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types;

use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, OrderId},
        time,
    },
    domain::order::{Order, Status, read},
    infra::{
        Infra,
        batcher::Batch,
        db::{prelude::*, statement},
    },
};

const MAX_UNPAID_SHOWN: i32 = 100;
const MAX_ENDED_SHOWN: i32 = 10;

/// The unpaid orders, nearest deadline first, and then the ended orders, most recently changed
/// first.
pub struct CurrentOrders(pub Vec<Order>);

impl CurrentOrders {
    fn sorted(orders: Vec<Order>) -> Self {
        let (mut unpaid, mut ended): (Vec<_>, Vec<_>) =
            orders.into_iter().partition(|order| order.status == Status::PendingPayment);
        unpaid.sort_by_key(|order| (order.expires_at, order.number));
        ended.sort_by_key(|order| Reverse((order.updated_at(), order.number)));
        unpaid.append(&mut ended);
        Self(unpaid)
    }

    pub fn until_next_deadline(&self) -> Option<Duration> {
        let next = self.0.first().filter(|order| order.status == Status::PendingPayment)?;
        Some(time::until(next.expires_at, clock::now()))
    }
}

/// Comparing the rows is enough, since every change to an order or to its money raises its version.
impl PartialEq for CurrentOrders {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(|order| &order.row).eq(other.0.iter().map(|order| &order.row))
    }
}

/// Reads the current orders of many customers at once.
pub struct CurrentReads(pub Arc<Infra>);

impl Batch for CurrentReads {
    type Key = ();
    type Request = CustomerId;
    type Response = CurrentOrders;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(10);

    async fn run(&self, (): (), customers: Vec<CustomerId>) -> Result<Vec<CurrentOrders>> {
        let _permit = self.0.load_limiter.acquire().await?;
        let mut conn = self.0.db.conn().await?;
        // This uses `row_number()` and not `LIMIT`. With `LIMIT`, the planner may scan all
        // customers' orders in time order to find those of one customer.
        let ids: Vec<OrderId> = statement(
            "SELECT id FROM unnest($customers::uuid[]) AS asked, LATERAL (
                 SELECT id, status, row_number() OVER (
                     PARTITION BY status = 'PENDING_PAYMENT'
                     ORDER BY coalesce(updated_at, ended_at, created_at) DESC, number DESC) AS place
                 FROM orders WHERE customer_id = asked) AS own
             WHERE place <= CASE status
                 WHEN 'PENDING_PAYMENT' THEN $max_unpaid::integer ELSE $max_ended::integer END",
        )
        .bind("customers", customers.clone())
        .bind("max_unpaid", MAX_UNPAID_SHOWN)
        .bind("max_ended", MAX_ENDED_SHOWN)
        .returns::<sql_types::Uuid>()
        .load(&mut conn)
        .await?;

        let mut by_customer = HashMap::<_, Vec<_>>::new();
        if !ids.is_empty() {
            for order in read::load_for_reading(&mut conn, &ids).await? {
                by_customer.entry(order.customer_id).or_default().push(order);
            }
        }
        let own = |customer| by_customer.get(customer).cloned().unwrap_or_default();
        Ok(customers.iter().map(own).map(CurrentOrders::sorted).collect())
    }
}
