//! What orders hold of a person, for exporting and erasing it.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{BigInt, Jsonb, Text, Uuid};
use serde_json::{Value, json};

use super::{Orders, Status, TimelineEntry, lifecycle::Trigger, query};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::{CustomerId, OrderId},
    },
    infra::db::{
        Conn, Tx, idempotency,
        prelude::*,
        schema::{guest_checkouts, order_timeline, orders},
        statement,
    },
};

impl Orders {
    /// Oldest first, each as an event shows it and with its timeline.
    pub async fn export_of(&self, conn: &mut Conn, customers: &[CustomerId]) -> Result<Value> {
        let theirs = orders::table.filter(orders::customer_id.eq_any(customers));
        let ids: Vec<OrderId> = theirs.order(orders::number).select(orders::id).load(conn).await?;
        let entries: Vec<(OrderId, TimelineEntry)> = order_timeline::table
            .filter(order_timeline::order_id.eq_any(&ids))
            .order(order_timeline::id)
            .select((order_timeline::order_id, TimelineEntry::as_select()))
            .load(conn)
            .await?;
        let mut timelines = HashMap::<_, Vec<_>>::new();
        for (id, TimelineEntry { at, event, detail }) in entries {
            timelines
                .entry(id)
                .or_default()
                .push(json!({ "at": at, "event": event, "detail": detail }));
        }
        let orders = query::load_for_reading(conn, &ids).await?;
        let with_timeline = |order| {
            let mut json = self.order_json(order);
            json["timeline"] = timelines.remove(&order.id).unwrap_or_default().into();
            json
        };
        Ok(orders.iter().map(with_timeline).collect())
    }

    pub async fn export_guest_checkouts(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
    ) -> Result<Value> {
        Ok(statement(
            "SELECT coalesce(jsonb_agg(jsonb_build_object('customerId', customer_id, 'network', network)), '[]')
             FROM guest_checkouts WHERE customer_id = ANY (?)",
        )
        .bind_next(customers.to_vec())
        .returns::<Jsonb>()
        .get_result(conn)
        .await?)
    }

    /// Locks all the orders of these customers, and expires those that are overdue.
    pub async fn lock_all_of(
        self: &Arc<Self>,
        tx: &mut Tx,
        customers: &[CustomerId],
    ) -> Result<()> {
        let theirs = orders::table.filter(orders::customer_id.eq_any(customers)).order(orders::id);
        let locked: Vec<(OrderId, Status)> =
            theirs.select((orders::id, orders::status)).for_no_key_update().load(tx).await?;
        let unpaid = locked.into_iter().filter(|(_, status)| *status == Status::PendingPayment);
        let (mut overdue, now) = query::load(tx, &Vec::from_iter(unpaid.map(|(id, _)| id))).await?;
        overdue.retain(|order| order.is_overdue(now));
        self.trigger(tx, &mut overdue, Trigger::Deadline, now).await?;
        // An expiry's event names the customer, so it must be stored before `anonymize` looks.
        tx.send_deferred().await
    }

    /// Moves the customers' orders to the placeholder, and leaves them only what the books need.
    /// Returns their numbers. Refuses while the shop may still need an address.
    pub async fn anonymize(
        &self,
        tx: &mut Tx,
        customers: &[CustomerId],
        placeholder: CustomerId,
    ) -> Result<Vec<i64>> {
        let moved: Vec<(OrderId, i64, Status)> = statement(
            "UPDATE orders SET customer_id = ?, shipping_address = 'null', attributes = '[]',
                 version = version + 1, updated_at = clock_timestamp()
             WHERE customer_id = ANY (?) RETURNING id, number, status",
        )
        .bind_next(placeholder)
        .bind_next(customers.to_vec())
        .returns::<(Uuid, BigInt, Text)>()
        .load(tx)
        .await?;
        if let Some((_, number, _)) =
            moved.iter().find(|(.., status)| *status == Status::PendingPayment)
        {
            let message =
                format!("Order {number} is unpaid. Cancel it, or wait until it has ended.");
            return Err(UserErrorCode::InvalidState.because(message).into());
        }

        let nobody = json!({ "id": placeholder, "email": null, "subject": null });
        let blank = json!({ "customer": nobody, "shippingAddress": null, "attributes": [] });
        let waiting = self.events.overwrite_undelivered(tx, customers, blank).await?;
        if waiting.iter().any(|kind| kind == "order.paid") {
            let message = "An order.paid event of this customer has not been delivered yet, and \
                           the shop needs its address in order to ship.";
            return Err(UserErrorCode::InvalidState.because(message).into());
        }

        let (ids, numbers): (Vec<_>, _) =
            moved.into_iter().map(|(id, number, _)| (id, number)).unzip();
        let details = order_timeline::order_id.eq_any(&ids).and(order_timeline::detail.ne(""));
        let details = diesel::update(order_timeline::table.filter(details));
        details.set(order_timeline::detail.eq("")).execute(tx).await?;
        idempotency::delete_for_orders(tx, &ids).await?;
        let origins = guest_checkouts::table.filter(guest_checkouts::customer_id.eq_any(customers));
        diesel::delete(origins).execute(tx).await?;
        Ok(numbers)
    }
}
