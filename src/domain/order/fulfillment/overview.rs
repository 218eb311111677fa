//! Queries about the orders to ship, for the dashboard and the audit.

use diesel::sql_types::{self, BigInt, Bool};

use crate::{
    common::{error::Result, ids::OrderId},
    domain::order::{Order, Orders, model::ShippingSummary},
    infra::db::{prelude::*, statement},
};

/// The audit reads this many orders at a time.
const ORDERS_AT_ONCE: i64 = 1_000;

/// An order whose row does not store what its lines, parcels and money give.
pub struct MisfiledOrder {
    pub id: OrderId,
    pub stored: ShippingSummary,
    pub actual: ShippingSummary,
}

impl MisfiledOrder {
    fn of(order: &Order) -> Option<Self> {
        let stored =
            ShippingSummary { status: order.fulfillment_status, due_in_doubt: order.due_in_doubt };
        let actual = order.shipping_summary();
        (stored != actual).then_some(Self { id: order.id, stored, actual })
    }
}

#[derive(QueryableByName)]
struct ScannedOrder {
    #[diesel(sql_type = sql_types::Uuid)]
    id: OrderId,
    /// An order for which this is false is rightly NOT_DUE, and need not be read.
    #[diesel(sql_type = Bool)]
    concerns_parcels: bool,
}

impl Orders {
    /// Counts the orders that are due, up to `limit`. In a shop that records no parcels, they are
    /// nearly all that it has.
    pub async fn count_due(&self, limit: i64) -> Result<i64> {
        Ok(statement(
            "SELECT count(*) FROM (
                 SELECT FROM orders WHERE fulfillment_status = 'DUE' ORDER BY created_at, id LIMIT $limit
             ) AS due",
        )
        .bind("limit", limit)
        .returns::<BigInt>()
        .get_result(&mut self.infra.db.conn().await?)
        .await?)
    }

    /// Counts the orders that are due, and have a refund that names no units.
    pub async fn count_due_in_doubt(&self) -> Result<i64> {
        Ok(statement("SELECT count(*) FROM orders WHERE due_in_doubt")
            .returns::<BigInt>()
            .get_result(&mut self.infra.db.conn().await?)
            .await?)
    }

    /// Works out every order's fulfillment status anew. SQL cannot, because refunds name lines by
    /// ids that are not stored.
    pub async fn misfiled(&self) -> Result<Vec<MisfiledOrder>> {
        let mut suspects = Vec::new();
        let mut after = OrderId::default();
        loop {
            let scanned = self.scan_after(after).await?;
            let Some(last) = scanned.last() else { break };
            after = last.id;
            let wanted = scanned.iter().filter(|order| order.concerns_parcels);
            let ids = Vec::from_iter(wanted.map(|order| order.id));
            suspects.extend(self.misfiled_among(&ids).await?.iter().map(|order| order.id));
        }
        // An erasure may have renamed an order's lines in the middle of the first reading.
        self.misfiled_among(&suspects).await
    }

    async fn scan_after(&self, after: OrderId) -> Result<Vec<ScannedOrder>> {
        Ok(statement(
            "SELECT id, tracks_parcels OR fulfillment_status <> 'NOT_DUE' OR due_in_doubt
                        OR (SELECT count(*) > 0 FROM fulfillments WHERE order_id = orders.id) AS concerns_parcels
             FROM orders WHERE id > $after ORDER BY id LIMIT $limit",
        )
        .bind("after", after)
        .bind("limit", ORDERS_AT_ONCE)
        .load(&mut self.infra.db.conn().await?)
        .await?)
    }

    async fn misfiled_among(&self, ids: &[OrderId]) -> Result<Vec<MisfiledOrder>> {
        Ok(self.by_ids(ids).await?.iter().filter_map(MisfiledOrder::of).collect())
    }
}
