//! Gathers what one transaction does to its locked orders, and writes it together.
//!
//! This is the only code that carries out a transition of `lifecycle`, so an order's status, its
//! stock, its code's use and its timeline always change together.

use std::{collections::HashMap, mem, sync::Arc};

use chrono::{DateTime, Utc};

use super::{events, news::News};
use crate::{
    common::{
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::{
        catalog::stock::{Move, Moves},
        discount::uses::UseMoves,
        event::Event,
        order::{
            Order, Orders, Status, TimelineDetail, TimelineEvent,
            lifecycle::{self, Effect, Trigger},
            model::OrderRow,
        },
    },
    infra::{
        Infra,
        db::{Tx, statement},
    },
};

/// Buffers changes to orders. Each method updates the in-memory order at once, so a later change
/// sees an earlier one. [`Self::defer`] then hands all of them to the transaction.
pub struct OrderWrites<'a> {
    service: &'a Arc<Orders>,
    /// Postgres's clock, read after the orders were locked. It is the timestamp of every change.
    pub now: DateTime<Utc>,
    changed_rows: HashMap<OrderId, OrderRow>,
    /// The stock moves so far. Those of seckill orders depend on whether the sale is still open, so
    /// `settle_sales` adds them later.
    moves: Moves,
    use_moves: UseMoves,
    paid_seckill_orders: Vec<Order>,
    released_seckill_orders: Vec<Order>,
    news: News,
}

impl<'a> OrderWrites<'a> {
    pub fn new(service: &'a Arc<Orders>, now: DateTime<Utc>) -> Self {
        Self {
            service,
            now,
            changed_rows: HashMap::new(),
            moves: Moves::default(),
            use_moves: UseMoves::default(),
            paid_seckill_orders: Vec::new(),
            released_seckill_orders: Vec::new(),
            news: News::default(),
        }
    }

    pub fn infra(&self) -> &'a Arc<Infra> {
        &self.service.infra
    }

    /// Increments the order's version, and queues its row to be written. Call it after any change
    /// to the order, its payments or its parcels.
    pub fn save(&mut self, order: &mut Order) {
        let shipping = order.shipping_summary();
        order.row.fulfillment_status = shipping.status;
        order.row.due_in_doubt = shipping.due_in_doubt;
        order.row.version += 1;
        order.row.updated_at = Some(self.now);
        self.changed_rows.insert(order.id, order.row.clone());
    }

    /// Adds a timeline entry, and has subscribers notified. Apply the change to `order` first.
    pub fn add_to_timeline(
        &mut self,
        order: &Order,
        event: TimelineEvent,
        detail: Option<TimelineDetail>,
    ) {
        self.news.add_to_timeline(order, event, detail);
    }

    /// Sends an event to the shop.
    pub fn publish(&mut self, event: Event) {
        self.news.publish(event);
    }

    /// Puts units that were sold back into stock.
    pub fn restock(&mut self, sku: &Sku, units: i32) {
        self.moves.add(Move::Restock, sku, units);
    }

    pub fn expire_if_overdue(&mut self, order: &mut Order) {
        if order.is_overdue(self.now) {
            self.trigger(order, Trigger::Deadline);
        }
    }

    /// Carries out the transition that the trigger causes, if it causes one.
    pub fn trigger(&mut self, order: &mut Order, trigger: Trigger) {
        let Effect::Becomes(status, how) = lifecycle::effect(order.status, trigger) else { return };
        order.row.status = status;
        order.row.ended_at = Some(self.now);
        order.row.tracks_parcels = status == Status::Paid;
        self.save(order);
        self.add_to_timeline(order, event_of_reaching(status), None);
        self.publish(events::status_reached(order, self.now));
        if let Some(code) = &order.discount_code {
            self.use_moves.add(how, code, order.customer_id);
        }
        match (order.seckill_id, how) {
            (None, _) => add_units(&mut self.moves, order, how),
            (Some(_), Move::Release) => self.released_seckill_orders.push(order.clone()),
            (Some(_), _) => self.paid_seckill_orders.push(order.clone()),
        }
    }

    /// Adds the buffered changes to the deferred writes of `tx`. That takes no round trip unless a
    /// seckill or a discount code is involved.
    ///
    /// Stock is moved last, because other transactions wait while a popular product's row is
    /// locked. For the same reason, the caller should commit right after.
    pub async fn defer(&mut self, tx: &mut Tx) -> Result<()> {
        let empty = Self::new(self.service, self.now);
        let mut gathered = mem::replace(self, empty);
        update_rows(tx, &gathered.changed_rows);
        gathered.settle_sales(tx).await?;
        gathered.news.send(self.service, tx, self.now)?;
        self.service.discounts.move_uses(tx, gathered.use_moves).await?;
        self.service.catalog.move_stock(tx, gathered.moves);
        Ok(())
    }

    /// Updates the sales' counters for the seckill orders that ended, and adds their stock moves.
    ///
    /// A batch with both paid and released orders locks its sales in two steps, and so not in the
    /// order of their ids. It cannot deadlock, since a batch waits only briefly for a lock.
    async fn settle_sales(&mut self, tx: &mut Tx) -> Result<()> {
        let ledger = &self.service.sale_ledger;
        ledger.settle(tx, &self.paid_seckill_orders, Move::SellHeld).await?;
        for order in &self.paid_seckill_orders {
            add_units(&mut self.moves, order, Move::SellHeld);
        }
        let open_sales = ledger.settle(tx, &self.released_seckill_orders, Move::Release).await?;
        for order in &self.released_seckill_orders {
            // Units that return to an open sale stay reserved for it.
            if !order.seckill_id.is_some_and(|id| open_sales.contains(&id)) {
                add_units(&mut self.moves, order, Move::Release);
            }
        }
        Ok(())
    }
}

fn event_of_reaching(status: Status) -> TimelineEvent {
    match status {
        Status::PendingPayment => TimelineEvent::Created,
        Status::Paid => TimelineEvent::Paid,
        Status::Expired => TimelineEvent::Expired,
        Status::Cancelled => TimelineEvent::Cancelled,
    }
}

fn add_units(moves: &mut Moves, order: &Order, how: Move) {
    for line in order.lines.iter().filter(|line| line.holds_stock) {
        moves.add(how, &line.sku, line.quantity);
    }
}

fn update_rows(tx: &mut Tx, rows: &HashMap<OrderId, OrderRow>) {
    if rows.is_empty() {
        return;
    }
    let update = statement(
        "UPDATE orders SET
             version = new.version, updated_at = new.updated_at, status = new.status,
             ended_at = new.ended_at, expires_at = new.expires_at, grace_given = new.grace_given,
             shipping_address = new.shipping_address, adjustments = new.adjustments,
             adjustments_stale = new.adjustments_stale, total = new.total,
             payment_attempt = new.payment_attempt, tracks_parcels = new.tracks_parcels,
             fulfillment_status = new.fulfillment_status, due_in_doubt = new.due_in_doubt
         FROM unnest($id::uuid[], $version::integer[], $updated_at::timestamptz[], $status::text[],
                     $ended_at::timestamptz[], $expires_at::timestamptz[], $grace_given::boolean[],
                     $shipping_address::jsonb[], $adjustments::jsonb[],
                     $adjustments_stale::boolean[], $total::bigint[], $payment_attempt::jsonb[],
                     $tracks_parcels::boolean[], $fulfillment_status::text[], $due_in_doubt::boolean[])
             AS new (id, version, updated_at, status, ended_at, expires_at, grace_given,
                     shipping_address, adjustments, adjustments_stale, total, payment_attempt,
                     tracks_parcels, fulfillment_status, due_in_doubt)
         WHERE orders.id = new.id",
    )
    .bind_each("id", rows.values().map(|row| row.id))
    .bind_each("version", rows.values().map(|row| row.version))
    .bind_each("updated_at", rows.values().map(|row| row.updated_at))
    .bind_each("status", rows.values().map(|row| <&str>::from(row.status)))
    .bind_each("ended_at", rows.values().map(|row| row.ended_at))
    .bind_each("expires_at", rows.values().map(|row| row.expires_at))
    .bind_each("grace_given", rows.values().map(|row| row.grace_given))
    .bind_each("shipping_address", rows.values().map(|row| row.shipping_address.clone()))
    .bind_each("adjustments", rows.values().map(|row| row.adjustments.clone()))
    .bind_each("adjustments_stale", rows.values().map(|row| row.adjustments_stale))
    .bind_each("total", rows.values().map(|row| row.total))
    .bind_each("payment_attempt", rows.values().map(|row| row.payment_attempt.clone()))
    .bind_each("tracks_parcels", rows.values().map(|row| row.tracks_parcels))
    .bind_each("fulfillment_status", rows.values().map(|row| <&str>::from(row.fulfillment_status)))
    .bind_each("due_in_doubt", rows.values().map(|row| row.due_in_doubt));
    tx.defer(update);
}
