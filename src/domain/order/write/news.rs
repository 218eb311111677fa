//! Reports changes to orders: writes their timelines, publishes events for the shop, notifies
//! subscribers, and tells the expiry worker of new deadlines.

use std::{collections::BTreeSet, sync::Arc};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, Sku},
    },
    domain::{
        event::Event,
        order::{
            Order, Orders, Status, TimelineDetail, TimelineEvent, deadline_set::DeadlineUpdate,
            released,
        },
    },
    infra::{
        db::{Json, Tx, statement},
        queue::{Message, Queue},
        stats::Metric,
    },
};

/// The timeline entries, events and notifications that one transaction has produced.
#[derive(Default)]
pub struct News {
    timeline: Vec<NewTimelineEntry>,
    events: Vec<Event>,
    changed: OrdersChanged,
    deadlines: Vec<DeadlineUpdate>,
}

struct NewTimelineEntry {
    order_id: OrderId,
    event: TimelineEvent,
    detail: Option<TimelineDetail>,
}

/// Lists the orders that a transaction changed. Their subscribers are notified just after the
/// commit, and again by this message's consumer, in case the instance crashed in between.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OrdersChanged {
    ids: Vec<OrderId>,
    #[serde(default = "released::no_customers")]
    customers: Vec<CustomerId>,
    skus: BTreeSet<Sku>,
    /// Whether any of the orders was won in a seckill.
    from_seckill: bool,
}

impl Message for OrdersChanged {
    const QUEUE: Queue = Queue::OrderChanges;
}

impl News {
    /// Adds a timeline entry, and has subscribers notified. Apply the change to `order` first.
    pub fn add_to_timeline(
        &mut self,
        order: &Order,
        event: TimelineEvent,
        detail: Option<TimelineDetail>,
    ) {
        self.timeline.push(NewTimelineEntry { order_id: order.id, event, detail });
        self.changed.ids.push(order.id);
        self.changed.customers.push(order.customer.id);
        self.changed.skus.extend(order.lines.iter().map(|line| line.sku.clone()));
        self.changed.from_seckill |= order.seckill_id.is_some();
        let deadline = (order.status == Status::PendingPayment).then_some(order.expires_at);
        self.deadlines.push(DeadlineUpdate { order_id: order.id, deadline });
    }

    pub fn publish(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Queues the writes for the commit of `tx`, and the notifications for after the commit.
    pub fn send(self, service: &Arc<Orders>, tx: &mut Tx, now: DateTime<Utc>) -> Result<()> {
        let Self { timeline, events, changed, deadlines } = self;
        if !events.is_empty() {
            service.events.publish(tx, &events)?;
        }
        if timeline.is_empty() {
            return Ok(());
        }
        let insert = statement(
            "INSERT INTO order_timeline (at, order_id, event, detail)
             SELECT $now::timestamptz, *
             FROM unnest($order_ids::uuid[], $events::text[], $details::jsonb[])",
        )
        .bind("now", now)
        .bind_each("order_ids", timeline.iter().map(|entry| entry.order_id))
        .bind_each("events", timeline.iter().map(|entry| <&str>::from(entry.event)))
        .bind_each("details", timeline.iter().map(|entry| entry.detail.clone().map(Json)));
        tx.defer(insert);
        service.infra.outbox.send(tx, &changed)?;

        let service = service.clone();
        tx.after_commit(move || {
            for alike in timeline.chunk_by(|entry, next| entry.event == next.event) {
                service.infra.stats.counter(Metric::Order, alike[0].event).add(alike.len() as u64);
            }
            announce(&service, &changed);
            service.deadline_set.update(deadlines);
        });
        Ok(())
    }
}

/// Consumes the queue of [`OrdersChanged`].
pub async fn announce_again(service: Arc<Orders>, messages: Vec<OrdersChanged>) -> Result<()> {
    for changed in messages {
        announce(&service, &changed);
        service.catalog.note_moved(changed.skus);
    }
    Ok(())
}

fn announce(service: &Orders, changed: &OrdersChanged) {
    service.followers.notify(&changed.ids, &changed.customers);
    if changed.from_seckill {
        service.sale_ledger.notify();
    }
}
