//! Reads orders' timelines.

use std::collections::HashMap;

use crate::{
    common::{error::Result, ids::OrderId},
    domain::order::TimelineEntry,
    infra::{
        batcher::Batch,
        db::{Conn, Db, prelude::*, schema::order_timeline},
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = order_timeline)]
struct TimelineRow {
    order_id: OrderId,
    #[diesel(embed)]
    entry: TimelineEntry,
}

/// The timeline of each of these orders, oldest entry first.
pub async fn timelines(
    conn: &mut Conn,
    ids: &[OrderId],
) -> Result<HashMap<OrderId, Vec<TimelineEntry>>> {
    let rows: Vec<TimelineRow> = order_timeline::table
        .filter(order_timeline::order_id.eq_any(ids))
        .order((order_timeline::order_id, order_timeline::id))
        .select(TimelineRow::as_select())
        .load(conn)
        .await?;
    let mut by_order = HashMap::<_, Vec<_>>::new();
    for row in rows {
        by_order.entry(row.order_id).or_default().push(row.entry);
    }
    Ok(by_order)
}

/// Lets the orders of a page share one query for their timelines.
pub struct TimelineReads(pub Db);

impl Batch for TimelineReads {
    type Key = ();
    type Request = OrderId;
    type Response = Vec<TimelineEntry>;
    const MAX_SIZE: usize = 500;

    async fn run(&self, (): (), ids: Vec<OrderId>) -> Result<Vec<Self::Response>> {
        let by_order = timelines(&mut *self.0.conn().await?, &ids).await?;
        Ok(ids.iter().map(|id| by_order.get(id).cloned().unwrap_or_default()).collect())
    }
}
