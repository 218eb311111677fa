//! Reading and watching: sales (`list`), their stock (`stock`), a customer's own ticket (`tickets`),
//! and what the dashboard shows of them (`overview`). Nothing here changes a sale.

mod list;
mod overview;
mod stock;
mod ticket_reads;
mod tickets;

use std::time::Duration;

pub use self::{
    list::Audience,
    overview::SaleSummary,
    stock::{ItemStock, Stock, StockReads, Units},
    ticket_reads::{SaleReads, TicketReads},
    tickets::can_change_by_itself,
};

/// How soon a watched value is read again, because a notification is not stored and can be lost if
/// its sender crashes. It is random, so that tickets that were read together drift apart.
fn until_next_poll() -> Duration {
    Duration::from_millis(rand::random_range(4_000..6_000))
}
