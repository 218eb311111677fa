//! Reading orders.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use crate::domain::order::{Access, Order, OrderLine, Orders, model::Head};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, Sku},
    },
    domain::{
        account::Customer,
        payment::{Payment, PaymentHistory},
    },
    infra::db::{
        self, Conn,
        prelude::*,
        schema::{customers, order_lines, orders, payments},
    },
};

impl Orders {
    pub async fn get(&self, access: &Access, id: OrderId) -> Result<Option<Order>> {
        let mut conn = self.infra.db.conn().await?;
        let order = load_for_reading(&mut conn, &[id]).await?.pop();
        Ok(order.filter(|order| access.reaches(order.customer.id)))
    }
}

/// Whether the customer has ordered any of these products since then.
pub async fn has_ordered_since(
    conn: &mut Conn,
    customer: CustomerId,
    skus: Vec<&Sku>,
    since: DateTime<Utc>,
) -> Result<bool> {
    let lines = order_lines::table
        .inner_join(orders::table)
        .filter(orders::customer_id.eq(customer).and(orders::created_at.ge(since)))
        .filter(order_lines::sku.eq_any(skus));
    Ok(diesel::select(diesel::dsl::exists(lines)).get_result(conn).await?)
}

/// The orders as a reader must see them, with overdue ones as EXPIRED.
pub(in crate::domain::order) async fn load_for_reading(
    conn: &mut Conn,
    ids: &[OrderId],
) -> Result<Vec<Order>> {
    let (mut found, now) = load(conn, ids).await?;
    if wait_if_overdue(conn, Vec::from_iter(found.iter().map(|order| &order.head)), now).await? {
        found = load(conn, ids).await?.0;
    }
    for Order { head, .. } in &mut found {
        head.status = head.status_at(now);
    }
    Ok(found)
}

/// A payment or an extension that began just before the deadline may commit just after it. Until
/// it has, nobody may be told that the order expired. So this waits for the locks on overdue
/// orders, and returns whether there were any; the caller must then read them again.
pub(in crate::domain::order) async fn wait_if_overdue(
    conn: &mut Conn,
    heads: Vec<&Head>,
    now: DateTime<Utc>,
) -> Result<bool> {
    let overdue: Vec<_> =
        heads.iter().filter(|head| head.is_overdue(now)).map(|head| head.id).collect();
    if overdue.is_empty() {
        return Ok(false);
    }
    orders::table
        .filter(orders::id.eq_any(overdue))
        .select(orders::id)
        .for_share()
        .execute(conn)
        .await?;
    Ok(true)
}

/// The orders as they are stored, in the order of `ids`, and Postgres's clock.
pub(in crate::domain::order) async fn load(
    conn: &Conn,
    ids: &[OrderId],
) -> Result<(Vec<Order>, DateTime<Utc>)> {
    // These are one round trip. If one fails, the first error is the cause.
    let [a, b, c, d] = &mut [conn; 4];
    let heads = orders::table
        .inner_join(customers::table)
        .filter(orders::id.eq_any(ids))
        .select((Head::as_select(), Customer::as_select()))
        .load::<(Head, Customer)>(a);
    let lines = order_lines::table
        .filter(order_lines::order_id.eq_any(ids))
        .order(order_lines::position)
        .select((order_lines::order_id, OrderLine::as_select()))
        .load::<(OrderId, OrderLine)>(b);
    let payments = payments::table
        .filter(payments::order_id.eq_any(ids))
        .order(payments::received_at)
        .select(Payment::as_select())
        .load::<Payment>(c);
    let now = diesel::select(db::clock_timestamp()).get_result(d);
    let (heads, lines, payments, now) = tokio::join!(heads, lines, payments, now);
    let (heads, lines, payments, now) = (heads?, lines?, payments?, now?);

    let bare = |(head, customer): (Head, Customer)| {
        (head.id, Order { head, customer, lines: Vec::new(), payments: Vec::new() })
    };
    let mut found: HashMap<OrderId, Order> = heads.into_iter().map(bare).collect();
    for (id, line) in lines {
        found.entry(id).and_modify(|order| order.lines.push(line));
    }
    for payment in PaymentHistory::load(conn, payments).await? {
        found
            .entry(payment.order_id.unwrap_or_default())
            .and_modify(|order| order.payments.push(payment));
    }
    Ok((ids.iter().filter_map(|id| found.remove(id)).collect(), now))
}
