//! The filter for lists and exports of orders, which also decides their sort order.

use std::fmt;

use chrono::{DateTime, Utc};
use diesel::{
    BoxableExpression,
    dsl::sql,
    pg::Pg,
    sql_types::{Bool, Timestamptz},
};

use crate::{
    common::{
        ids::{CustomerId, SaleId},
        time::Period,
    },
    domain::order::{FulfillmentStatus, Matches, Status},
    infra::db::{prelude::*, schema::orders},
};

type Sql<Type> = Box<dyn BoxableExpression<orders::table, Pg, SqlType = Type>>;

/// An order must meet every condition that is set.
#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub search: Option<Matches>,
    pub number: Option<i64>,
    pub customer_id: Option<CustomerId>,
    pub seckill_id: Option<SaleId>,
    pub discount_code: Option<String>,
    pub status: Option<Status>,
    pub fulfillment_status: Option<FulfillmentStatus>,
    /// Whether to keep only the orders that are due, and have a refund that names no units.
    pub due_in_doubt: bool,
    pub created: Period,
    /// When the order was paid. If this is set, only paid orders match, even if the period has no
    /// bounds.
    pub paid: Option<Period>,
    pub updated_from: Option<DateTime<Utc>>,
}

impl Filter {
    /// The timestamp to sort by. It is the one that the filter restricts, so that each page is one
    /// range of an index. For example, if a filter on `paid` were sorted by `created_at`, the last
    /// page would scan all older orders in case one of them was paid late.
    pub fn sort_time(&self) -> Sql<Timestamptz> {
        match (self.updated_from, self.paid) {
            (Some(_), _) => updated_at(),
            (None, Some(_)) => Box::new(orders::ended_at.assume_not_null()),
            (None, None) => Box::new(orders::created_at),
        }
    }

    pub fn rows(&self) -> orders::BoxedQuery<'static, Pg> {
        let Self {
            search,
            number,
            customer_id,
            seckill_id,
            discount_code,
            status,
            fulfillment_status,
            due_in_doubt,
            created,
            paid,
            updated_from,
        } = self.clone();
        let conditions = [
            search.map(Matches::condition),
            number.map(|number| boxed(orders::number.eq(number))),
            customer_id.map(|id| boxed(orders::customer_id.eq(id))),
            seckill_id.map(|id| boxed(orders::seckill_id.assume_not_null().eq(id))),
            discount_code.map(|code| boxed(orders::discount_code.assume_not_null().eq(code))),
            status.map(reads_as),
            fulfillment_status.map(has_fulfillment_status),
            due_in_doubt.then(|| boxed(orders::due_in_doubt)),
            created.from.map(|from| boxed(orders::created_at.ge(from))),
            created.before.map(|before| boxed(orders::created_at.lt(before))),
            // The status is a literal, since Postgres cannot match a bound value to a partial
            // index.
            paid.map(|_| boxed(sql("status = 'PAID'"))),
            paid.and_then(|paid| paid.from)
                .map(|from| boxed(orders::ended_at.assume_not_null().ge(from))),
            paid.and_then(|paid| paid.before)
                .map(|before| boxed(orders::ended_at.assume_not_null().lt(before))),
            updated_from.map(|from| boxed(updated_at().ge(from))),
        ];
        conditions.into_iter().flatten().fold(orders::table.into_boxed(), QueryDsl::filter)
    }

    /// The overdue orders that `updated_from` should match, but [`Self::rows`] misses. An order
    /// reads as EXPIRED from its deadline on, but its `updated_at` changes only when the expiry
    /// worker gets to it. Returns `None` if `updated_from` is not set.
    pub fn overdue_rows(&self) -> Option<orders::BoxedQuery<'static, Pg>> {
        let from = self.updated_from?;
        let others = Self { updated_from: None, ..self.clone() }.rows();
        Some(
            others
                .filter(is_overdue())
                .filter(orders::expires_at.ge(from))
                .filter(updated_at().lt(from)),
        )
    }
}

/// Describes the filter for the audit log. It leaves out what was searched for, which may be a
/// customer's email.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = [
            self.search.as_ref().map(|_| "found by a search".into()),
            self.number.map(|number| format!("number {number}")),
            self.customer_id.map(|_| "of one customer".into()),
            self.seckill_id.map(|id| format!("of sale {id}")),
            self.discount_code.as_ref().map(|_| "with one discount code".into()),
            self.status.map(|status| status.in_words().into()),
            self.fulfillment_status.map(|status| format!("with the fulfillment status {status}")),
            self.due_in_doubt.then(|| "with a refund that names no units".into()),
            self.created.if_bounded().map(|period| format!("placed {period}")),
            self.paid.map(|period| format!("paid {period}")),
            self.updated_from.map(|from| format!("changed from {from}")),
        ];
        let conditions: Vec<_> = conditions.into_iter().flatten().collect();
        if conditions.is_empty() { f.write_str("all") } else { f.write_str(&conditions.join(", ")) }
    }
}

fn boxed(
    condition: impl BoxableExpression<orders::table, Pg, SqlType = Bool> + 'static,
) -> Sql<Bool> {
    Box::new(condition)
}

/// `OrderRow::updated_at` in SQL. It must match the expression of the index `orders_by_change`.
fn updated_at() -> Sql<Timestamptz> {
    Box::new(sql("coalesce(updated_at, ended_at, created_at)"))
}

/// Matches overdue orders. Without `ARRAY`, the planner estimates that most unpaid orders are
/// overdue, and scans all orders, expecting to fill a page early.
fn is_overdue() -> Sql<Bool> {
    boxed(sql("id = ANY (ARRAY (
        SELECT id FROM orders WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()))"))
}

/// Whether `OrderRow::status_at` gives this status now.
fn reads_as(status: Status) -> Sql<Bool> {
    let stored = orders::status.eq(status);
    match status {
        Status::PendingPayment => boxed(stored.and(orders::expires_at.gt(diesel::dsl::now))),
        Status::Expired => boxed(stored.or(is_overdue())),
        Status::Paid | Status::Cancelled => boxed(stored),
    }
}

/// The status is a literal, so that Postgres can match it to a partial index.
fn has_fulfillment_status(status: FulfillmentStatus) -> Sql<Bool> {
    boxed(sql(&format!("fulfillment_status = '{status}'")))
}
