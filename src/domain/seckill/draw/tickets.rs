//! Reads entrants' tickets. A ticket is computed from the entry, its rank and the sale's state.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::{Integer, Nullable, Text};

use super::{
    existing::{EntryRow, disqualified_tickets},
    places::RankCache,
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, SaleId},
    },
    domain::seckill::{
        in_postgres::sales,
        sale::Sale,
        ticket::{RejectionCode, Ticket, TicketStatus},
    },
    infra::{
        Infra,
        batcher::Batch,
        db::{prelude::*, statement},
    },
};

/// An entry, and what has become of it.
#[derive(QueryableByName)]
struct EntryStanding {
    #[diesel(embed)]
    entry: EntryRow,
    #[diesel(sql_type = Text)]
    rank: String,
    #[diesel(sql_type = Nullable<Text>)]
    rejection: Option<RejectionCode>,
    /// The units in the entrant's order, once they have one.
    #[diesel(sql_type = Nullable<Integer>)]
    units_ordered: Option<i32>,
}

impl EntryStanding {
    /// Computes the ticket, except for its `waitlist_position`, which takes another query.
    fn ticket(&self, sale: &Sale) -> Ticket {
        let entered = self.entry.entered_ticket();
        let item = sale.item(entered.id.item);
        let units_won = item.and_then(|item| item.draw.units_won(&self.rank, entered.quantity));
        if let Some(quantity) = self.units_ordered {
            Ticket { status: TicketStatus::Confirmed, quantity, ..entered }
        } else if let Some(code) = self.rejection {
            entered.into_rejected(code)
        } else if let Some(quantity) = units_won {
            Ticket { status: TicketStatus::Queued, quantity, ..entered }
        } else if sale.has_ended_for_good() {
            entered.into_rejected(RejectionCode::Ended)
        } else if sale.awaits_draw() {
            entered
        } else {
            Ticket { status: TicketStatus::Waitlisted, quantity: 1, ..entered }
        }
    }
}

/// Reads entrants' tickets, many to a query and one query at a time for each sale.
pub struct EntryReads {
    infra: Arc<Infra>,
    ranks: RankCache,
}

impl EntryReads {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone(), ranks: RankCache::new() }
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
        // Read the sale before the entries. If the sale has ended by then, no more waiters are
        // served, so an entry that gets an order cannot be shown as rejected.
        let Some(sale) = sales::load(&conn, id).await? else {
            return Ok(vec![None; customers.len()]);
        };
        let standings: Vec<EntryStanding> = statement(
            "SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person, details,
                    encode(rank, 'hex') AS rank, rejection,
                    (SELECT quantity FROM seckill_wins WHERE order_id = claim_id) AS units_ordered
             FROM unnest($customer_ids::uuid[]) AS asked, LATERAL (
                 SELECT * FROM seckill_entries WHERE seckill_id = $sale_id AND customer_id = asked LIMIT 1
             ) AS entry",
        )
        .bind("customer_ids", customers.clone())
        .bind("sale_id", id)
        .load(&mut conn)
        .await?;

        let mut tickets: Vec<_> = standings.iter().map(|standing| standing.ticket(&sale)).collect();
        let is_waiting = |ticket: &Ticket| ticket.status == TicketStatus::Waitlisted;
        if tickets.iter().any(is_waiting) {
            let places = self.ranks.places(&mut conn, id).await?;
            for (ticket, standing) in tickets.iter_mut().zip(&standings) {
                if is_waiting(ticket) {
                    ticket.waitlist_position = places.of(&sale, ticket.id.item, &standing.rank);
                }
            }
        }
        if sale.disqualified_count > 0 {
            tickets.extend(disqualified_tickets(&mut conn, id, customers.clone()).await?);
        }
        let by_customer: HashMap<_, _> =
            tickets.into_iter().map(|ticket| (ticket.id.customer_id, ticket)).collect();
        Ok(customers.iter().map(|customer| by_customer.get(customer).cloned()).collect())
    }
}
