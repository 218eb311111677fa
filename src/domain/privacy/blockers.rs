//! Finds why the shop still needs a person, so that erasing them has to wait.

use uuid::Uuid;

use super::Privacy;
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrorCode},
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::event::EventType,
    infra::db::Conn,
};

/// A webhook that is down can hold back any number of events, so only the oldest are named.
const MAX_EVENTS_NAMED: i64 = 100;

pub enum Blocker {
    UnpaidOrder {
        id: OrderId,
        number: i64,
    },
    /// The shop has not had this `order.paid` event, which brings it the address to ship to.
    UndeliveredPayment {
        event_id: Uuid,
        order_number: String,
    },
    /// The person has a ticket in this sale, which has not closed.
    RunningSale {
        id: SaleId,
    },
}

impl Blocker {
    fn refusal(&self) -> UserError {
        UserErrorCode::InvalidState.because(match self {
            Self::UnpaidOrder { number, .. } => {
                format!("Order {number} is unpaid. Cancel it, or wait until it has ended.")
            }
            Self::UndeliveredPayment { order_number, .. } => format!(
                "The order.paid event of order {order_number} has not been delivered yet, and the \
                 shop needs its address in order to ship."
            ),
            Self::RunningSale { id } => {
                format!("This customer has a ticket in seckill {id}. Wait until that has ended.")
            }
        })
    }
}

/// Fails with one user error for each blocker.
pub(super) fn check_none(blockers: &[Blocker]) -> Result<()> {
    if blockers.is_empty() {
        return Ok(());
    }
    Err(Error::User(blockers.iter().map(Blocker::refusal).collect()))
}

impl Privacy {
    /// All that would keep this customer from being erased now.
    pub async fn blockers(&self, id: CustomerId) -> Result<Vec<Blocker>> {
        let sales_in_redis = self.seckills.running_in_redis_with(id).await?;
        self.find_blockers(&mut *self.infra.db.conn().await?, &[id], sales_in_redis).await
    }

    /// The same for guests, who take part in no sale.
    pub async fn blockers_of_guests(&self, guests: &[CustomerId]) -> Result<Vec<Blocker>> {
        self.find_blockers(&mut *self.infra.db.conn().await?, guests, Vec::new()).await
    }

    /// The caller reads `sales_in_redis` beforehand, so that no Postgres connection is held while
    /// it waits for Redis.
    pub(super) async fn find_blockers(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
        sales_in_redis: Vec<SaleId>,
    ) -> Result<Vec<Blocker>> {
        // Unpaid orders are read before events, so that one that is paid meanwhile is not missed.
        let mut blockers = Vec::new();
        for order in self.orders.unpaid_of(conn, customers).await? {
            blockers.push(Blocker::UnpaidOrder { id: order.id, number: order.number });
        }

        let orders = self.orders.ids_of(conn, customers).await?;
        let undelivered =
            self.events.undelivered_about(conn, EventType::OrderPaid, &orders, MAX_EVENTS_NAMED);
        for event in undelivered.await? {
            let order_number = event.order_number().unwrap_or_default();
            blockers.push(Blocker::UndeliveredPayment { event_id: event.id, order_number });
        }

        let mut sales = self.seckills.running_in_postgres_with(conn, customers).await?;
        sales.extend(sales_in_redis);
        sales.sort();
        sales.dedup();
        blockers.extend(sales.into_iter().map(|id| Blocker::RunningSale { id }));
        Ok(blockers)
    }
}
