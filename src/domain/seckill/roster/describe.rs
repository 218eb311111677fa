//! Looks tickets up by their keys, with all that staff see of each.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use chrono::{DateTime, Utc};

use crate::{
    common::{
        clock,
        error::Result,
        ids::{OrderId, time_in},
    },
    domain::{
        account::Customer,
        seckill::{
            Seckills, draw,
            in_postgres::{
                sales,
                tickets::{self, Record, TicketRow},
            },
            sale::Sale,
            ticket::{RejectionCode, Ticket, TicketKey, TicketStatus},
        },
    },
};

pub struct ListedTicket {
    pub ticket: Ticket,
    pub sale: Arc<Sale>,
    pub customer: Customer,
    pub order_number: Option<i64>,
    /// Why staff disqualified the ticket. The customer is not told.
    pub disqualification_reason: Option<String>,
}

impl ListedTicket {
    pub fn sku(&self) -> &str {
        self.sale.item(self.ticket.id.item).map_or("", |item| &item.sku)
    }

    /// When the customer entered, bought or joined the waitlist.
    pub fn taken_at(&self) -> DateTime<Utc> {
        time_in(self.ticket.id.claim_id.0)
    }
}

impl Seckills {
    /// Returns the tickets that exist, in the order of `keys`.
    pub(super) async fn describe(&self, keys: &[TicketKey]) -> Result<Vec<ListedTicket>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        // The sales are read before their tickets, for the reason that `EntryReads` gives.
        let sale_ids = BTreeSet::from_iter(keys.iter().map(|key| key.sale_id));
        let sales = sales::load_all(&conn, Vec::from_iter(sale_ids)).await?;
        let sales: HashMap<_, _> =
            sales.into_iter().map(|sale| (sale.id, Arc::new(sale))).collect();
        let rows = tickets::find(&mut conn, keys).await?;
        let mut of_entries = HashMap::new();
        for sale in sales.values().filter(|sale| sale.is_draw()) {
            let entries = rows.iter().filter(|row| row.sale_id == sale.id && row.record.is_entry());
            let entrants = Vec::from_iter(entries.map(|row| row.customer.customer_id));
            let tickets = draw::tickets_of(&mut conn, sale, &entrants).await?;
            of_entries.extend(tickets.into_iter().map(|ticket| (ticket.id.claim_id, ticket)));
        }
        drop((conn, permits));

        let listed = |row: TicketRow| {
            let sale = sales.get(&row.sale_id)?.clone();
            Some(ListedTicket {
                ticket: ticket_of(&row, &sale, &mut of_entries)?,
                sale,
                order_number: row.order_number,
                disqualification_reason: row.reason,
                customer: row.customer.into(),
            })
        };
        let mut listed = Vec::from_iter(rows.into_iter().filter_map(listed));
        for sale in sales.values() {
            self.add_waiters_places(sale, &mut listed).await;
        }
        Ok(listed)
    }

    /// Only Redis has the places of those who joined a waitlist. While it cannot tell them, they are
    /// left out, so that staff can still read the list.
    async fn add_waiters_places(&self, sale: &Sale, listed: &mut [ListedTicket]) {
        let mut waiters = Vec::from_iter(listed.iter_mut().map(|listed| &mut listed.ticket));
        waiters.retain(|Ticket { id, status, .. }| {
            id.sale_id == sale.id && !id.is_entry && *status == TicketStatus::Waitlisted
        });
        if waiters.is_empty() {
            return;
        }
        let customers = Vec::from_iter(waiters.iter().map(|ticket| ticket.id.customer_id));
        let Ok(Some(found)) = self.store(sale.id).tickets(&customers).await else { return };
        for (ticket, in_redis) in waiters.into_iter().zip(found.tickets) {
            ticket.waitlist_position = in_redis.and_then(|found| found.waitlist_position);
        }
    }
}

/// Returns `None` for an entry that was withdrawn after its row was read.
fn ticket_of(
    row: &TicketRow,
    sale: &Sale,
    of_entries: &mut HashMap<OrderId, Ticket>,
) -> Option<Ticket> {
    let id = row.ticket_id();
    Some(match (row.record, row.rejection) {
        (Record::Entry | Record::Disqualification, _) => of_entries.remove(&row.claim_id)?,
        (Record::Win, _) => Ticket::new(id, TicketStatus::Confirmed),
        (Record::Waiter, Some(code)) => Ticket::rejected(id, code),
        (Record::Waiter, None) if sale.has_ended(clock::now()) => {
            Ticket::rejected(id, RejectionCode::Ended)
        }
        (Record::Waiter, None) => Ticket::new(id, TicketStatus::Waitlisted),
    })
}
