//! Exports and erases the personal data in events. It is in their `data.order` or, in an event about
//! a cart, in `data.cart` and `data.customer`.

use diesel::sql_types::{self, Jsonb};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Events, event_type::EventType, kept::KeptEvent, log};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
    },
    infra::db::{Conn, Json, Tx, prelude::*, statement},
};

/// The events of this many orders are rewritten at a time, so that only theirs are in memory.
const ORDERS_AT_ONCE: usize = 200;

#[derive(QueryableByName)]
struct KeptBody {
    #[diesel(sql_type = sql_types::Uuid)]
    id: Uuid,
    #[diesel(sql_type = Jsonb)]
    body: Value,
}

impl Events {
    /// Returns the body of each kept event about these orders, oldest first.
    pub async fn bodies_about(&self, conn: &mut Conn, orders: &[OrderId]) -> Result<Vec<Value>> {
        let bodies =
            statement("SELECT body::jsonb FROM events WHERE order_id = ANY ($orders) ORDER BY id")
                .bind("orders", orders.to_vec());
        Ok(bodies.returns::<Jsonb>().load(conn).await?)
    }

    /// The oldest events of this type, about these orders, that still wait for RabbitMQ or for the
    /// webhook.
    ///
    /// This scans `outbox`, whose rows are small and are few unless RabbitMQ is down. An index would
    /// cost every order more than it could save here.
    pub async fn undelivered_about(
        &self,
        conn: &mut Conn,
        event_type: EventType,
        orders: &[OrderId],
        limit: i64,
    ) -> Result<Vec<KeptEvent>> {
        let undelivered = statement(
            "WITH about_orders AS MATERIALIZED (
                 SELECT id, event_type FROM events WHERE order_id = ANY ($orders)
             ), wanted AS (
                 SELECT id FROM about_orders WHERE event_type = $event_type
             ), waiting AS (
                 SELECT event_id FROM webhook_deliveries WHERE event_id = ANY (ARRAY(TABLE wanted))
                 UNION SELECT event_id FROM outbox WHERE event_id IN (TABLE wanted)
                 ORDER BY event_id LIMIT $limit
             )
             SELECT * FROM events WHERE id = ANY (ARRAY(TABLE waiting)) ORDER BY id",
        )
        .bind("orders", orders.to_vec())
        .bind("event_type", event_type.name())
        .bind("limit", limit);
        Ok(undelivered.load(conn).await?)
    }

    /// Edits the body of each kept event about these orders. It is slower than [`Self::overwrite`],
    /// and is for changes that differ from one event to the next.
    pub async fn rewrite(
        &self,
        tx: &mut Tx,
        orders: &[OrderId],
        edit: impl Fn(&mut Value) + Send + Sync,
    ) -> Result<()> {
        log::lock(tx).await?;
        for orders in orders.chunks(ORDERS_AT_ONCE) {
            let mut kept: Vec<KeptBody> =
                statement("SELECT id, body::jsonb FROM events WHERE order_id = ANY ($orders)")
                    .bind("orders", orders.to_vec())
                    .load(tx)
                    .await?;
            kept.iter_mut().for_each(|event| edit(&mut event.body));
            statement(
                "UPDATE events SET body = new.body
                 FROM unnest($ids::uuid[], $bodies::text[]) AS new (id, body) WHERE events.id = new.id",
            )
            .bind_each("ids", kept.iter().map(|event| event.id))
            .bind_each("bodies", kept.iter().map(|event| event.body.to_string()))
            .execute(tx)
            .await?;
        }
        Ok(())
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

    /// Returns the body of each kept event about this customer's cart, oldest first.
    pub async fn bodies_about_cart(&self, conn: &mut Conn, id: CustomerId) -> Result<Vec<Value>> {
        let bodies =
            statement("SELECT body::jsonb FROM events WHERE customer_id = $id ORDER BY id")
                .bind("id", id);
        Ok(bodies.returns::<Jsonb>().load(conn).await?)
    }

    /// Takes the cart and the customer out of each kept event about this customer's cart.
    pub async fn erase_cart(
        &self,
        tx: &mut Tx,
        id: CustomerId,
        placeholder: CustomerId,
    ) -> Result<()> {
        log::lock(tx).await?;
        let nobody = json!({ "id": placeholder, "email": null, "subject": null });
        statement(
            "UPDATE events
             SET customer_id = $placeholder, body = jsonb_set(body::jsonb, '{data}', $data)
             WHERE customer_id = $id",
        )
        .bind("placeholder", placeholder)
        .bind("data", Json(json!({ "cart": null, "customer": nobody })))
        .bind("id", id)
        .execute(tx)
        .await?;
        Ok(())
    }
}
