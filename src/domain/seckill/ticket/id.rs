//! A ticket's id.
//!
//! If Redis loses a queued claim, no store has it any more. So the id itself holds enough to show
//! the ticket as rejected, and to check which customer it belongs to.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use uuid::Uuid;

use crate::common::{
    digest,
    ids::{CustomerId, OrderId, SaleId},
};

/// The length of the checksum that ends an id. It covers the customer's id, which ties the ticket
/// to that customer.
const CHECK_BYTES: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TicketId {
    pub sale_id: SaleId,
    pub customer_id: CustomerId,
    pub claim_id: OrderId,
    /// The item's position in the sale.
    pub item: i32,
    pub units_asked: i32,
    /// Whether the ticket began as an entry in a draw. Postgres alone knows such a ticket.
    pub is_entry: bool,
}

impl TicketId {
    /// Encodes the id for the API. Clients store these, so the layout must not change: the sale,
    /// the claim and the units; then the item and `is_entry`, unless both are zero; then the
    /// checksum.
    pub fn encode(&self) -> String {
        self.encode_for(self.customer_id)
    }

    /// Encodes the id for staff who know the customer by `shown_id`. With the real checksum, those
    /// who get only a stand-in could test their guesses of who the customer is.
    pub fn encode_for(&self, shown_id: CustomerId) -> String {
        let mut bytes = [
            self.sale_id.0.as_bytes().as_slice(),
            self.claim_id.0.as_bytes(),
            &self.units_asked.to_be_bytes(),
        ]
        .concat();
        if self.item > 0 || self.is_entry {
            bytes.extend([self.item as u8, self.is_entry.into()]);
        }
        let check = digest::bytes(&[shown_id.0.as_bytes(), &bytes]);
        bytes.extend(check.into_iter().take(CHECK_BYTES));
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    /// Returns `None` unless the text is the id of a ticket of this customer.
    pub fn decode(text: &str, customer_id: CustomerId) -> Option<Self> {
        // Encoding it again verifies the checksum, which matches only for the ticket's own
        // customer.
        Self::decode_unverified(text, customer_id).filter(|id| id.encode() == text)
    }

    /// Whether staff mean this ticket by `text`, whichever checksum it has.
    pub fn is_named_by(&self, text: &str) -> bool {
        Self::decode_unverified(text, self.customer_id) == Some(*self)
    }

    fn decode_unverified(text: &str, customer_id: CustomerId) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (body, _check) = bytes.split_last_chunk::<CHECK_BYTES>()?;
        let (sale_id, rest) = body.split_first_chunk()?;
        let (claim_id, rest) = rest.split_first_chunk()?;
        let (units_asked, rest) = rest.split_first_chunk()?;
        let [item, is_entry] = rest.first_chunk().copied().unwrap_or_default();
        Some(Self {
            sale_id: Uuid::from_bytes(*sale_id).into(),
            customer_id,
            claim_id: Uuid::from_bytes(*claim_id).into(),
            item: item.into(),
            units_asked: i32::from_be_bytes(*units_asked),
            is_entry: is_entry == 1,
        })
    }
}

/// What finds a ticket without knowing whose it is.
#[derive(Clone, Copy, PartialEq)]
pub struct TicketKey {
    pub sale_id: SaleId,
    pub claim_id: OrderId,
}

impl TicketKey {
    /// Reads the key out of a ticket's id, whichever checksum that has.
    pub fn within(ticket_id: &str) -> Option<Self> {
        let id = TicketId::decode_unverified(ticket_id, CustomerId::default())?;
        Some(Self { sale_id: id.sale_id, claim_id: id.claim_id })
    }
}
