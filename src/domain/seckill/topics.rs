//! The topics on which instances tell each other that something of a sale has changed.

use crate::common::ids::{CustomerId, OrderId, SaleId};

/// Some sale has changed in Postgres.
pub const SALES_CHANGED: &str = "seckills";
/// A request has found its sale missing from Redis.
pub const SALE_MISSING: &str = "seckill-missing";

/// The sale that a request has found missing. It comes with [`SALE_MISSING`].
pub fn missing(sale: SaleId) -> String {
    format!("missing:{sale}")
}

/// The sale's stream has entries to relay.
pub fn stream(sale: SaleId) -> String {
    format!("admissions:{sale}")
}

/// The sale's state or stock has changed.
pub fn stock(sale: SaleId) -> String {
    format!("seckill:{sale}")
}

/// One ticket has changed. The topic includes the customer, so that nobody can join another
/// customer's feed by giving that customer's claim id.
pub fn ticket(claim: OrderId, customer: CustomerId) -> String {
    format!("ticket:{claim}:{customer}")
}

/// The customer has taken a ticket in the sale, or the one that they hold has changed.
pub fn ticket_of(sale: SaleId, customer: CustomerId) -> String {
    format!("ticket-of:{sale}:{customer}")
}

/// Any ticket of the sale may have changed: the waitlist has moved, or the sale has been drawn,
/// rebuilt or ended.
pub fn all_tickets(sale: SaleId) -> String {
    format!("tickets:{sale}")
}
