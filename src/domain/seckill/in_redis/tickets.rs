//! Taking, giving up and reading tickets in Redis.

use std::collections::HashMap;

use serde::Deserialize;
use uuid::Uuid;

use super::{SaleStore, TICKETS_AT_ONCE};
use crate::{
    common::{
        error::{Error, Result},
        ids::CustomerId,
    },
    domain::seckill::{
        attempt::{Attempt, Decision, LONGEST_WAITLIST, MOST_TICKETS, Pass},
        ticket::StoredTicket,
    },
    infra::{pubsub::Notice, redis::script},
};

script!(BUY = "lua/prelude.lua", "lua/buy.lua");
script!(LEAVE = "lua/prelude.lua", "lua/leave.lua");
script!(TICKETS = "lua/prelude.lua", "lua/tickets.lua");

/// Whether the caller has checked that no attempt comes from an entrant of the sale's draw. Redis
/// cannot check that, because entries are stored only in Postgres.
#[derive(Clone, Copy, PartialEq)]
pub enum Entrants {
    Possible,
    RuledOut,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum BuyReply {
    /// One decision for each attempt, in the same order.
    Decided(Vec<Decision>),
    /// Nothing was decided, because the sale has been drawn. The caller must filter out the draw's
    /// entrants, and call again with `Entrants::RuledOut`.
    RuleOutEntrants,
}

#[derive(Default, Deserialize)]
pub struct LeaveReply {
    /// The ticket that the customer had before the call, whatever its status.
    pub ticket: Option<StoredTicket>,
}

pub struct FoundTickets {
    pub epoch: Uuid,
    pub has_sale_ended: bool,
    /// One element for each requested customer, in the same order.
    pub tickets: Vec<Option<FoundTicket>>,
}

pub struct FoundTicket {
    pub stored: StoredTicket,
    pub waitlist_position: Option<i32>,
}

/// What `buy.lua` calls a pass.
fn name_in_lua(pass: &Pass) -> &'static str {
    match pass {
        Pass::Absent => "ABSENT",
        Pass::Invalid { .. } => "INVALID",
        Pass::Valid { gives_early_access: true, .. } => "VALID",
        Pass::Valid { gives_early_access: false, .. } => "VALID_FROM_START",
    }
}

impl SaleStore<'_> {
    /// `notice` is published if the attempts add to a stream that was empty.
    pub async fn buy(
        &self,
        attempts: &[&Attempt],
        entrants: Entrants,
        notice: &Notice,
    ) -> Result<Option<BuyReply>> {
        let mut buy = self.call(&BUY);
        buy.arg(LONGEST_WAITLIST).arg(MOST_TICKETS).arg(entrants == Entrants::RuledOut);
        buy.arg(&notice.channel).arg(&notice.message);
        for Attempt { claim, sku, will_wait, pass } in attempts {
            buy.arg(claim.customer.id.to_string())
                .arg(serde_json::to_string(claim)?)
                .arg(sku.as_deref().unwrap_or_default())
                .arg(claim.quantity)
                .arg(claim.currency.map_or("", |currency| currency.code))
                .arg(will_wait)
                .arg(name_in_lua(pass));
        }
        self.json_reply(&buy).await
    }

    /// `notice` is published if this adds to a stream that was empty.
    pub async fn leave_waitlist(
        &self,
        customer: CustomerId,
        notice: &Notice,
    ) -> Result<Option<LeaveReply>> {
        let mut leave = self.call(&LEAVE);
        leave.arg(customer.to_string()).arg(&notice.channel).arg(&notice.message);
        self.json_reply(&leave).await
    }

    pub async fn tickets(&self, customers: &[CustomerId]) -> Result<Option<FoundTickets>> {
        let mut read = self.call(&TICKETS);
        for customer in customers {
            read.arg(customer.to_string());
        }
        let reply: Option<(String, bool, Vec<_>)> =
            read.invoke_async(&mut self.redis.conn()).await?;
        let Some((epoch, has_sale_ended, rows)) = reply else { return Ok(None) };
        let decode = |(ticket, waitlist_position): (Option<String>, Option<i32>)| {
            let stored = ticket.map(StoredTicket::try_from).transpose()?;
            Ok(stored.map(|stored| FoundTicket { stored, waitlist_position }))
        };
        Ok(Some(FoundTickets {
            epoch: epoch.parse().map_err(Error::internal)?,
            has_sale_ended,
            tickets: rows.into_iter().map(decode).collect::<Result<_>>()?,
        }))
    }

    /// Whether Redis holds a ticket of this customer, even one that was given up.
    pub async fn has_ticket_of(&self, customer: CustomerId) -> Result<bool> {
        let exists = redis::Cmd::hexists(&self.keys.tickets, customer.to_string());
        Ok(exists.query_async(&mut self.redis.conn()).await?)
    }

    /// Reads every ticket. It reads in pages, so tickets may change while it runs.
    pub async fn all_tickets(&self) -> Result<Vec<StoredTicket>> {
        // A scan may return a ticket twice, so they are gathered by customer.
        let mut by_customer = HashMap::new();
        let mut cursor = 0;
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(&self.keys.tickets).arg(cursor).arg("COUNT").arg(TICKETS_AT_ONCE);
            let (next_cursor, page): (u64, HashMap<String, String>) =
                scan.query_async(&mut self.redis.conn()).await?;
            by_customer.extend(page);
            if next_cursor == 0 {
                return by_customer.into_values().map(StoredTicket::try_from).collect();
            }
            cursor = next_cursor;
        }
    }
}
