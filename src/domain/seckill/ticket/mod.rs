//! Tickets, which tell a customer how their attempt in a sale is going. Nothing in this folder does
//! I/O.
//!
//! A `Claim` is the request for units that Rushcart stores and queues. A `Ticket` is the customer's
//! view of that claim, with its current status.

mod claim;
mod details;
mod id;

use std::sync::Arc;

use serde::Deserialize;
use uuid::Uuid;

pub use self::{
    claim::{Claim, StreamEntry, Waiter, WaitlistChange},
    details::EntryDetails,
    id::{TicketId, TicketKey},
};
use crate::{
    common::{
        attribute::Attribute,
        error::{Error, Result},
        ids::OrderId,
    },
    domain::order::Address,
    infra::db::text_enum,
};

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum TicketStatus { Entered, Waitlisted, Queued, Confirmed, Rejected }
}

text_enum! {
    pub enum RejectionCode { Ended, Withdrawn, Interrupted, Disqualified }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ticket {
    pub id: TicketId,
    /// The units that the ticket is for. A draw may give fewer than were asked for.
    pub quantity: i32,
    pub status: TicketStatus,
    /// The id by which a draw publishes this entry.
    pub entry_id: Option<Uuid>,
    pub rejection: Option<RejectionCode>,
    /// The next waiter to be served has position 1.
    pub waitlist_position: Option<i32>,
    /// What an entrant gave for their order, if anything.
    pub details: Option<Arc<EntryDetails>>,
}

impl Ticket {
    pub(super) fn new(id: TicketId, status: TicketStatus) -> Self {
        Self {
            id,
            quantity: id.units_asked,
            status,
            entry_id: None,
            rejection: None,
            waitlist_position: None,
            details: None,
        }
    }

    /// The ticket of an entry, before the draw.
    pub(super) fn entered(id: TicketId, entry_id: Uuid) -> Self {
        Self { entry_id: Some(entry_id), ..Self::new(id, TicketStatus::Entered) }
    }

    pub(super) fn rejected(id: TicketId, code: RejectionCode) -> Self {
        Self { rejection: Some(code), ..Self::new(id, TicketStatus::Rejected) }
    }

    pub(super) fn into_rejected(self, code: RejectionCode) -> Self {
        Self {
            status: TicketStatus::Rejected,
            rejection: Some(code),
            waitlist_position: None,
            ..self
        }
    }

    /// Why the ticket was rejected, for the shopper to read.
    pub fn rejection_reason(&self) -> Option<&'static str> {
        let is_entry = self.id.is_entry;
        Some(match self.rejection? {
            RejectionCode::Ended if is_entry => "The sale ended without a unit for this entry.",
            RejectionCode::Ended => "The sale ended before any stock came back.",
            RejectionCode::Withdrawn if is_entry => "You withdrew your entry.",
            RejectionCode::Withdrawn => "You left the waitlist.",
            RejectionCode::Disqualified => "The shop has disqualified this entry.",
            RejectionCode::Interrupted => {
                "This ticket lost its place. While the sale lasts, you may try again."
            }
        })
    }

    pub fn order_id(&self) -> Option<OrderId> {
        (self.status == TicketStatus::Confirmed).then_some(self.id.claim_id)
    }

    pub fn shipping_address(&self) -> Option<&Address> {
        self.details.as_ref()?.shipping_address.as_ref()
    }

    pub fn attributes(&self) -> &[Attribute] {
        self.details.as_ref().map_or(&[], |details| &details.attributes)
    }

    pub fn is_disqualified(&self) -> bool {
        self.rejection == Some(RejectionCode::Disqualified)
    }

    pub(super) fn is_final(&self) -> bool {
        matches!(self.status, TicketStatus::Confirmed | TicketStatus::Rejected)
    }
}

/// A ticket as Redis holds it: its status, a space, and its claim as JSON.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct StoredTicket {
    pub status: TicketStatus,
    pub claim: Claim,
}

impl StoredTicket {
    pub(super) fn encode(status: TicketStatus, claim: &Claim) -> Result<String> {
        Ok(format!("{status} {}", serde_json::to_string(claim)?))
    }
}

impl TryFrom<String> for StoredTicket {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let (status, claim) = text.split_once(' ').unwrap_or_default();
        Ok(Self {
            status: status.parse().map_err(Error::internal)?,
            claim: serde_json::from_str(claim)?,
        })
    }
}
