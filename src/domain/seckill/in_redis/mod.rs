//! One sale in Redis: typed calls to the scripts in `lua/`, whose prelude describes the keys.
//!
//! `tickets` takes and reads tickets, `stream` carries them towards Postgres, and `sync` copies the
//! sale from Postgres. A method that returns an `Option` gives `None` while the sale waits to be
//! rebuilt, and after its keys have expired.

mod stream;
mod sync;
mod tickets;

use std::collections::HashMap;

use serde::{Deserialize, de::DeserializeOwned};

pub use self::{
    stream::{SettledEntry, Settlement, TakeLimits},
    sync::{NextStep, SCORES_PER_ITEM, Synced, TicketsInPostgres, item_field},
    tickets::{BuyReply, Entrants, FoundTicket, FoundTickets, LeaveReply},
};
use super::sale::Phase;
use crate::{
    common::{error::Result, ids::SaleId},
    infra::redis::{Redis, script},
};

script!(STOCK = "lua/prelude.lua", "lua/stock.lua");

/// How many tickets one command reads or writes, so that it does not hold up the buyers.
pub const TICKETS_AT_ONCE: usize = 1_000;

pub struct SaleStore<'a> {
    pub redis: &'a Redis,
    pub keys: SaleKeys,
}

pub struct SaleKeys {
    pub state: String,
    pub tickets: String,
    pub stream: String,
    pub waitlist: String,
    pub people: String,
    pub lost_tickets: String,
}

impl SaleKeys {
    /// All keys, in the order in which `prelude.lua` takes them.
    pub fn all(&self) -> [&String; 6] {
        [&self.state, &self.tickets, &self.stream, &self.waitlist, &self.people, &self.lost_tickets]
    }
}

/// A sale's phase and stock, as `stock.lua` returns them.
#[derive(Clone, Deserialize)]
pub struct SaleCounts {
    pub phase: Phase,
    pub stream_length: i32,
    pub items: Vec<ItemCounts>,
}

#[derive(Clone, Deserialize)]
pub struct ItemCounts {
    pub total: i32,
    pub available: i32,
    pub sold: i32,
    pub waiters: i32,
}

impl<'a> SaleStore<'a> {
    pub fn new(redis: &'a Redis, sale: SaleId) -> Self {
        let key = |name| redis.key(format_args!("seckill:{{{sale}}}:{name}"));
        let keys = SaleKeys {
            state: key("state"),
            tickets: key("tickets"),
            stream: key("stream"),
            waitlist: key("waitlist"),
            people: key("people"),
            lost_tickets: key("lost-tickets"),
        };
        Self { redis, keys }
    }

    /// Reads the sale's phase and stock.
    pub async fn counts(&self) -> Result<Option<SaleCounts>> {
        self.json_reply(&self.call(&STOCK)).await
    }

    /// Every field of the sale's state. It is empty if the sale is not in Redis.
    pub async fn state(&self) -> Result<HashMap<String, String>> {
        Ok(redis::Cmd::hgetall(&self.keys.state).query_async(&mut self.redis.conn()).await?)
    }

    pub async fn delete(&self) -> Result<()> {
        Ok(redis::Cmd::unlink(&self.keys.all()).exec_async(&mut self.redis.conn()).await?)
    }

    /// Prepares a call with the sale's keys, for a script that starts with `prelude.lua`.
    pub fn call(&self, script: &'static redis::Script) -> redis::ScriptInvocation<'static> {
        script.key(&self.keys.all())
    }

    /// Runs a script that returns JSON, or nil.
    async fn json_reply<T: DeserializeOwned>(
        &self,
        call: &redis::ScriptInvocation<'_>,
    ) -> Result<Option<T>> {
        let json: Option<String> = call.invoke_async(&mut self.redis.conn()).await?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }
}
