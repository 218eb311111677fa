//! Converts a live sale that Rushcart 0.1 or 0.2 left in Redis. No other code knows their formats.
//!
//! Their tickets, streams, waitlists and queued messages are already in the present form: a claim of
//! 0.1 is one to the first item, without a person. Only the sale's state differs.
//!
//! | The state was written by | It lacks | Its waiters are |
//! | --- | --- | --- |
//! | 0.1 | `format`, and the fields for items, passes and draws | Only in Redis |
//! | 0.2, during an upgrade from 0.1 | `format` | Only in Redis |
//! | 0.2, which then set `durable` to 1 | `format` | In Postgres, or in the stream |
//!
//! The scripts take a state without `format` for a missing sale, so nobody can join, leave or be
//! served until it is converted. Whoever finds a sale missing asks for the conversion first. Waiters
//! are committed to Postgres before `format` is set, and each step can be repeated. So any instance
//! may convert, or die halfway, and the waiters keep their places even if a rebuild follows.

use std::sync::Arc;

use super::{
    Seckills,
    in_postgres::{sales, waitlist},
    in_redis::{SCORES_PER_ITEM, SaleStore, TICKETS_AT_ONCE},
    ticket::{StoredTicket, Waiter},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, SaleId},
    },
    infra::{Infra, batcher::Batch, redis::script},
};

script!(CONVERT = "../in_redis/lua/prelude.lua", "convert.lua");

/// Whether Redis has a sale at all, once any conversion is done.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Present,
    Missing,
}

impl Seckills {
    /// For a sale that a script has just taken for missing. If no release wrote it, this costs a
    /// share of one Redis command.
    pub(super) async fn convert_if_released(&self, id: SaleId) -> Result<Presence> {
        self.conversions.submit(id, ()).await
    }
}

/// Lets all who find a sale missing share one conversion.
pub struct Conversions {
    infra: Arc<Infra>,
}

impl Batch for Conversions {
    type Key = SaleId;
    type Request = ();
    type Response = Presence;
    const MAX_SIZE: usize = 10_000;

    async fn run(&self, id: SaleId, callers: Vec<()>) -> Result<Vec<Presence>> {
        Ok(vec![self.convert(id).await?; callers.len()])
    }
}

impl Conversions {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
    }

    async fn convert(&self, id: SaleId) -> Result<Presence> {
        let store = SaleStore::new(&self.infra.redis, id);
        let state = store.state().await?;
        if !state.contains_key("epoch") {
            return Ok(Presence::Missing);
        }
        if state.contains_key("format") {
            return Ok(Presence::Present);
        }
        let Some(sale) = sales::load(&*self.infra.db.conn().await?, id).await? else {
            return Ok(Presence::Missing);
        };
        let were_waiters_sent = state.get("durable").is_some_and(|flag| flag == "1");
        let rejected =
            if were_waiters_sent { Vec::new() } else { self.save_waiters(&store, id).await? };
        let mut convert = store.call(&CONVERT);
        convert.arg(serde_json::to_string(&rejected)?);
        for field in sale.redis_fields() {
            convert.arg(field.name).arg(field.value);
        }
        convert.invoke_async::<()>(&mut self.infra.redis.conn()).await?;
        Ok(Presence::Present)
    }

    /// Stores the waiters in Postgres. Returns those who could not be stored, and were rejected.
    async fn save_waiters(&self, store: &SaleStore<'_>, id: SaleId) -> Result<Vec<CustomerId>> {
        let mut rejected = Vec::new();
        for first_rank in (0..).step_by(TICKETS_AT_ONCE) {
            let waiters = read_waiters(store, id, first_rank).await?;
            if waiters.is_empty() {
                break;
            }
            let mut tx = self.infra.db.begin().await?;
            let unwritable = waitlist::record_joins(&mut tx, &waiters).await?;
            waitlist::reject(&mut tx, &unwritable).await?;
            tx.commit().await?;
            for Waiter { claim, .. } in waiters {
                if unwritable.iter().any(|rejection| rejection.claim_id == claim.id) {
                    rejected.push(claim.customer.id);
                }
            }
        }
        Ok(rejected)
    }
}

/// Reads one page of the waitlist. The page is empty past the last waiter.
async fn read_waiters(
    store: &SaleStore<'_>,
    sale_id: SaleId,
    first_rank: usize,
) -> Result<Vec<Waiter>> {
    let last_rank = first_rank + TICKETS_AT_ONCE - 1;
    let mut range = redis::cmd("ZRANGE");
    range.arg(&store.keys.waitlist).arg(first_rank).arg(last_rank).arg("WITHSCORES");
    let page: Vec<(String, f64)> = range.query_async(&mut store.redis.conn()).await?;
    if page.is_empty() {
        return Ok(Vec::new());
    }
    let (customers, scores): (Vec<_>, Vec<_>) = page.into_iter().unzip();
    let mut read = redis::cmd("HMGET");
    read.arg(&store.keys.tickets).arg(customers);
    let tickets: Vec<Option<String>> = read.query_async(&mut store.redis.conn()).await?;

    let mut waiters = Vec::new();
    for (ticket, score) in tickets.into_iter().zip(scores) {
        let Some(ticket) = ticket else { continue };
        let claim = StoredTicket::try_from(ticket)?.claim;
        waiters.push(Waiter { sale_id, claim, position: score as i64 % SCORES_PER_ITEM });
    }
    Ok(waiters)
}
