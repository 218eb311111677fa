//! A buyer's claim, as it passes through Redis and RabbitMQ. Rushcart 0.1 reads these forms too.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::TicketStatus;
use crate::{
    common::{
        error::{Error, Result},
        ids::OrderId,
    },
    domain::account::Customer,
};

/// A claim to some units of one item. It carries all that is needed to write the order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, diesel::Queryable)]
pub struct Claim {
    /// Becomes the id of the order.
    pub id: OrderId,
    pub customer: Customer,
    pub quantity: i32,
    pub key_hash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    /// The item's position in the sale. `buy.lua` adds it, as only it knows the SKUs.
    #[serde(default, skip_serializing_if = "is_first")]
    pub item: i32,
}

impl Claim {
    /// An id begins with its time, to the millisecond.
    pub fn made_at(&self) -> DateTime<Utc> {
        let seconds_and_nanos = self.id.0.get_timestamp().map(|time| time.to_unix());
        let time = |(seconds, nanos)| DateTime::from_timestamp(i64::try_from(seconds).ok()?, nanos);
        seconds_and_nanos.and_then(time).unwrap_or_default()
    }
}

fn is_first(item: &i32) -> bool {
    *item == 0
}

/// An entry of a sale's stream: an admission, or a change to the waitlist.
#[derive(Clone, Serialize, Deserialize)]
pub struct StreamEntry {
    #[serde(rename = "entry")]
    pub id: String,
    pub claim: Claim,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waitlist: Option<WaitlistChange>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitlistChange {
    /// Positions grow with each joiner, over all items of the sale.
    Joined {
        position: i64,
    },
    Left,
}

/// A ticket as Redis holds it.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredTicket {
    pub status: TicketStatus,
    pub claim: Claim,
}

impl StoredTicket {
    pub(super) fn decode(text: String) -> Result<Self> {
        let (status, claim) = text.split_once(' ').unwrap_or_default();
        Ok(Self {
            status: status.parse().map_err(Error::internal)?,
            claim: serde_json::from_str(claim)?,
        })
    }

    pub(super) fn encode(status: TicketStatus, claim: &Claim) -> Result<String> {
        Ok(format!("{status} {}", serde_json::to_string(claim)?))
    }
}
