//! Reading and watching: sales (`list`), their stock (`stock`), a customer's own ticket (`tickets`),
//! and what the dashboard shows of them (`overview`). Nothing here changes a sale.

mod list;
mod overview;
mod stock;
mod ticket_reads;
mod tickets;

use std::time::Duration;

pub use self::{
    list::{Audience, SaleQuery, SaleReads},
    overview::SaleSummary,
    stock::{ItemStock, Stock, StockReads, Units},
    ticket_reads::TicketReads,
    tickets::can_change_by_itself,
};

/// The wait between two scripts that read one sale, so that its readers leave Redis to its buyers.
const PAUSE_BETWEEN_READS: Duration = Duration::from_millis(2);

/// How soon a watched value is read again, because a notification is not stored and can be lost if
/// its sender crashes. It is random, so that tickets that were read together drift apart.
fn until_next_poll() -> Duration {
    Duration::from_millis(rand::random_range(4_000..6_000))
}
