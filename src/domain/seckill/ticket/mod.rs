//! Tickets: how a buyer follows their claim.
//!
//! A claim that a fault lost is in no store. So a ticket's id carries enough to say that it was
//! rejected, and to tell whose it was.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use uuid::Uuid;

use super::claim::Claim;
use crate::{
    common::{
        digest,
        ids::{CustomerId, OrderId, SaleId},
    },
    infra::db::text_enum,
};

text_enum! {
    pub enum TicketStatus { Entered, Waitlisted, Queued, Confirmed, Rejected }
}

text_enum! {
    pub enum RejectionCode { Ended, Withdrawn, Interrupted }
}

/// The bytes at the end of an id that tie it to its customer.
const CHECK_BYTES: usize = 9;

#[derive(Debug, Clone, PartialEq)]
pub struct Ticket {
    pub sale_id: SaleId,
    pub customer_id: CustomerId,
    pub(super) claim_id: OrderId,
    /// The item's position in the sale.
    pub item: i32,
    /// Whether it began as an entry in a draw. Postgres alone knows such a ticket.
    pub(super) is_entry: bool,
    /// The quantity that was asked for, which is part of the id.
    pub(super) asked: i32,
    /// A draw may give fewer units than were asked for.
    pub quantity: i32,
    pub status: TicketStatus,
    pub entry_id: Option<Uuid>,
    pub rejection: Option<RejectionCode>,
    /// From 1.
    pub waitlist_position: Option<i32>,
}

impl Ticket {
    pub(super) fn new(sale_id: SaleId, claim: &Claim, status: TicketStatus) -> Self {
        Self {
            status,
            ..Self::unread(sale_id, claim.customer.id, claim.id, claim.item, claim.quantity)
        }
    }

    /// All that a ticket's id says. Its status is yet to be read.
    pub(super) fn unread(
        sale_id: SaleId,
        customer_id: CustomerId,
        claim_id: OrderId,
        item: i32,
        asked: i32,
    ) -> Self {
        Self {
            sale_id,
            customer_id,
            claim_id,
            item,
            is_entry: false,
            asked,
            quantity: asked,
            status: TicketStatus::Rejected,
            entry_id: None,
            rejection: None,
            waitlist_position: None,
        }
    }

    pub(super) fn rejected(self, code: RejectionCode) -> Self {
        Self {
            status: TicketStatus::Rejected,
            rejection: Some(code),
            waitlist_position: None,
            ..self
        }
    }

    /// For the shopper to read.
    pub fn rejection_reason(&self) -> Option<&'static str> {
        Some(match (self.rejection?, self.is_entry) {
            (RejectionCode::Ended, false) => "The sale ended before any stock came back.",
            (RejectionCode::Ended, true) => "The sale ended without a unit for this entry.",
            (RejectionCode::Withdrawn, false) => "You left the waitlist.",
            (RejectionCode::Withdrawn, true) => "You withdrew your entry.",
            (RejectionCode::Interrupted, _) => {
                "This ticket lost its place. While the sale lasts, you may try again."
            }
        })
    }

    pub fn order_id(&self) -> Option<OrderId> {
        (self.status == TicketStatus::Confirmed).then_some(self.claim_id)
    }

    pub(super) fn is_final(&self) -> bool {
        matches!(self.status, TicketStatus::Confirmed | TicketStatus::Rejected)
    }

    /// The sale, the claim and the quantity; the item and whether it is an entry, unless both are
    /// zero, as in Rushcart 0.1; and a check that ties them to the customer.
    pub fn id(&self) -> String {
        let mut bytes = [
            self.sale_id.0.as_bytes().as_slice(),
            self.claim_id.0.as_bytes(),
            &self.asked.to_be_bytes(),
        ]
        .concat();
        if self.item > 0 || self.is_entry {
            bytes.extend([self.item as u8, self.is_entry.into()]);
        }
        let check = digest::bytes(&[self.customer_id.0.as_bytes(), &bytes]);
        bytes.extend(check.into_iter().take(CHECK_BYTES));
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    /// `None` unless the id is that of a ticket of this customer.
    pub(super) fn from_id(id: &str, customer_id: CustomerId) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(id).ok()?;
        let (body, _) = bytes.split_last_chunk::<CHECK_BYTES>()?;
        let (sale_id, rest) = body.split_first_chunk()?;
        let (claim_id, rest) = rest.split_first_chunk()?;
        let (asked, rest) = rest.split_first_chunk()?;
        let [item, is_entry] = rest.first_chunk().copied().unwrap_or_default();
        let (sale_id, claim_id) =
            (Uuid::from_bytes(*sale_id).into(), Uuid::from_bytes(*claim_id).into());
        let unread =
            Self::unread(sale_id, customer_id, claim_id, item.into(), i32::from_be_bytes(*asked));
        Some(Self { is_entry: is_entry == 1, ..unread }).filter(|ticket| ticket.id() == id)
    }
}

/// The customer is part of it, so that nobody shares a feed by naming another's claim.
pub(super) fn topic(claim_id: OrderId, customer: CustomerId) -> String {
    format!("ticket:{claim_id}:{customer}")
}

/// For whichever ticket the customer holds in the sale.
pub(super) fn holder_topic(sale_id: SaleId, customer: CustomerId) -> String {
    format!("ticket-of:{sale_id}:{customer}")
}

/// For what may change every ticket of a sale: the waitlist moving, a draw, a rebuild, the end.
pub(super) fn sale_topic(sale_id: SaleId) -> String {
    format!("tickets:{sale_id}")
}
