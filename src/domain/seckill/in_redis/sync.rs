//! Copies a sale from Postgres to Redis: each new version of its row, or all of it in a rebuild.

use std::collections::BTreeMap;

use super::{
    Item, Sale, TicketStatus,
    claim::{Claim, StoredTicket},
    store::{SaleStore, TICKETS_AT_ONCE},
    waitlist::Waiter,
};
use crate::{
    common::error::{Error, Result},
    infra::redis::script,
};

script!(SYNC = "lua/prelude.lua", "lua/sync.lua");

/// The range of the waitlist's scores that each item has, as in `prelude.lua`.
const SCORES_PER_ITEM: i64 = 1_000_000_000_000;

#[derive(Clone, Copy, Default, PartialEq, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Next {
    #[default]
    Nothing,
    /// Redis lacks the sale, or what it has cannot be trusted.
    Rebuild,
    /// Admission has ended, and Postgres has dealt with the whole stream.
    Close,
}

#[derive(Clone, Copy, Default)]
pub struct Synced {
    pub next: Next,
    pub waiters_admitted: u32,
    /// How often any instance has synced this epoch.
    pub syncs: u64,
}

/// All that Postgres knows of the tickets that Redis serves.
pub(super) struct StoredTickets {
    pub winners: Vec<Claim>,
    pub waiters: Vec<Waiter>,
    pub last_position: i64,
}

/// The name of an item's counter in the sale's state, as in `prelude.lua`.
pub fn item_field(name: &str, item: i32) -> String {
    if item == 0 { name.to_owned() } else { format!("{name}:{item}") }
}

impl Item {
    /// The units with an order, apart from those of a draw's entrants, whom Redis never sees.
    fn ordered_through_redis(&self) -> i64 {
        self.ordered - self.entrants.ordered
    }
}

impl Sale {
    /// What Redis copies from the row, by the names that the scripts use.
    pub fn redis_fields(&self) -> Vec<(String, i64)> {
        let millis =
            |at: Option<chrono::DateTime<chrono::Utc>>| at.map_or(0, |at| at.timestamp_millis());
        let terms = [
            ("visible_from", millis(self.visible_from)),
            ("early_access_at", millis(self.early_access_at)),
            ("starts_at", self.starts_at.timestamp_millis()),
            ("ends_at", self.ends_at.timestamp_millis()),
            ("pass_required", self.pass_required.into()),
            ("per_customer_limit", self.per_customer_limit.into()),
            ("awaits_draw", self.awaits_draw().into()),
            ("drawn", self.drawn_at.is_some().into()),
            ("paused", self.paused.into()),
            ("stopped", self.has_ended_for_good().into()),
            ("items", self.items.len() as i64),
        ];
        let mut fields = Vec::from_iter(terms.map(|(name, value)| (name.to_owned(), value)));
        for (position, item) in (0..).zip(&self.items) {
            let counters = [
                ("total", item.total.into()),
                ("returned", item.returned),
                ("sold", item.sold),
                ("allotted", item.entrants.owed + item.entrants.ordered),
                ("entrants", item.entrants.waiting),
            ];
            fields.extend(counters.map(|(name, value)| (item_field(name, position), value)));
            fields.push((format!("sku:{}", item.sku), position.into()));
        }
        fields
    }
}

impl SaleStore<'_> {
    pub async fn sync(&self, sale: &Sale, syncs_seen: u64) -> Result<Synced> {
        self.run_sync(sale, syncs_seen, String::new()).await
    }

    /// Replaces all that Redis has of the sale. The state is written last, and nobody is admitted
    /// without it.
    pub(super) async fn rebuild(&self, sale: &Sale, stored: StoredTickets) -> Result<Synced> {
        let ([_, tickets, _, waitlist, people], mut conn) = (&self.keys, self.redis.conn());
        redis::Cmd::unlink(&self.keys).exec_async(&mut conn).await?;
        let winners = stored.winners.iter().map(|claim| (claim, None));
        let waiters = stored.waiters.iter().map(|waiter| (&waiter.claim, Some(waiter.position)));
        let all: Vec<_> = winners.chain(waiters).collect();
        for chunk in all.chunks(TICKETS_AT_ONCE) {
            let mut load = redis::pipe();
            for (claim, position) in chunk {
                let customer = claim.customer.id.to_string();
                let status = if position.is_some() {
                    TicketStatus::Waitlisted
                } else {
                    TicketStatus::Confirmed
                };
                load.hset(tickets, &customer, StoredTicket::encode(status, claim)?).ignore();
                if let Some(position) = position {
                    load.zadd(
                        waitlist,
                        &customer,
                        i64::from(claim.item) * SCORES_PER_ITEM + position,
                    )
                    .ignore();
                }
                if let Some(person) = claim.person.as_ref().filter(|_| sale.pass_required) {
                    load.hset(people, person, &customer).ignore();
                }
            }
            load.exec_async(&mut conn).await?;
        }

        let mut counters = BTreeMap::from([("joined".to_owned(), stored.last_position)]);
        for (position, item) in (0..).zip(&sale.items) {
            counters.insert(item_field("admitted", position), item.ordered_through_redis());
        }
        self.run_sync(sale, 0, serde_json::to_string(&(all.len(), counters))?).await
    }

    async fn run_sync(&self, sale: &Sale, syncs_seen: u64, rebuilt: String) -> Result<Synced> {
        let confirmed: i64 = sale.items.iter().map(Item::ordered_through_redis).sum();
        let (next, waiters_admitted, syncs): (String, u32, u64) = SYNC
            .key(&self.keys)
            .arg((sale.epoch.to_string(), sale.version, rebuilt, confirmed, syncs_seen))
            .arg(sale.redis_fields())
            .invoke_async(&mut self.redis.conn())
            .await?;
        Ok(Synced { next: next.parse().map_err(Error::internal)?, waiters_admitted, syncs })
    }
}
