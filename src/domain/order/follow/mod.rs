//! Subscriptions to orders: the `countdown` to one order's deadline, and a customer's `current`
//! orders.
//!
//! All subscribers to the same data on an instance share one read. It is repeated when a change is
//! announced, and when a deadline passes.

mod countdown;
mod current;
mod order_reads;

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};

pub use self::countdown::Countdown;
use self::{
    countdown::Deadline,
    current::{CurrentOrders, CurrentReads},
    order_reads::OrderReads,
};
use super::{Access, Order};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
    },
    infra::{
        Infra,
        batcher::Batcher,
        pubsub::{Feeds, Reading},
    },
};

/// The least time between two reads of one order's deadline.
const DEADLINE_PACE: Duration = Duration::from_millis(50);
/// The least time between two reads of one customer's orders.
const CURRENT_ORDERS_PACE: Duration = Duration::from_millis(100);

/// The feeds that this instance's subscribers follow.
pub struct Followers {
    infra: Arc<Infra>,
    /// A feed holds `None` if its order does not exist.
    deadlines: Feeds<Option<Deadline>>,
    current_orders: Feeds<CurrentOrders>,
    current_reads: Arc<Batcher<CurrentReads>>,
    order_reads: OrderReads,
}

impl Followers {
    pub(super) fn new(infra: &Arc<Infra>) -> Self {
        Self {
            infra: infra.clone(),
            deadlines: Feeds::new(infra.hub.clone(), DEADLINE_PACE),
            current_orders: Feeds::new(infra.hub.clone(), CURRENT_ORDERS_PACE),
            current_reads: Batcher::new(&infra.tasks, CurrentReads(infra.clone())),
            order_reads: OrderReads::new(infra),
        }
    }

    /// Reads an order that is part of something followed, as a winner's is of their ticket.
    pub async fn order(&self, access: &Access, id: OrderId) -> Result<Option<Order>> {
        let order = self.order_reads.get(id).await?;
        Ok(order.filter(|order| access.reaches(order.customer_id)))
    }

    /// Yields a tick each second and on each change. The stream ends after the first tick whose
    /// status is not PENDING_PAYMENT.
    pub async fn countdown(
        &self,
        access: Access,
        id: OrderId,
    ) -> Result<impl Stream<Item = Countdown> + use<>> {
        countdown::ticks(self.order_reads.clone(), &self.deadlines, access, id).await
    }

    /// Gives the customer's current orders as they stand, and then after each change.
    pub async fn current_orders(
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
        let watcher = self.current_orders.watch(customer_topic(customer), None, read).await?;
        Ok(watcher.until(|_| false).map(|current| current.0.clone()))
    }

    /// Tells the followers on every instance that these orders, of these customers, have changed.
    pub(super) fn notify(&self, orders: &[OrderId], customers: &[CustomerId]) {
        for id in orders {
            self.infra.hub.notify(countdown::topic(*id));
        }
        for id in customers {
            self.infra.hub.notify(customer_topic(*id));
        }
    }
}

fn customer_topic(id: CustomerId) -> String {
    format!("orders-of:{id}")
}
