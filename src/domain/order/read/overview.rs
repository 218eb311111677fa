//! Queries for the dashboard: unpaid orders, stuck orders, and the orders of payments.

use diesel::sql_types::{self, BigInt, Text};

use super::load::load_for_reading;
use crate::{
    common::{
        error::Result,
        ids::OrderId,
        money::{Amount, Currency, Money},
        time::Timestamp,
    },
    domain::{
        order::{Order, Orders},
        payment::PaymentHistory,
    },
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

/// How many orders are unpaid, and what they hold.
#[derive(Default)]
pub struct Unpaid {
    pub orders: i64,
    pub due_within_a_minute: i64,
    pub units: i64,
    /// The sum of their totals in each currency, the shop's default first.
    pub money: Vec<Money>,
}

#[derive(QueryableByName)]
struct UnpaidInCurrency {
    #[diesel(sql_type = Text)]
    currency: Currency,
    #[diesel(sql_type = BigInt)]
    orders: i64,
    #[diesel(sql_type = BigInt)]
    due_within_a_minute: i64,
    #[diesel(sql_type = BigInt)]
    units: i64,
    /// The sum of the totals, capped at `i64::MAX`.
    #[diesel(sql_type = BigInt)]
    total: Amount,
}

/// An overdue order that the worker could not expire.
#[derive(QueryableByName)]
pub struct StuckOrder {
    #[diesel(sql_type = sql_types::Uuid)]
    pub id: OrderId,
    #[diesel(sql_type = BigInt)]
    pub number: i64,
    #[diesel(sql_type = Text)]
    pub reason: String,
}

impl Orders {
    pub async fn unpaid(&self) -> Result<Unpaid> {
        let rows: Vec<UnpaidInCurrency> = statement(
            "SELECT currency, count(*) AS orders,
                    count(*) FILTER (WHERE expires_at < now() + interval '1 minute') AS due_within_a_minute,
                    sum(units) AS units,
                    least(sum(total), 9223372036854775807)::bigint AS total
             FROM orders WHERE status = 'PENDING_PAYMENT' AND expires_at > now()
             GROUP BY currency ORDER BY currency <> $default_currency, currency",
        )
        .bind("default_currency", self.currency)
        .load(&mut self.infra.db.conn().await?)
        .await?;
        let mut unpaid = Unpaid::default();
        for row in rows {
            unpaid.orders += row.orders;
            unpaid.due_within_a_minute += row.due_within_a_minute;
            unpaid.units += row.units;
            unpaid.money.push(row.total.of(row.currency));
        }
        Ok(unpaid)
    }

    /// How many orders are past their deadline and still hold stock, and the oldest such deadline.
    pub async fn overdue(&self) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(expires_at) FROM orders
                   WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()";
        QueueDepth::query(&self.infra.db, sql).await
    }

    pub async fn stuck(&self, limit: i64) -> Result<Vec<StuckOrder>> {
        Ok(statement(
            "SELECT id, number, reason FROM stuck_orders JOIN orders ON id = order_id
             WHERE status = 'PENDING_PAYMENT' ORDER BY expires_at LIMIT $limit",
        )
        .bind("limit", limit)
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
        self.by_ids(&ids).await
    }

    pub async fn by_ids(&self, ids: &[OrderId]) -> Result<Vec<Order>> {
        load_for_reading(&mut *self.infra.db.conn().await?, ids).await
    }
}
