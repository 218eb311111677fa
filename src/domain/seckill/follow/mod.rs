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
    ticket_reads::TicketReads,
    tickets::can_change_by_itself,
};

/// Watched values are also polled this often, because a notification is not stored and can be lost
/// if its sender crashes.
const REREAD_EVERY: Duration = Duration::from_secs(5);
