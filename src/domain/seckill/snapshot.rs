//! All that Redis and Postgres hold of a sale's tickets, for `rushcart audit` to compare.

use std::{collections::HashMap, ops::RangeInclusive};

use uuid::Uuid;

use super::{
    Seckills,
    in_postgres::{
        waitlist,
        wins::{self, WhoseWins},
    },
    in_redis::item_field,
    ticket::StoredTicket,
};
use crate::common::{
    error::Result,
    ids::{OrderId, SaleId},
};

pub struct AuditSnapshot {
    pub in_redis: Option<RedisSale>,
    /// The claims that Redis admitted, and that have an order in Postgres.
    pub winners: Vec<OrderId>,
    /// The claims on the waitlist according to Postgres, without a draw's entries.
    pub waiters: Vec<OrderId>,
}

/// A sale as Redis holds it. Its tickets can change while they are read, so its state is read both
/// before and after them.
pub struct RedisSale {
    pub epoch: Uuid,
    pub tickets: Vec<StoredTicket>,
    state_before: HashMap<String, String>,
    state_after: HashMap<String, String>,
}

impl RedisSale {
    /// A numeric field of the sale's state, as it was after the tickets were read.
    pub fn field(&self, name: &str) -> i64 {
        number_in(&self.state_after, name)
    }

    /// An item's `admitted` counter, as the range from its value before the tickets were read to
    /// its value afterwards.
    pub fn admitted(&self, item: i32) -> RangeInclusive<i64> {
        let name = item_field("admitted", item);
        number_in(&self.state_before, &name)..=number_in(&self.state_after, &name)
    }
}

/// No field is ever negative, so one that is missing or unreadable reads as -1 and matches nothing.
fn number_in(state: &HashMap<String, String>, name: &str) -> i64 {
    state.get(name).and_then(|text| text.parse().ok()).unwrap_or(-1)
}

impl Seckills {
    pub async fn audit_snapshot(&self, id: SaleId) -> Result<AuditSnapshot> {
        let store = self.store(id);
        let state_before = store.state().await?;
        let tickets = store.all_tickets().await?;
        let state_after = store.state().await?;
        let epoch = state_after.get("epoch").and_then(|epoch| epoch.parse().ok());
        let mut conn = self.infra.db.conn().await?;
        let winners = wins::confirmed_admissions(&mut conn, id, WhoseWins::All).await?;
        let waiters = waitlist::waiting(&mut conn, id).await?;
        Ok(AuditSnapshot {
            in_redis: epoch.map(|epoch| RedisSale { epoch, tickets, state_before, state_after }),
            winners: winners.iter().map(|claim| claim.id).collect(),
            waiters: waiters.iter().map(|waiter| waiter.claim.id).collect(),
        })
    }
}
