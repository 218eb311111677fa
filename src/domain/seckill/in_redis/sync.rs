//! Copies a sale from Postgres to Redis: each new version of it, or all of it in a rebuild.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{SaleStore, TICKETS_AT_ONCE};
use crate::{
    common::{error::Result, money::Currency},
    domain::seckill::{
        sale::{Item, Sale},
        ticket::{Claim, StoredTicket, TicketStatus, Waiter},
    },
    infra::redis::script,
};

script!(SYNC = "lua/prelude.lua", "lua/sync.lua");

/// A waiter's score is `item * SCORES_PER_ITEM + position`. It must match `prelude.lua`.
pub const SCORES_PER_ITEM: i64 = 1_000_000_000_000;

/// What a sync leaves for the reconciler to do.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum NextStep {
    #[default]
    Nothing,
    /// Redis lacks the sale, or what it has cannot be trusted.
    Rebuild,
    /// The sale has ended, and Postgres has processed every entry of its stream.
    Close,
}

/// The result of a sync, as `sync.lua` returns it.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Synced {
    pub next_step: NextStep,
    pub waiters_admitted: u32,
    pub stream_length: u64,
    #[serde(skip)]
    pub was_rebuilt: bool,
    /// How many times this epoch has been synced, by all instances together.
    pub syncs: u64,
}

/// The tickets that a rebuild loads from Postgres into Redis. A draw's entries are not among them.
pub struct TicketsInPostgres {
    pub winners: Vec<Claim>,
    pub waiters: Vec<Waiter>,
    pub last_waitlist_position: i64,
}

/// What `sync.lua` needs in order to finish a rebuild.
#[derive(Serialize)]
struct Rebuild {
    tickets_loaded: usize,
    /// The starting values of the fields that Redis counts by itself.
    counters: BTreeMap<String, i64>,
}

/// One field of a sale's state in Redis.
pub struct StateField {
    pub name: String,
    pub value: i64,
}

/// The name of an item's counter in the sale's state, as in `prelude.lua`.
pub fn item_field(counter: &str, item: i32) -> String {
    if item == 0 { counter.to_owned() } else { format!("{counter}:{item}") }
}

/// The units that Redis admitted and that have an order. Redis never sees a draw's entrants.
fn confirmed_units(item: &Item) -> i64 {
    item.ordered - item.draw.ordered_by_entrants
}

impl Sale {
    /// The fields that Redis copies from Postgres. `prelude.lua` describes them.
    pub fn redis_fields(&self) -> Vec<StateField> {
        let mut fields = Vec::new();
        let mut set = |name: String, value: i64| fields.push(StateField { name, value });
        let millis_or_zero = |at: Option<DateTime<Utc>>| at.map_or(0, |at| at.timestamp_millis());
        set("visible_from".into(), millis_or_zero(self.visible_from));
        set("early_access_at".into(), millis_or_zero(self.early_access_at));
        set("starts_at".into(), self.starts_at.timestamp_millis());
        set("ends_at".into(), self.ends_at.timestamp_millis());
        set("pass_required".into(), self.pass_required.into());
        set("per_customer_limit".into(), self.per_customer_limit.into());
        set("awaits_draw".into(), self.awaits_draw().into());
        set("owes_draw".into(), self.owes_draw().into());
        set("drawn".into(), self.drawn_at.is_some().into());
        set("paused".into(), self.paused.into());
        set("stopped".into(), self.has_ended_for_good().into());
        set("items".into(), self.items.len() as i64);
        for (position, item) in (0..).zip(&self.items) {
            let allotted = item.draw.owed_to_winners + item.draw.ordered_by_entrants;
            set(item_field("total", position), item.total.into());
            set(item_field("returned", position), item.returned);
            set(item_field("sold", position), item.sold);
            set(item_field("allotted", position), allotted);
            set(item_field("entrants", position), item.draw.entrants_waiting);
            set(format!("sku:{}", item.sku), position.into());
        }
        for (currency, items) in self.items_priced_by_currency() {
            set(format!("priced:{currency}"), items);
        }
        fields
    }

    /// For each currency but the default, one bit for each item that has a price in it. A sale's
    /// fifty items fit in the 53 bits that Lua's numbers hold exactly.
    fn items_priced_by_currency(&self) -> BTreeMap<Currency, i64> {
        let mut priced = BTreeMap::<Currency, i64>::new();
        for (position, item) in self.items.iter().enumerate() {
            for price in item.other_prices.iter() {
                *priced.entry(price.currency).or_default() |= 1_i64 << position;
            }
        }
        priced
    }
}

impl SaleStore<'_> {
    /// Runs `sync.lua`. `syncs_seen` is the highest `Synced::syncs` that the caller has seen for
    /// the sale's epoch.
    pub async fn sync(&self, sale: &Sale, syncs_seen: u64) -> Result<Synced> {
        self.run_sync(sale, syncs_seen, None).await
    }

    /// Deletes the sale's keys and loads them again. The `state` key is written last, because the
    /// scripts admit nobody while it is missing.
    pub async fn rebuild(&self, sale: &Sale, tickets: TicketsInPostgres) -> Result<Synced> {
        self.delete().await?;
        for winners in tickets.winners.chunks(TICKETS_AT_ONCE) {
            let mut load = redis::pipe();
            for claim in winners {
                self.load_ticket(&mut load, sale, claim, TicketStatus::Confirmed)?;
            }
            load.exec_async(&mut self.redis.conn()).await?;
        }
        for waiters in tickets.waiters.chunks(TICKETS_AT_ONCE) {
            let mut load = redis::pipe();
            for Waiter { claim, position, .. } in waiters {
                self.load_ticket(&mut load, sale, claim, TicketStatus::Waitlisted)?;
                let score = i64::from(claim.item) * SCORES_PER_ITEM + position;
                load.zadd(&self.keys.waitlist, claim.customer.id.to_string(), score).ignore();
            }
            load.exec_async(&mut self.redis.conn()).await?;
        }

        let mut counters = BTreeMap::from([("joined".to_owned(), tickets.last_waitlist_position)]);
        for (position, item) in (0..).zip(&sale.items) {
            counters.insert(item_field("admitted", position), confirmed_units(item));
        }
        let tickets_loaded = tickets.winners.len() + tickets.waiters.len();
        let syncs_seen = 0;
        self.run_sync(sale, syncs_seen, Some(Rebuild { tickets_loaded, counters })).await
    }

    /// Adds the commands that store one ticket to a pipeline.
    fn load_ticket(
        &self,
        load: &mut redis::Pipeline,
        sale: &Sale,
        claim: &Claim,
        status: TicketStatus,
    ) -> Result<()> {
        let customer = claim.customer.id.to_string();
        load.hset(&self.keys.tickets, &customer, StoredTicket::encode(status, claim)?).ignore();
        if sale.pass_required
            && let Some(person) = &claim.person
        {
            load.hset(&self.keys.people, person, &customer).ignore();
        }
        Ok(())
    }

    async fn run_sync(
        &self,
        sale: &Sale,
        syncs_seen: u64,
        rebuild: Option<Rebuild>,
    ) -> Result<Synced> {
        let mut sync = self.call(&SYNC);
        sync.arg(sale.epoch.to_string())
            .arg(sale.version)
            .arg(sale.items.iter().map(confirmed_units).sum::<i64>())
            .arg(syncs_seen)
            .arg(serde_json::to_string(&rebuild)?);
        for StateField { name, value } in sale.redis_fields() {
            sync.arg(name).arg(value);
        }
        let reply: String = sync.invoke_async(&mut self.redis.conn()).await?;
        Ok(serde_json::from_str(&reply)?)
    }
}
