//! Reads orders.
//!
//! `load` reads whole orders by id, and the other modules use it once they have found the ids.
//! `shared` lets shoppers' reads share queries. `list` finds the ids for a page that matches a
//! `filter`, and `overview` has the dashboard's queries. `timeline` reads timelines, which are
//! loaded separately from their orders.
//! `sale_report` sums up the orders of one sale.

mod filter;
mod list;
mod load;
mod overview;
mod sale_report;
mod shared;
mod timeline;

use chrono::{DateTime, Utc};

pub use self::{
    filter::Filter,
    list::{OrderKey, sort_keys},
    load::{Loaded, load, load_for_reading},
    overview::{StuckOrder, Unpaid},
    sale_report::{SaleReport, SaleReports},
    shared::{PageReads, SingleReads},
    timeline::{TimelineReads, timelines},
};
use super::{Orders, TimelineEntry};
use crate::{
    common::{
        attribute::Attribute,
        error::Result,
        ids::{CustomerId, LineId, OrderId, Sku},
    },
    infra::db::{
        Conn, Json,
        prelude::*,
        schema::{order_lines, orders},
    },
};

impl Orders {
    /// The order's timeline, oldest entry first.
    pub async fn timeline(&self, id: OrderId) -> Result<Vec<TimelineEntry>> {
        self.timeline_reads.submit((), id).await
    }
}

/// The lines of these products that the customer has ordered since then.
pub async fn lines_ordered_since(
    conn: &mut Conn,
    customer: CustomerId,
    skus: Vec<&Sku>,
    since: DateTime<Utc>,
) -> Result<Vec<LineId>> {
    let lines: Vec<(Sku, Json<Vec<Attribute>>)> = order_lines::table
        .inner_join(orders::table)
        .filter(orders::customer_id.eq(customer).and(orders::created_at.ge(since)))
        .filter(order_lines::sku.eq_any(skus))
        .select((order_lines::sku, order_lines::attributes))
        .distinct()
        .load(conn)
        .await?;
    Ok(lines.iter().map(|(sku, attributes)| LineId::new(sku, attributes)).collect())
}
