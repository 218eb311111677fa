//! Counts the orders to ship, for the dashboard.

use diesel::sql_types::BigInt;

use crate::{
    common::error::Result,
    domain::order::Orders,
    infra::db::{prelude::*, statement},
};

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
}
