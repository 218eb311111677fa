//! An entrant's ticket, which follows from their entry, their rank and the sale's row.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::{self, Integer, Nullable, Text};
use uuid::Uuid;

use super::places::Places;
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::{RejectionCode, Sale, Ticket, TicketStatus, row},
    infra::{
        Infra,
        batcher::Batch,
        db::{prelude::*, statement},
    },
};

#[derive(diesel::Queryable)]
struct Entry {
    customer_id: CustomerId,
    claim_id: OrderId,
    entry_id: Uuid,
    item: i32,
    asked: i32,
    rank: String,
    rejection: Option<RejectionCode>,
    /// The units in their order, once they have one.
    ordered: Option<i32>,
}

impl Entry {
    /// Leaves the place on the waitlist to the caller.
    fn ticket(&self, sale: &Sale) -> Ticket {
        let unread =
            Ticket::unread(sale.id, self.customer_id, self.claim_id, self.item, self.asked);
        let ticket = Ticket { is_entry: true, entry_id: Some(self.entry_id), ..unread };
        let won =
            sale.item(self.item).and_then(|item| item.entrants.units_won(&self.rank, self.asked));
        let (status, quantity) = match (self.ordered, self.rejection, won) {
            (Some(units), ..) => (TicketStatus::Confirmed, units),
            (None, Some(code), _) => return ticket.rejected(code),
            (None, None, Some(units)) => (TicketStatus::Queued, units),
            _ if sale.has_ended_for_good() => return ticket.rejected(RejectionCode::Ended),
            _ if sale.awaits_draw() => (TicketStatus::Entered, self.asked),
            _ => (TicketStatus::Waitlisted, 1),
        };
        Ticket { status, quantity, ..ticket }
    }
}

/// Reads entrants' tickets, many to a query and one query at a time for each sale.
pub struct EntryReads {
    infra: Arc<Infra>,
    places: Places,
}

impl EntryReads {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone(), places: Places::new() }
    }
}

impl Batch for EntryReads {
    type Key = SaleId;
    type Request = CustomerId;
    type Response = Option<Ticket>;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(10);

    async fn run(&self, id: SaleId, customers: Vec<CustomerId>) -> Result<Vec<Option<Ticket>>> {
        let _permit = self.infra.load_limiter.acquire().await?;
        let mut conn = self.infra.db.conn().await?;
        // The sale is read first. If it says that it has ended, the entries then show every order.
        let Some(sale) = row::load(&mut conn, vec![id]).await?.pop() else {
            return Ok(vec![None; customers.len()]);
        };
        let entries: Vec<Entry> = statement(
            "SELECT customer_id, claim_id, entry_id, item, quantity, encode(rank, 'hex'), rejection,
                    (SELECT quantity FROM seckill_wins WHERE order_id = claim_id)
             FROM unnest(?::uuid[]) AS asked, LATERAL (
                 SELECT * FROM seckill_entries WHERE seckill_id = ? AND customer_id = asked LIMIT 1) AS entry",
        )
        .bind_next(customers.clone())
        .bind_next(id)
        .returns::<(sql_types::Uuid, sql_types::Uuid, sql_types::Uuid, Integer, Integer, Text, Nullable<Text>, Nullable<Integer>)>()
        .load(&mut conn)
        .await?;

        let mut tickets: Vec<_> = entries.iter().map(|entry| entry.ticket(&sale)).collect();
        let is_waiting = |ticket: &Ticket| ticket.status == TicketStatus::Waitlisted;
        if tickets.iter().any(is_waiting) {
            let waitlist = self.places.waitlist(&mut conn, &sale).await?;
            for (ticket, entry) in
                tickets.iter_mut().zip(&entries).filter(|(ticket, _)| is_waiting(ticket))
            {
                ticket.waitlist_position = waitlist.place(&sale, entry.item, &entry.rank);
            }
        }
        let tickets: HashMap<_, _> =
            tickets.into_iter().map(|ticket| (ticket.customer_id, ticket)).collect();
        Ok(customers.iter().map(|customer| tickets.get(customer).cloned()).collect())
    }
}
