//! Exports and erases the personal data in events, all of which is in their `data.order`.

use diesel::sql_types::{Bool, Jsonb};
use serde_json::Value;

use super::{Events, event_type::EventType, log};
use crate::{
    common::{error::Result, ids::OrderId},
    infra::db::{Conn, Json, Tx, prelude::*, statement},
};

impl Events {
    /// Returns the body of each kept event about these orders, oldest first.
    pub async fn bodies_about(&self, conn: &mut Conn, orders: &[OrderId]) -> Result<Vec<Value>> {
        let bodies =
            statement("SELECT body::jsonb FROM events WHERE order_id = ANY ($orders) ORDER BY id")
                .bind("orders", orders.to_vec());
        Ok(bodies.returns::<Jsonb>().load(conn).await?)
    }

    /// Whether an event of this type, about one of these orders, still waits for RabbitMQ or for
    /// the webhook.
    ///
    /// This scans `outbox`, whose rows are small and are few unless RabbitMQ is down. An index would
    /// cost every order more than it could save here.
    pub async fn is_any_undelivered(
        &self,
        conn: &mut Conn,
        event_type: EventType,
        orders: &[OrderId],
    ) -> Result<bool> {
        let is_any = statement(
            "WITH about_orders AS MATERIALIZED (
                 SELECT id, event_type FROM events WHERE order_id = ANY ($orders)
             ), wanted AS (
                 SELECT id FROM about_orders WHERE event_type = $event_type
             )
             SELECT EXISTS (SELECT FROM webhook_deliveries WHERE event_id = ANY (ARRAY(TABLE wanted)))
                 OR EXISTS (SELECT FROM outbox WHERE event_id IN (TABLE wanted))",
        )
        .bind("orders", orders.to_vec())
        .bind("event_type", event_type.name());
        Ok(is_any.returns::<Bool>().get_result(conn).await?)
    }

    /// Overwrites these `fields` of `data.order` in each kept event about these orders. An event
    /// that still waits is then sent with the new fields.
    pub async fn overwrite(&self, tx: &mut Tx, orders: &[OrderId], fields: Value) -> Result<()> {
        // Pruning takes these rows in another order, so the two could otherwise deadlock.
        log::lock(tx).await?;
        statement(
            "UPDATE events
             SET body = jsonb_set(body::jsonb, '{data,order}', (body::jsonb #> '{data,order}') || $fields)
             WHERE order_id = ANY ($orders)",
        )
        .bind("fields", Json(fields))
        .bind("orders", orders.to_vec())
        .execute(tx)
        .await?;
        Ok(())
    }
}
