//! Reads entrants' tickets. A ticket is computed from the entry, its rank and the sale's state.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::{Integer, Nullable, Text};

use super::{
    existing::{EntryRow, disqualified_tickets},
    places::Leavers,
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
        db::{Conn, prelude::*, statement},
    },
};

/// An entry, and what has become of it.
#[derive(QueryableByName)]
struct EntryStanding {
    #[diesel(embed)]
    entry: EntryRow,
    /// The entry's rank, and its place in its item's ranking. Neither exists until the draw.
    #[diesel(sql_type = Nullable<Text>)]
    rank: Option<String>,
    #[diesel(sql_type = Nullable<Integer>)]
    place: Option<i32>,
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
        let units_won = self.units_owed(sale, &entered);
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

    /// The units that the entry has won, unless the sale has ended with its orders stopped.
    fn units_owed(&self, sale: &Sale, entered: &Ticket) -> Option<i32> {
        if sale.are_orders_stopped() && sale.has_ended_for_good() {
            return None;
        }
        sale.item(entered.id.item)?.draw.units_won(self.rank.as_ref()?, entered.quantity)
    }

    fn waitlist_position(&self, sale: &Sale, item: i32, leavers: &Leavers) -> Option<i32> {
        leavers.position_of_waiter(sale, item, self.rank.as_ref()?, self.place?)
    }
}

/// Reads entrants' tickets, many to a query and one query at a time for each sale.
pub struct EntryReads {
    infra: Arc<Infra>,
}

impl EntryReads {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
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
        let tickets = tickets_of(&mut conn, &sale, &customers).await?;
        let by_customer: HashMap<_, _> =
            tickets.into_iter().map(|ticket| (ticket.id.customer_id, ticket)).collect();
        Ok(customers.iter().map(|customer| by_customer.get(customer).cloned()).collect())
    }
}

/// The tickets of those of these customers who have an entry. `sale` must be read before this.
pub async fn tickets_of(
    conn: &mut Conn,
    sale: &Sale,
    customers: &[CustomerId],
) -> Result<Vec<Ticket>> {
    let standings: Vec<EntryStanding> = statement(
        "SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person, details,
                encode(rank, 'hex') AS rank, rejection,
                (SELECT quantity FROM seckill_wins WHERE order_id = claim_id) AS units_ordered,
                (SELECT first_place + array_position(entry_ids, entry_id) - 1 FROM seckill_rankings AS ranking
                 WHERE ranking.seckill_id = entry.seckill_id AND ranking.item = entry.item AND last_rank >= rank
                 ORDER BY last_rank LIMIT 1) AS place
         FROM unnest($customer_ids::uuid[]) AS asked, LATERAL (
             SELECT *, entry_rank($prefix, entry_id) AS rank FROM seckill_entries
             WHERE seckill_id = $sale_id AND customer_id = asked LIMIT 1
         ) AS entry",
    )
    .bind("customer_ids", customers.to_vec())
    .bind("prefix", sale.ranker().map(|ranker| ranker.prefix().to_owned()))
    .bind("sale_id", sale.id)
    .load(conn)
    .await?;

    let mut tickets: Vec<_> = standings.iter().map(|standing| standing.ticket(sale)).collect();
    let is_waiting = |ticket: &Ticket| ticket.status == TicketStatus::Waitlisted;
    if tickets.iter().any(is_waiting) {
        let leavers = Leavers::of(conn, sale).await?;
        for (ticket, standing) in tickets.iter_mut().zip(&standings) {
            if is_waiting(ticket) {
                ticket.waitlist_position =
                    standing.waitlist_position(sale, ticket.id.item, &leavers);
            }
        }
    }
    if sale.disqualified_count > 0 {
        tickets.extend(disqualified_tickets(conn, sale.id, customers.to_vec()).await?);
    }
    Ok(tickets)
}
