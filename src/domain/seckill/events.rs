//! The events that tell the shop how a sale is going. Each is sent once, because it is queued in
//! the same transaction that marks its milestone in the sale's row. `docs/events.md` has their
//! format, which is public.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{
    Seckills,
    in_postgres::sales,
    sale::{Item, Sale},
};
use crate::{
    common::{error::Result, money::Money},
    domain::event::{Event, EventType},
    infra::db::Tx,
};

#[derive(Clone, Copy)]
pub enum Milestone {
    Started,
    Sealed,
    Drawn,
    SoldOut,
    Ended,
}

impl Milestone {
    fn event_type(self) -> EventType {
        match self {
            Self::Started => EventType::SeckillStarted,
            Self::Sealed => EventType::SeckillSealed,
            Self::Drawn => EventType::SeckillDrawn,
            Self::SoldOut => EventType::SeckillSoldOut,
            Self::Ended => EventType::SeckillEnded,
        }
    }
}

impl Sale {
    /// Whether the sale has started, and `seckill.started` is still to be sent. If an admin ends a
    /// sale before its start, `ends_at` is set to `starts_at`, and the event is never sent.
    pub(super) fn is_start_unannounced(&self, now: DateTime<Utc>) -> bool {
        !self.start_announced
            && !self.paused
            && !self.are_orders_stopped()
            && self.has_started(now)
            && self.starts_at < self.ends_at
    }

    /// Records whether the sale has newly started or sold out, and returns those milestones.
    fn reach_milestones(&mut self, now: DateTime<Utc>) -> Vec<Milestone> {
        let mut reached = Vec::new();
        if self.is_start_unannounced(now) {
            self.start_announced = true;
            reached.push(Milestone::Started);
        }
        if self.sold_out_at.is_none() && self.items.iter().all(|item| item.unordered() == 0) {
            self.sold_out_at = Some(now);
            reached.push(Milestone::SoldOut);
        }
        reached
    }
}

impl Seckills {
    /// Saves the counters of locked sales, and sends an event for each that has newly started or
    /// sold out.
    pub(super) async fn save_progress_and_announce(
        &self,
        tx: &mut Tx,
        sales: &mut [Sale],
        now: DateTime<Utc>,
    ) -> Result<()> {
        for sale in sales.iter_mut() {
            let reached = sale.reach_milestones(now);
            self.publish_milestones(tx, sale, &reached, now)?;
        }
        sales::save_progress(tx, sales).await
    }

    /// Saves a locked sale's whole row. Sends the event for `milestone`, after those for any other
    /// milestones that the sale has newly reached.
    pub(super) async fn save_and_announce(
        &self,
        tx: &mut Tx,
        sale: &mut Sale,
        milestone: Milestone,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let mut reached = sale.reach_milestones(now);
        reached.push(milestone);
        self.publish_milestones(tx, sale, &reached, now)?;
        sales::save(tx, sale).await
    }

    fn publish_milestones(
        &self,
        tx: &mut Tx,
        sale: &Sale,
        reached: &[Milestone],
        now: DateTime<Utc>,
    ) -> Result<()> {
        if reached.is_empty() {
            return Ok(());
        }
        let event = |milestone: &Milestone| {
            Event::new(milestone.event_type(), now, json!({ "seckill": self.sale_json(sale) }))
        };
        self.events.publish(tx, &reached.iter().map(event).collect::<Vec<_>>())
    }

    fn sale_json(&self, sale: &Sale) -> Value {
        let held = |item: &Item| i64::from(item.total) - item.available() - item.sold;
        let sum = |count: &dyn Fn(&Item) -> i64| sale.items.iter().map(count).sum::<i64>();
        let price_json = |price: Money| json!({ "amount": price.decimal().to_string(), "currencyCode": price.currency });
        let items = sale.items.iter().map(|item| {
            json!({
                "sku": item.sku,
                "price": item.default_price().decimal().to_string(),
                "prices": Value::from_iter(item.prices().map(price_json)),
                "total": item.total,
                "available": item.available(),
                "held": held(item),
                "sold": item.sold,
            })
        });
        let beacon = sale.beacon().map(|beacon| {
            json!({
                "chainHash": beacon.chain_hash,
                "round": beacon.round,
                "dueAt": beacon.due_at,
                "signature": beacon.signature,
                "randomness": beacon.randomness(),
            })
        });
        let draw = sale.draw().map(|draw| {
            json!({
                "entryCount": draw.entry_count,
                "commitment": draw.commitment,
                "seed": draw.seed,
                "sealedAt": sale.sealed_at,
                "sealedLate": sale.sealed_late,
                "listHash": sale.list_hash,
                "beacon": beacon,
                "ordersStopped": sale.are_orders_stopped(),
            })
        });
        json!({
            "id": sale.id,
            "name": sale.name,
            "startsAt": sale.starts_at,
            "endsAt": sale.ends_at,
            "currencyCode": self.orders.currency,
            "total": sale.total(),
            "available": sum(&Item::available),
            "held": sum(&held),
            "sold": sum(&|item| item.sold),
            "items": Value::from_iter(items),
            "draw": draw,
        })
    }
}
