//! Reads whole orders: their rows, customers, lines, payments and parcels.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use crate::{
    common::{error::Result, ids::OrderId},
    domain::{
        account::Customer,
        order::{Order, OrderLine, Parcel, model::OrderRow},
        payment::PaymentHistory,
    },
    infra::db::{
        self, Conn, Json,
        prelude::*,
        schema::{customers, order_lines, orders},
    },
};

pub struct Loaded {
    /// The orders as they are stored, so an overdue one is still unpaid.
    pub orders: Vec<Order>,
    /// Postgres's clock when they were read.
    pub now: DateTime<Utc>,
}

impl Loaded {
    pub fn has_overdue(&self) -> bool {
        self.orders.iter().any(|order| order.is_overdue(self.now))
    }

    /// The orders as a reader must see them, with overdue ones as EXPIRED. It makes no query unless
    /// one is overdue.
    pub async fn for_reading(self, conn: &mut Conn) -> Result<Vec<Order>> {
        if !self.has_overdue() {
            return Ok(self.orders);
        }
        let Self { orders: stored, now } = self;
        let overdue = stored.iter().filter(|order| order.is_overdue(now)).map(|order| order.id);
        wait_for_changes(conn, &Vec::from_iter(overdue)).await?;
        let ids = Vec::from_iter(stored.iter().map(|order| order.id));
        let mut found = load(conn, &ids).await?.orders;
        for Order { row, .. } in &mut found {
            row.status = row.status_at(now);
        }
        Ok(found)
    }
}

/// Reads the orders as a reader must see them.
pub async fn load_for_reading(conn: &mut Conn, ids: &[OrderId]) -> Result<Vec<Order>> {
    load(conn, ids).await?.for_reading(conn).await
}

/// Waits until nobody is changing these overdue orders. The caller must then read them again.
///
/// A payment or an extension that began just before the deadline may commit just after it.
/// Reporting the order as expired before that commit could therefore be wrong.
async fn wait_for_changes(conn: &mut Conn, overdue: &[OrderId]) -> Result<()> {
    let rows = orders::table.filter(orders::id.eq_any(overdue)).select(orders::id);
    rows.for_share().execute(conn).await?;
    Ok(())
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = orders)]
struct RowWithCustomer {
    #[diesel(embed)]
    row: OrderRow,
    #[diesel(embed)]
    customer: Customer,
    guest_email: Option<String>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = order_lines)]
struct LineRow {
    order_id: OrderId,
    #[diesel(embed)]
    line: OrderLine,
}

/// Reads those of the orders that exist, in the order of `ids`, in one round trip.
///
/// An order, its money and its parcels come from one statement, and so from one snapshot. Only an erasure
/// changes its lines.
pub async fn load(conn: &Conn, ids: &[OrderId]) -> Result<Loaded> {
    let [for_rows, for_lines] = &mut [conn; 2];
    let rows = orders::table
        .inner_join(customers::table)
        .filter(orders::id.eq_any(ids))
        .select((RowWithCustomer::as_select(), PaymentHistory::OF_ORDER, Parcel::OF_ORDER))
        .load::<(RowWithCustomer, Json<Vec<PaymentHistory>>, Json<Vec<Parcel>>)>(for_rows);
    let lines = order_lines::table
        .filter(order_lines::order_id.eq_any(ids))
        .order(order_lines::position)
        .select(LineRow::as_select())
        .load::<LineRow>(for_lines);
    let (rows, lines, now) = tokio::join!(biased; rows, lines, db::now(conn));

    // Check the results in query order. One failed query aborts a transaction and fails the later
    // queries too, so the first error is the real cause.
    let mut found = HashMap::with_capacity(ids.len());
    for (own, Json(payments), Json(parcels)) in rows? {
        let RowWithCustomer { row, mut customer, guest_email } = own;
        customer.email = guest_email.or(customer.email);
        found.insert(row.id, Order { row, customer, lines: Vec::new(), payments, parcels });
    }
    for LineRow { order_id, line } in lines? {
        if let Some(order) = found.get_mut(&order_id) {
            order.lines.push(line);
        }
    }
    let now = now?;
    Ok(Loaded { orders: ids.iter().filter_map(|id| found.remove(id)).collect(), now })
}
