//! A customer's claim to some units, as it passes through Redis, RabbitMQ and Postgres.
//!
//! The JSON of these types is stored in Redis and in queued messages, so its names must not change.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::id::TicketId;
use crate::{
    common::{
        ids::{OrderId, SaleId, new_id, time_in},
        money::Currency,
    },
    domain::account::Customer,
};

/// A claim to some units of one item. It carries all that is needed to write the order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The order will have this id.
    pub id: OrderId,
    pub customer: Customer,
    pub quantity: i32,
    /// The hash of the buyer's idempotency key.
    pub key_hash: Option<String>,
    /// The hash of the `person` in the buyer's pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    /// The currency of the order, or `None` for the shop's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    /// The item's position in the sale, which the JSON leaves out for the first item. Buyers give a
    /// SKU, so `buy.lua` looks the position up and adds this field.
    #[serde(default, skip_serializing_if = "is_first_item")]
    pub item: i32,
}

impl Claim {
    /// When the claim was made, to the millisecond. It is read from the timestamp in the claim's
    /// UUID.
    pub fn made_at(&self) -> DateTime<Utc> {
        time_in(self.id.0)
    }

    /// The same claim from a made-up customer. If that cannot be written either, the fault is the
    /// shop's and not this customer's. It has each optional field that this claim has, so that it
    /// goes through the same statements.
    pub fn stand_in(&self) -> Self {
        let id: OrderId = new_id();
        let email = self.customer.email.as_ref().map(|_| format!("{id}@stand-in.invalid"));
        Self {
            id,
            customer: Customer::external("stand-in".into(), id.to_string(), email),
            person: self.person.as_ref().map(|_| id.to_string()),
            ..self.clone()
        }
    }

    /// The id of the claim's ticket. For an entry in a draw, the caller must then set `is_entry`.
    pub fn ticket_id(&self, sale_id: SaleId) -> TicketId {
        TicketId {
            sale_id,
            customer_id: self.customer.id,
            claim_id: self.id,
            item: self.item,
            units_asked: self.quantity,
            is_entry: false,
        }
    }
}

fn is_first_item(item: &i32) -> bool {
    *item == 0
}

/// A claim on the waitlist, which is always for one unit.
pub struct Waiter {
    pub sale_id: SaleId,
    pub claim: Claim,
    /// The order of joining. One sequence covers all items of the sale.
    pub position: i64,
}

/// An entry of a sale's stream in Redis: an admission, or a change to the waitlist.
#[derive(Clone, Serialize, Deserialize)]
pub struct StreamEntry {
    /// The id that Redis gave the entry.
    #[serde(rename = "entry")]
    pub id: String,
    pub claim: Claim,
    /// An entry without a change to the waitlist is an admission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waitlist: Option<WaitlistChange>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitlistChange {
    Joined { position: i64 },
    Left,
}
