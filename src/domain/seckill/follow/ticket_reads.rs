//! Reads buyers' and waiters' tickets from Redis, with Postgres as the fallback. The tickets of a
//! draw's entrants are read in `draw::tickets`.
//!
//! Reads of one sale's tickets are batched. When a unit comes back and moves 10,000 waiters up,
//! that costs twenty scripts and not 10,000.

use std::{collections::HashMap, sync::Arc, time::Duration};

use uuid::Uuid;

use crate::{
    common::{
        error::{Error, Result},
        ids::{CustomerId, SaleId},
    },
    domain::seckill::{
        in_postgres::{
            SaleSource,
            wins::{self, WhoseWins},
        },
        in_redis::{FoundTicket, FoundTickets, SaleStore},
        ticket::{RejectionCode, Ticket, TicketStatus},
    },
    infra::{Infra, batcher::Batch, cache::Cache},
};

/// The result of looking up one customer's ticket.
pub struct TicketLookup {
    pub ticket: Option<Ticket>,
    /// The epoch of the copy in Redis that was read, or `None` if the answer came from Postgres.
    pub epoch_in_redis: Option<Uuid>,
}

/// `Ok(None)` means that the sale is waiting to be rebuilt.
type LookupResult = Result<Option<TicketLookup>>;

pub struct TicketReads {
    infra: Arc<Infra>,
    sale_cache: Arc<Cache<SaleSource>>,
}

impl Batch for TicketReads {
    type Key = SaleId;
    type Request = CustomerId;
    type Response = LookupResult;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = super::PAUSE_BETWEEN_READS;

    async fn run(&self, id: SaleId, customers: Vec<CustomerId>) -> Result<Vec<LookupResult>> {
        match SaleStore::new(&self.infra.redis, id).tickets(&customers).await {
            Ok(Some(found)) => Ok(from_redis(id, found)),
            Ok(None) => self.without_redis(id, &customers, None).await,
            Err(outage) => self.without_redis(id, &customers, Some(outage)).await,
        }
    }
}

impl TicketReads {
    pub fn new(infra: &Arc<Infra>, sale_cache: &Arc<Cache<SaleSource>>) -> Self {
        Self { infra: infra.clone(), sale_cache: sale_cache.clone() }
    }

    /// The fallback for when Redis is down (`outage` is its error) or lacks the sale (`outage` is
    /// `None`).
    ///
    /// Postgres can answer for everybody once the sale has closed. Before that, it answers only
    /// during an outage and only for winners, since anybody else may have a ticket in Redis. If
    /// Redis merely lacks the sale, everybody waits for the rebuild.
    async fn without_redis(
        &self,
        id: SaleId,
        customers: &[CustomerId],
        outage: Option<Error>,
    ) -> Result<Vec<LookupResult>> {
        let is_closed = self.sale_cache.get(&id.to_string()).await?.is_none_or(|sale| sale.closed);
        if !is_closed && outage.is_none() {
            return Ok(customers.iter().map(|_| Ok(None)).collect());
        }
        let _permit = self.infra.load_limiter.acquire().await?;
        let mut conn = self.infra.db.conn().await?;
        let won = wins::confirmed_admissions(&mut conn, id, WhoseWins::Among(customers)).await?;
        let won: HashMap<_, _> = won.iter().map(|claim| (claim.customer.id, claim)).collect();
        let look_up = |customer| {
            let ticket = won
                .get(customer)
                .map(|won| Ticket::new(won.ticket_id(id), TicketStatus::Confirmed));
            match &outage {
                Some(outage) if ticket.is_none() && !is_closed => Err(outage.clone()),
                _ => Ok(Some(TicketLookup { ticket, epoch_in_redis: None })),
            }
        };
        Ok(customers.iter().map(look_up).collect())
    }
}

fn from_redis(sale_id: SaleId, found: FoundTickets) -> Vec<LookupResult> {
    let FoundTickets { epoch, has_sale_ended, tickets } = found;
    let ticket = |FoundTicket { stored, waitlist_position }| {
        let id = stored.claim.ticket_id(sale_id);
        match stored.status {
            // Redis keeps a rejected ticket only for a waiter who left.
            TicketStatus::Rejected => Ticket::rejected(id, RejectionCode::Withdrawn),
            TicketStatus::Waitlisted if has_sale_ended => {
                Ticket::rejected(id, RejectionCode::Ended)
            }
            status => Ticket { waitlist_position, ..Ticket::new(id, status) },
        }
    };
    let lookup = |found: Option<FoundTicket>| {
        Ok(Some(TicketLookup { ticket: found.map(ticket), epoch_in_redis: Some(epoch) }))
    };
    tickets.into_iter().map(lookup).collect()
}
