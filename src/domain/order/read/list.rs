//! Lists orders in pages, including for clients that poll for changed orders.

use chrono::{DateTime, Utc};
use diesel::{pg::Pg, sql_types::Timestamptz};

use super::{filter::Filter, load::load_for_reading};
use crate::{
    common::{error::Result, ids::OrderId, time::Timestamp},
    domain::order::{Order, Orders},
    infra::db::{
        Conn,
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::orders,
        statement,
    },
};

/// Where an order stands in a list: the time by which the list is sorted, and the order's id.
pub type OrderKey = TimeKey<OrderId>;
type Request = PageRequest<OrderKey>;

impl Orders {
    /// The orders that match the filter, newest first by [`Filter::sort_time`].
    pub async fn page(&self, filter: Filter, request: Request) -> Result<Page<Order>> {
        let mut conn = self.infra.db.conn().await?;
        let direction = Direction::Descending;
        let mut found = sort_keys(&mut conn, filter.rows(), &filter, &request, direction).await?;
        // These overdue orders have an `updated_at` before `updated_from`, so they sort last.
        let has_room = (found.len() as i64) < request.limit();
        if let Some(overdue) = filter.overdue_rows().filter(|_| has_room) {
            found.extend(sort_keys(&mut conn, overdue, &filter, &request, direction).await?);
        }
        load_page(&mut conn, &request, found).await
    }

    /// The orders that match the filter, oldest first, as an export has them.
    pub async fn oldest_first(&self, filter: Filter, request: Request) -> Result<Page<Order>> {
        let mut conn = self.infra.db.conn().await?;
        let direction = Direction::Ascending;
        let found = sort_keys(&mut conn, filter.rows(), &filter, &request, direction).await?;
        load_page(&mut conn, &request, found).await
    }

    /// A time such that every change dated before it is visible to the queries that follow.
    ///
    /// A change gets its timestamp inside its transaction, which may commit much later. So this is
    /// the start of the oldest transaction that is still open.
    pub async fn settled_until(&self) -> Result<DateTime<Utc>> {
        Ok(statement(
            "SELECT least(now(), min(xact_start)) FROM pg_stat_activity
             WHERE datname = current_database() AND backend_type = 'client backend'",
        )
        .returns::<Timestamptz>()
        .get_result(&mut self.infra.db.conn().await?)
        .await?)
    }
}

/// The cursor comes from the sort keys, because an order may change before it is loaded.
async fn load_page(conn: &mut Conn, request: &Request, keys: Vec<OrderKey>) -> Result<Page<Order>> {
    let page = request.page(keys, |key| *key)?;
    let ids: Vec<_> = page.items.iter().map(|(_, id)| *id).collect();
    Ok(page.with_items(load_for_reading(conn, &ids).await?))
}

/// The sort keys of the `rows` that follow the request's cursor.
pub async fn sort_keys(
    conn: &mut Conn,
    rows: orders::BoxedQuery<'static, Pg>,
    filter: &Filter,
    request: &Request,
    direction: Direction,
) -> Result<Vec<OrderKey>> {
    let mut query = match direction {
        Direction::Ascending => rows.order((filter.sort_time().asc(), orders::id.asc())),
        Direction::Descending => rows.order((filter.sort_time().desc(), orders::id.desc())),
    };
    if let Some(past_cursor) = request.past_cursor((filter.sort_time(), orders::id), direction) {
        query = query.filter(past_cursor);
    }
    let query = query.limit(request.limit()).select((filter.sort_time(), orders::id));
    let keys: Vec<(DateTime<Utc>, OrderId)> = query.load(conn).await?;
    Ok(keys.into_iter().map(|(at, id)| (Timestamp(at), id)).collect())
}
