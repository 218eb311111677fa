//! Exports and erases the personal data in orders.

use std::sync::Arc;

use diesel::sql_types::Jsonb;
use serde_json::{Value, json};

use super::{
    Note, Order, Orders, Status, TimelineDetail, TimelineEntry, erased_lines, fulfillment, notes,
    read::{self, Loaded},
    search,
    write::{OrderWrites, events::order_json, lock},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
    },
    infra::db::{
        Conn, Json, Locking, Tx, idempotency,
        prelude::*,
        schema::{guest_checkouts, order_timeline, orders},
        statement,
    },
};

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = orders)]
pub struct OrderSummary {
    pub id: OrderId,
    pub number: i64,
    status: Status,
}

impl Orders {
    /// The ids of these customers' orders, oldest first.
    pub async fn ids_of(&self, conn: &mut Conn, customers: &[CustomerId]) -> Result<Vec<OrderId>> {
        let theirs = orders::table.filter(orders::customer_id.eq_any(customers));
        Ok(theirs.order(orders::number).select(orders::id).load(conn).await?)
    }

    /// These customers' unpaid orders, oldest first.
    pub async fn unpaid_of(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
    ) -> Result<Vec<OrderSummary>> {
        let unpaid = orders::table
            .filter(orders::customer_id.eq_any(customers))
            .filter(orders::status.eq(Status::PendingPayment));
        Ok(unpaid.order(orders::number).select(OrderSummary::as_select()).load(conn).await?)
    }

    /// These customers' ids, and those that the guests had whose orders they have claimed.
    pub async fn with_claimed_guests(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
    ) -> Result<Vec<CustomerId>> {
        let claimed = orders::table
            .filter(orders::customer_id.eq_any(customers).and(orders::claimed_from.is_not_null()));
        let guests = claimed.select(orders::claimed_from.assume_not_null());
        let mut ids: Vec<CustomerId> = guests.load(conn).await?;
        ids.extend(customers);
        Ok(ids)
    }

    /// These customers' orders, oldest first. It is meant for guests, who have one each.
    pub async fn all_of(&self, customers: &[CustomerId]) -> Result<Vec<Order>> {
        let mut conn = self.infra.db.conn().await?;
        let ids = self.ids_of(&mut conn, customers).await?;
        read::load_for_reading(&mut conn, &ids).await
    }

    /// Exports these orders. Each has the JSON format that events use, plus its timeline and notes.
    pub async fn export_of(&self, conn: &mut Conn, ids: &[OrderId]) -> Result<Vec<Value>> {
        let mut timelines = read::timelines(conn, ids).await?;
        let mut notes = notes::of_orders(conn, ids).await?;
        let mut exported = Vec::new();
        for order in read::load_for_reading(conn, ids).await? {
            let timeline = timelines.remove(&order.id).unwrap_or_default();
            let mut json = order_json(&order);
            json["timeline"] = timeline.iter().map(timeline_entry_json).collect();
            json["notes"] = notes.remove(&order.id).iter().flatten().map(note_json).collect();
            exported.push(json);
        }
        Ok(exported)
    }

    /// Exports the kept events about these orders. They may hold an address or an email that the
    /// order itself no longer has.
    pub async fn export_events(&self, conn: &mut Conn, ids: &[OrderId]) -> Result<Vec<Value>> {
        self.events.bodies_about(conn, ids).await
    }

    /// The network from which each of these guests checked out, while that is still stored.
    pub async fn export_guest_checkouts(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
    ) -> Result<Value> {
        let with_guests = self.with_claimed_guests(conn, customers).await?;
        Ok(statement(
            "SELECT coalesce(jsonb_agg(jsonb_build_object('customerId', customer_id, 'network', network)), '[]')
             FROM guest_checkouts WHERE customer_id = ANY ($customers)",
        )
        .bind("customers", with_guests)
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
        let theirs = orders::table.filter(orders::customer_id.eq_any(customers));
        let mut theirs: Vec<OrderSummary> =
            theirs.select(OrderSummary::as_select()).load(tx).await?;
        let ids = Vec::from_iter(theirs.iter().map(|order| order.id));
        lock::rows(tx, &ids, Locking::Wait).await?;

        // An order that has ended never becomes unpaid again, so it need not be read.
        theirs.retain(|order| order.status == Status::PendingPayment);
        let unpaid_ids = Vec::from_iter(theirs.iter().map(|order| order.id));
        let Loaded { orders: mut unpaid, now } = read::load(tx, &unpaid_ids).await?;
        let mut writes = OrderWrites::new(self, now);
        for order in &mut unpaid {
            writes.expire_if_overdue(order);
        }
        // An `order.expired` event holds personal data. Write it now, so that `anonymize` finds it
        // and erases that data.
        writes.defer(tx).await?;
        tx.send_deferred().await
    }

    /// Moves the customers' orders to the `placeholder` customer, removes their personal data, ends
    /// what is due of them, and returns the orders' numbers.
    pub async fn anonymize(
        &self,
        tx: &mut Tx,
        customers: &[CustomerId],
        placeholder: CustomerId,
    ) -> Result<Vec<i64>> {
        let moved: Vec<OrderSummary> = statement(
            "UPDATE orders SET customer_id = $placeholder, shipping_address = 'null', attributes = '[]',
                 claimed_from = NULL, guest_email = NULL, version = version + 1, updated_at = clock_timestamp(),
                 due_in_doubt = false, fulfillment_status = CASE
                     WHEN EXISTS (SELECT FROM fulfillments WHERE order_id = orders.id) THEN 'FULFILLED' ELSE 'NOT_DUE' END
             WHERE customer_id = ANY ($customers) RETURNING id, number, status",
        )
        .bind("placeholder", placeholder)
        .bind("customers", customers.to_vec())
        .load(tx)
        .await?;

        let ids = Vec::from_iter(moved.iter().map(|order| order.id));
        let blank = json!({
            "customer": { "id": placeholder, "email": null, "subject": null },
            "shippingAddress": null,
            "attributes": [],
            "paymentAttempt": null,
        });
        self.events.overwrite(tx, &ids, blank).await?;
        erased_lines::erase_attributes(tx, &self.events, &ids).await?;
        fulfillment::erase_tracking(tx, &self.events, &ids).await?;

        clear_timeline_details(tx, &ids).await?;
        notes::erase(tx, &ids).await?;
        idempotency::delete_for_orders(tx, &ids).await?;
        let origins = guest_checkouts::table.filter(guest_checkouts::customer_id.eq_any(customers));
        diesel::delete(origins).execute(tx).await?;
        search::forget(tx, &ids).await?;
        Ok(moved.iter().map(|order| order.number).collect())
    }
}

fn timeline_entry_json(entry: &TimelineEntry) -> Value {
    json!({ "at": entry.at, "event": entry.event, "detail": entry.detail_text() })
}

/// Leaves out the author, whose email is not the customer's data.
fn note_json(note: &Note) -> Value {
    json!({ "at": note.at, "text": note.text })
}

/// Removes the details from these orders' timelines. A detail may hold a hand-typed payment
/// reference, which can name a person.
async fn clear_timeline_details(tx: &mut Tx, ids: &[OrderId]) -> Result<()> {
    let with_detail = order_timeline::table
        .filter(order_timeline::order_id.eq_any(ids))
        .filter(order_timeline::detail.is_not_null());
    let no_detail = order_timeline::detail.eq(None::<Json<TimelineDetail>>);
    diesel::update(with_detail).set(no_detail).execute(tx).await?;
    Ok(())
}
