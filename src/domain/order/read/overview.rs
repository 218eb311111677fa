//! Queries for the dashboard: unpaid orders, stuck orders, and search.

use diesel::sql_types::{self, BigInt, Text};

use crate::domain::order::{Order, Orders, query::load_for_reading};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
        money::Amount,
        time::Timestamp,
    },
    domain::payment::PaymentHistory,
    infra::{
        db::{
            page::{Direction, Page, PageRequest, TimeKey},
            prelude::*,
            schema::orders,
            statement,
        },
        queue::QueueDepth,
    },
};

/// What unpaid orders hold.
#[derive(Queryable)]
pub struct Unpaid {
    pub orders: i64,
    pub due_within_a_minute: i64,
    pub units: i64,
    pub money: Amount,
}

/// An overdue order that the worker could not expire.
#[derive(Queryable)]
pub struct Stuck {
    pub id: OrderId,
    pub number: i64,
    pub reason: String,
}

impl Orders {
    pub async fn unpaid(&self) -> Result<Unpaid> {
        Ok(statement(
            "SELECT count(*), count(*) FILTER (WHERE expires_at < now() + interval '1 minute'),
                 coalesce(sum(units), 0), least(coalesce(sum(total), 0), 9223372036854775807)::bigint
             FROM orders WHERE status = 'PENDING_PAYMENT' AND expires_at > now()",
        )
        .returns::<(BigInt, BigInt, BigInt, BigInt)>()
        .get_result(&mut self.infra.db.conn().await?)
        .await?)
    }

    /// Orders that are past their deadline and still hold stock.
    pub async fn overdue(&self) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(expires_at) FROM orders
                   WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()";
        QueueDepth::query(&self.infra.db, sql).await
    }

    pub async fn stuck(&self, limit: i64) -> Result<Vec<Stuck>> {
        Ok(statement(
            "SELECT id, number, reason FROM stuck_orders JOIN orders ON id = order_id
             WHERE status = 'PENDING_PAYMENT' ORDER BY expires_at LIMIT ?",
        )
        .bind_next(limit)
        .returns::<(sql_types::Uuid, BigInt, Text)>()
        .load(&mut self.infra.db.conn().await?)
        .await?)
    }

    /// Unpaid orders, the nearest deadline first.
    pub async fn by_deadline(&self, request: PageRequest<TimeKey<OrderId>>) -> Result<Page<Order>> {
        let mut query = orders::table
            .filter(diesel::dsl::sql::<sql_types::Bool>(
                "status = 'PENDING_PAYMENT' AND expires_at > now()",
            ))
            .order((orders::expires_at, orders::id))
            .limit(request.limit())
            .select(orders::id)
            .into_boxed();
        if let Some(past_cursor) =
            request.past_cursor((orders::expires_at, orders::id), Direction::Ascending)
        {
            query = query.filter(past_cursor);
        }
        let mut conn = self.infra.db.conn().await?;
        let ids = query.load(&mut conn).await?;
        let found = load_for_reading(&mut conn, &ids).await?;
        request.page(found, |order| (Timestamp(order.expires_at), order.id))
    }

    /// The orders that these payments are for.
    pub async fn of_payments(&self, payments: &[PaymentHistory]) -> Result<Vec<Order>> {
        let ids = Vec::from_iter(payments.iter().filter_map(|payment| payment.order_id));
        load_for_reading(&mut *self.infra.db.conn().await?, &ids).await
    }

    /// The orders with exactly this number, id, customer id or payment reference; and if
    /// `by_person`, those of the customers with this email or subject.
    pub async fn matching(&self, text: &str, by_person: bool) -> Result<Vec<OrderId>> {
        let person = by_person.then(|| text.to_owned());
        Ok(statement(
            "SELECT id FROM orders WHERE number = ? OR id = ?
             UNION SELECT orders.id FROM orders JOIN customers ON customers.id = customer_id
                   WHERE lower(email) = lower(?) OR subject = ? OR customers.id = ?
             UNION SELECT order_id FROM payments WHERE reference = ? AND order_id IS NOT NULL",
        )
        .bind_next(text.trim_start_matches('#').parse::<i64>().unwrap_or_default())
        .bind_next(text.parse::<OrderId>().unwrap_or_default())
        .bind_next(person.clone())
        .bind_next(person)
        .bind_next(text.parse::<CustomerId>().unwrap_or_default())
        .bind_next(text.to_owned())
        .returns::<sql_types::Uuid>()
        .load(&mut self.infra.db.conn().await?)
        .await?)
    }
}
