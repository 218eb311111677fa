//! Works out every order's fulfillment status anew, for the audit. SQL cannot do that, because
//! refunds name lines by ids that are not stored.

use diesel::sql_types::{self, Bool};

use crate::{
    common::{
        error::{Error, Result},
        ids::OrderId,
    },
    domain::order::{Order, Orders},
    infra::db::{prelude::*, statement},
};

const ORDERS_AT_ONCE: i64 = 1_000;

/// An order whose row does not store what its lines, parcels and money give.
pub struct MisfiledOrder {
    pub id: OrderId,
    pub fault: String,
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
    pub async fn misfiled(&self) -> Result<Vec<MisfiledOrder>> {
        let mut misfiled = Vec::new();
        let mut after = OrderId::default();
        loop {
            let scanned = self.scan_after(after).await?;
            let Some(last) = scanned.last() else { return Ok(misfiled) };
            after = last.id;
            let wanted = scanned.iter().filter(|order| order.concerns_parcels);
            // A suspect is read again by itself. That finds the damaged row which has spoiled a
            // batch, and clears an order whose lines an erasure renamed during the first reading.
            for id in self.suspects_among(wanted.map(|order| order.id).collect()).await? {
                let fault = match self.by_ids(&[id]).await {
                    Ok(found) => found.first().and_then(fault_of),
                    Err(Error::Internal(cause)) => Some(format!("it cannot be read: {cause}")),
                    Err(error) => return Err(error),
                };
                misfiled.extend(fault.map(|fault| MisfiledOrder { id, fault }));
            }
        }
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

    async fn suspects_among(&self, ids: Vec<OrderId>) -> Result<Vec<OrderId>> {
        match self.by_ids(&ids).await {
            Ok(found) => {
                let faulty = found.iter().filter(|order| fault_of(order).is_some());
                Ok(faulty.map(|order| order.id).collect())
            }
            Err(Error::Internal(_)) => Ok(ids),
            Err(error) => Err(error),
        }
    }
}

fn fault_of(order: &Order) -> Option<String> {
    let in_words = |status, is_in_doubt| {
        if is_in_doubt { format!("{status} and in doubt") } else { format!("{status}") }
    };
    let summary = order.shipping_summary();
    let stored = in_words(order.fulfillment_status, order.due_in_doubt);
    let actual = in_words(summary.status, summary.due_in_doubt);
    (stored != actual).then(|| format!("it is stored as {stored}, but is {actual}"))
}
