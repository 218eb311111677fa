//! Makes a change to an order known: on its timeline, to the shop as an event, to its
//! subscribers, and to the expiry worker.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::domain::order::{Order, Orders, Status, countdown, current};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, Sku},
    },
    infra::{
        batcher::Batch,
        db::{Db, Tx, prelude::*, schema::order_timeline, statement, text_enum},
        queue::{Message, Queue},
        stats::Metric,
    },
};

text_enum! {
    pub enum TimelineEvent {
        Created, Paid, Expired, Cancelled, Extended, AddressSet, AdjustmentsSet, RefundDue, Refunded,
        PaymentBegun, PaymentAborted, RefundUpdated, RefundFailed, Disputed,
    }
}

impl TimelineEvent {
    pub(in crate::domain::order) fn reaching(status: Status) -> Self {
        match status {
            Status::PendingPayment => Self::Created,
            Status::Paid => Self::Paid,
            Status::Expired => Self::Expired,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

#[derive(Clone, Queryable, Selectable)]
#[diesel(table_name = order_timeline)]
pub struct TimelineEntry {
    pub at: DateTime<Utc>,
    pub event: TimelineEvent,
    pub detail: String,
}

/// Lets the orders of a page share one query for their timelines.
pub(in crate::domain::order) struct TimelineReads(pub Db);

impl Batch for TimelineReads {
    type Key = ();
    type Request = OrderId;
    type Response = Vec<TimelineEntry>;
    const MAX_SIZE: usize = 500;

    async fn run(&self, (): (), ids: Vec<OrderId>) -> Result<Vec<Self::Response>> {
        let entries: Vec<(OrderId, TimelineEntry)> = order_timeline::table
            .filter(order_timeline::order_id.eq_any(&ids))
            .order((order_timeline::order_id, order_timeline::id))
            .select((order_timeline::order_id, TimelineEntry::as_select()))
            .load(&mut self.0.conn().await?)
            .await?;
        let mut by_order = HashMap::<_, Vec<_>>::new();
        for (id, entry) in entries {
            by_order.entry(id).or_default().push(entry);
        }
        Ok(ids.iter().map(|id| by_order.get(id).cloned().unwrap_or_default()).collect())
    }
}

/// Announced just after the commit, and again through the queue in case that instance died first.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::domain::order) struct OrdersChanged {
    ids: Vec<OrderId>,
    /// Rushcart 0.1 sends none.
    #[serde(default)]
    customers: Vec<CustomerId>,
    skus: BTreeSet<Sku>,
    from_seckill: bool,
}

impl Message for OrdersChanged {
    const QUEUE: Queue = Queue::OrderChanges;
}

impl Orders {
    /// Oldest first.
    pub async fn timeline(&self, id: OrderId) -> Result<Vec<TimelineEntry>> {
        self.timeline_reads.submit((), id).await
    }

    /// Adds a timeline entry and an event for each order, and notifies subscribers after the
    /// commit. `orders` must already hold the change.
    pub fn record_change(
        self: &Arc<Self>,
        tx: &mut Tx,
        orders: &[Order],
        event: TimelineEvent,
        detail: &str,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let changed = OrdersChanged {
            ids: orders.iter().map(|order| order.id).collect(),
            customers: orders.iter().map(|order| order.customer.id).collect(),
            skus: orders
                .iter()
                .flat_map(|order| &order.lines)
                .map(|line| line.sku.clone())
                .collect(),
            from_seckill: orders.iter().any(|order| order.seckill_id.is_some()),
        };
        let entries = statement(
            "INSERT INTO order_timeline (at, event, detail, order_id, version)
             SELECT ?, ?, ?, * FROM unnest(?::uuid[], ?::integer[])",
        )
        .bind_next(now)
        .bind_next(<&str>::from(event))
        .bind_next(detail.to_owned())
        .bind_next(changed.ids.clone())
        .bind_next_each(orders.iter().map(|order| order.version));
        tx.defer(entries);
        self.publish(tx, orders, event, now)?;
        self.infra.outbox.send(tx, &changed)?;

        let deadlines = orders.iter().map(|order| {
            (order.id, (order.status == Status::PendingPayment).then_some(order.expires_at))
        });
        let (this, deadlines) = (self.clone(), deadlines.collect());
        tx.after_commit(move || {
            this.infra.stats.counter(Metric::Order, event).add(changed.ids.len() as u64);
            this.announce(&changed);
            this.schedule(deadlines);
        });
        Ok(())
    }

    pub(in crate::domain::order) async fn repeat_announcements(
        self: Arc<Self>,
        messages: Vec<OrdersChanged>,
    ) -> Result<()> {
        for changed in messages {
            self.announce(&changed);
            self.catalog.note_moved(changed.skus);
        }
        Ok(())
    }

    fn announce(&self, changed: &OrdersChanged) {
        changed.ids.iter().for_each(|id| self.infra.hub.notify(countdown::topic(*id)));
        changed.customers.iter().for_each(|id| self.infra.hub.notify(current::topic(*id)));
        if changed.from_seckill {
            self.sale_ledger.notify();
        }
    }
}
