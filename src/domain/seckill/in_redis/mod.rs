//! One sale in Redis: typed calls to the scripts in `lua/`, whose prelude describes the keys.

use std::collections::HashMap;

use serde::Deserialize;
use uuid::Uuid;

use super::{
    admission::{Answer, Attempt},
    claim::{StoredTicket, StreamEntry, WaitlistChange},
};
use crate::{
    common::{
        error::{Error, Result},
        ids::{CustomerId, SaleId},
    },
    infra::{
        queue::QueueDepth,
        redis::{Redis, script},
    },
};

script!(BUY = "lua/prelude.lua", "lua/buy.lua");
script!(LEAVE = "lua/prelude.lua", "lua/leave.lua");
script!(STOCK = "lua/prelude.lua", "lua/stock.lua");
script!(TICKETS = "lua/prelude.lua", "lua/tickets.lua");
script!(TAKE = "lua/prelude.lua", "lua/take.lua");
script!(SETTLE = "lua/prelude.lua", "lua/settle.lua");

/// Over all items of a sale. The entrants of a draw wait in Postgres, and do not count.
pub const LONGEST_WAITLIST: u32 = 100_000;
pub(super) const TICKETS_AT_ONCE: usize = 1_000;

#[derive(Clone, Deserialize)]
pub struct Counts {
    pub started: bool,
    pub ended: bool,
    pub paused: bool,
    pub queued: i32,
    pub items: Vec<ItemCounts>,
}

#[derive(Clone, Deserialize)]
pub struct ItemCounts {
    pub total: i32,
    pub available: i32,
    pub sold: i32,
    pub waiters: i32,
}

pub struct Tickets {
    pub epoch: Uuid,
    pub ended: bool,
    /// For each customer: their ticket, and their place on the waitlist.
    pub found: Vec<Option<(StoredTicket, Option<i32>)>>,
}

/// What Postgres did with an entry of the stream.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Confirmed,
    /// A change to the waitlist was stored.
    Recorded,
    Rejected,
}

/// Methods that return an `Option` give `None` while the sale waits to be rebuilt, and after its
/// keys have expired.
pub struct SaleStore<'a> {
    pub(super) redis: &'a Redis,
    /// State, tickets, stream, waitlist and people.
    pub(super) keys: [String; 5],
}

impl<'a> SaleStore<'a> {
    pub fn new(redis: &'a Redis, sale: SaleId) -> Self {
        let key = |name| redis.key(format_args!("seckill:{{{sale}}}:{name}"));
        Self { redis, keys: ["state", "tickets", "stream", "waitlist", "people"].map(key) }
    }

    /// There are no answers if the sale has been drawn, until the caller vouches that none of these
    /// buyers has an entry.
    pub(super) async fn buy(
        &self,
        attempts: &[&Attempt],
        entries_checked: bool,
    ) -> Result<Option<Vec<Answer>>> {
        let mut buy = BUY.key(&self.keys);
        buy.arg((LONGEST_WAITLIST, entries_checked));
        for Attempt { claim, sku, will_wait, pass } in attempts {
            buy.arg(claim.customer.id.to_string())
                .arg(serde_json::to_string(claim)?)
                .arg(sku.as_deref().unwrap_or_default())
                .arg((claim.quantity, will_wait, <&str>::from(pass)));
        }
        let answers: Option<Vec<(String, Option<String>, i32)>> =
            buy.invoke_async(&mut self.redis.conn()).await?;
        let answer = |(verdict, ticket, number): (String, Option<String>, i32)| {
            let ticket = ticket.map(StoredTicket::decode).transpose()?;
            Ok(Answer { verdict: verdict.parse().map_err(Error::internal)?, ticket, number })
        };
        answers.map(|answers| answers.into_iter().map(answer).collect()).transpose()
    }

    /// Returns the ticket that the customer had, if they had one.
    pub async fn leave(&self, customer: CustomerId) -> Result<Option<Option<StoredTicket>>> {
        let had: Option<Vec<String>> = LEAVE
            .key(&self.keys)
            .arg(customer.to_string())
            .invoke_async(&mut self.redis.conn())
            .await?;
        had.map(|mut had| had.pop().map(StoredTicket::decode).transpose()).transpose()
    }

    pub async fn counts(&self) -> Result<Option<Counts>> {
        let json: Option<String> =
            STOCK.key(&self.keys).invoke_async(&mut self.redis.conn()).await?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub async fn tickets(&self, customers: &[CustomerId]) -> Result<Option<Tickets>> {
        type Found = Vec<(Option<String>, Option<i32>)>;
        let customers: Vec<_> = customers.iter().map(ToString::to_string).collect();
        let reply: Option<(String, bool, Found)> =
            TICKETS.key(&self.keys).arg(customers).invoke_async(&mut self.redis.conn()).await?;
        let Some((epoch, ended, found)) = reply else { return Ok(None) };
        let decode = |(ticket, place): (Option<String>, _)| {
            Ok(ticket.map(StoredTicket::decode).transpose()?.map(|ticket| (ticket, place)))
        };
        let found = found.into_iter().map(decode).collect::<Result<_>>()?;
        Ok(Some(Tickets { epoch: epoch.parse().map_err(Error::internal)?, ended, found }))
    }

    /// The epoch and the next entries to relay, unless there are none or `window` are on their way.
    pub async fn take(
        &self,
        most: usize,
        window: usize,
    ) -> Result<Option<(Uuid, Vec<StreamEntry>)>> {
        type Entries = Vec<(String, String, Option<i64>)>;
        let taken: Option<(String, Entries)> =
            TAKE.key(&self.keys).arg((most, window)).invoke_async(&mut self.redis.conn()).await?;
        let Some((epoch, entries)) = taken else { return Ok(None) };
        let entry = |(id, claim, position): (String, String, Option<i64>)| {
            let change = |position| {
                if position == 0 {
                    WaitlistChange::Left
                } else {
                    WaitlistChange::Joined { position }
                }
            };
            Ok(StreamEntry {
                id,
                claim: serde_json::from_str(&claim)?,
                waitlist: position.map(change),
            })
        };
        Ok(Some((
            epoch.parse().map_err(Error::internal)?,
            entries.into_iter().map(entry).collect::<Result<_>>()?,
        )))
    }

    /// Returns how many entries are left in the stream.
    pub async fn settle(&self, epoch: Uuid, settled: &[(&StreamEntry, Outcome)]) -> Result<u64> {
        let mut settle = SETTLE.key(&self.keys);
        settle.arg(epoch.to_string());
        for (StreamEntry { id, claim, .. }, outcome) in settled {
            settle.arg((
                id,
                claim.customer.id.to_string(),
                claim.id.to_string(),
                <&str>::from(outcome),
            ));
        }
        Ok(settle.invoke_async(&mut self.redis.conn()).await?)
    }

    pub async fn state(&self) -> Result<HashMap<String, String>> {
        let [state, ..] = &self.keys;
        Ok(redis::Cmd::hgetall(state).query_async(&mut self.redis.conn()).await?)
    }

    /// The claims that have no verdict yet. An entry's id begins with its time.
    pub async fn queued(&self) -> Result<QueueDepth> {
        let ([_, _, stream, ..], mut ask) = (&self.keys, redis::pipe());
        ask.cmd("XLEN").arg(stream).cmd("XRANGE").arg(stream).arg(&["-", "+", "COUNT", "1"]);
        let (count, first): (i64, Vec<(String, redis::Value)>) =
            ask.query_async(&mut self.redis.conn()).await?;
        let millis = first.first().and_then(|(id, _)| id.split_once('-')?.0.parse().ok());
        Ok(QueueDepth::since(count, millis.and_then(chrono::DateTime::from_timestamp_millis)))
    }

    /// Read a page at a time, so as not to hold up the buyers.
    pub async fn all_tickets(&self) -> Result<Vec<StoredTicket>> {
        let ([_, key, ..], mut tickets, mut cursor) = (&self.keys, HashMap::new(), 0);
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(key).arg(cursor).arg("COUNT").arg(TICKETS_AT_ONCE);
            let (next, page): (u64, HashMap<String, String>) =
                scan.query_async(&mut self.redis.conn()).await?;
            tickets.extend(page);
            if next == 0 {
                return tickets.into_values().map(StoredTicket::decode).collect();
            }
            cursor = next;
        }
    }
}
