//! Finds out how a ticket stands, from whichever store can say.
//!
//! Reads of one sale's tickets are batched. When a unit comes back and moves 10,000 waiters up,
//! that costs twenty scripts and not 10,000.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};
use uuid::Uuid;

use super::{
    Audience, RejectionCode, Sale, Seckills, Ticket, TicketStatus,
    claim::StoredTicket,
    row::Sales,
    stock::NO_SUCH_SALE,
    store::{SaleStore, Tickets},
    ticket::{holder_topic, sale_topic, topic},
    waitlist, wins,
};
use crate::{
    common::{
        error::{Error, Result},
        ids::{CustomerId, SaleId},
    },
    infra::{Infra, batcher::Batch, cache::Cache, pubsub::Reading},
};

/// A notification is not stored, and can be lost with the instance that sent it.
const REREAD_EVERY: Duration = Duration::from_secs(5);

impl Seckills {
    /// The customer's ticket for this sale, if they have one.
    pub async fn ticket_of(&self, sale: &Sale, customer: CustomerId) -> Result<Option<Ticket>> {
        let mut entry = None;
        if sale.is_draw() {
            entry = self.entry_reads.submit(sale.id, customer).await?;
            // An entrant who has dropped out may have bought or joined the waitlist since.
            let has_dropped_out =
                |entry: &Ticket| entry.rejection.is_some_and(|code| code != RejectionCode::Ended);
            if sale.awaits_draw() || entry.as_ref().is_some_and(|entry| !has_dropped_out(entry)) {
                return Ok(entry);
            }
        }
        let Lookup { ticket, .. } = self.once_rebuilt(|| self.look_up(sale.id, customer)).await?;
        Ok(ticket.or(entry).filter(|ticket| ticket.rejection != Some(RejectionCode::Withdrawn)))
    }

    /// `None` for somebody else's ticket too.
    pub async fn ticket(&self, customer: CustomerId, id: &str) -> Result<Option<Ticket>> {
        match Ticket::from_id(id, customer) {
            Some(unread) => Ok(Some(self.read_ticket(unread).await?)),
            None => Ok(None),
        }
    }

    /// The ticket as it stands, then each change, until it is confirmed or rejected.
    pub async fn watch_ticket(
        self: &Arc<Self>,
        customer: CustomerId,
        id: &str,
    ) -> Result<impl Stream<Item = Ticket> + use<>> {
        let unread = Ticket::from_id(id, customer)
            .ok_or(Error::NotFound("You have no ticket with this id."))?;
        let (own, whole_sale) = (topic(unread.claim_id, customer), sale_topic(unread.sale_id));
        let this = self.clone();
        let read = move || {
            let (this, unread) = (this.clone(), unread.clone());
            async move {
                Ok(Reading {
                    value: this.read_ticket(unread).await?,
                    refresh_in: Some(REREAD_EVERY),
                })
            }
        };
        let watcher = self.ticket_feeds.watch(own, Some(whole_sale), read).await?;
        Ok(watcher.until(Ticket::is_final).map(Arc::unwrap_or_clone))
    }

    /// The customer's ticket for this sale, or none, then each change. Only a ticket that is still
    /// open is read again on a timer or when its sale moves, so onlookers cost nothing.
    pub async fn watch_ticket_of(
        self: &Arc<Self>,
        id: SaleId,
        customer: CustomerId,
    ) -> Result<impl Stream<Item = Option<Ticket>> + use<>> {
        let this = self.clone();
        let read = move || {
            let this = this.clone();
            async move {
                let sale = this.get(Audience::Public, id).await?.ok_or(NO_SUCH_SALE)?;
                let value = this.ticket_of(&sale, customer).await?;
                Ok(Reading { refresh_in: is_open(&value).then_some(REREAD_EVERY), value })
            }
        };
        let watcher =
            self.holder_feeds.watch(holder_topic(id, customer), Some(sale_topic(id)), read).await?;
        Ok(watcher.until(|_| false).map(Arc::unwrap_or_clone))
    }

    async fn read_ticket(&self, unread: Ticket) -> Result<Ticket> {
        let Ticket { sale_id, customer_id, claim_id, .. } = unread;
        let is_this = |found: &Ticket| found.claim_id == claim_id;
        if unread.is_entry {
            // An entry is never lost, so one that is gone was withdrawn.
            let found = self.entry_reads.submit(sale_id, customer_id).await?.filter(is_this);
            return Ok(found.unwrap_or_else(|| unread.rejected(RejectionCode::Withdrawn)));
        }
        self.once_rebuilt(|| async {
            let Some(Lookup { ticket, epoch }) = self.look_up(sale_id, customer_id).await? else {
                return Ok(None);
            };
            if let Some(found) = ticket.filter(is_this) {
                return Ok(Some(found));
            }
            let _permit = self.infra.load_limiter.acquire().await?;
            let code = waitlist::rejection_code(
                &mut *self.infra.db.conn().await?,
                sale_id,
                claim_id,
                epoch,
            )
            .await?;
            Ok(code.map(|code| unread.clone().rejected(code)))
        })
        .await
    }

    async fn look_up(&self, sale_id: SaleId, customer: CustomerId) -> Result<Option<Lookup>> {
        self.ticket_reads.submit(sale_id, customer).await?
    }
}

/// Whether there is a ticket, and it can change without its holder doing anything.
pub(super) fn is_open(ticket: &Option<Ticket>) -> bool {
    ticket.as_ref().is_some_and(|ticket| !ticket.is_final())
}

pub(super) struct Lookup {
    ticket: Option<Ticket>,
    /// Set if the answer came from Redis.
    epoch: Option<Uuid>,
}

/// Reads the tickets that did not begin as entries.
pub(super) struct TicketReads {
    pub infra: Arc<Infra>,
    pub sales: Arc<Cache<Sales>>,
}

impl Batch for TicketReads {
    type Key = SaleId;
    type Request = CustomerId;
    /// `None` while the sale waits to be rebuilt.
    type Response = Result<Option<Lookup>>;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(10);

    async fn run(
        &self,
        sale_id: SaleId,
        customers: Vec<CustomerId>,
    ) -> Result<Vec<Self::Response>> {
        let outage = match SaleStore::new(&self.infra.redis, sale_id).tickets(&customers).await {
            Ok(Some(Tickets { epoch, ended, found })) => {
                let ticket = |(stored, place)| from_redis(sale_id, stored, place, ended);
                let lookup = |found: Option<_>| {
                    Ok(Some(Lookup { ticket: found.map(ticket), epoch: Some(epoch) }))
                };
                return Ok(found.into_iter().map(lookup).collect());
            }
            Ok(None) => None,
            Err(error) => Some(error),
        };
        // Postgres alone can vouch for a winner, and for everybody once the sale has closed.
        let is_closed = self.sales.get(&sale_id.to_string()).await?.is_none_or(|sale| sale.closed);
        if !is_closed && outage.is_none() {
            return Ok(customers.iter().map(|_| Ok(None)).collect());
        }
        let _permit = self.infra.load_limiter.acquire().await?;
        let won =
            wins::first_come(&mut *self.infra.db.conn().await?, sale_id, Some(&customers)).await?;
        let won: HashMap<_, _> = won.iter().map(|claim| (claim.customer.id, claim)).collect();
        let lookup = |customer| match (won.get(customer), &outage) {
            (None, Some(outage)) if !is_closed => Err(outage.clone()),
            (claim, _) => {
                let ticket =
                    claim.map(|claim| Ticket::new(sale_id, claim, TicketStatus::Confirmed));
                Ok(Some(Lookup { ticket, epoch: None }))
            }
        };
        Ok(customers.iter().map(lookup).collect())
    }
}

fn from_redis(
    sale_id: SaleId,
    stored: StoredTicket,
    place: Option<i32>,
    has_ended: bool,
) -> Ticket {
    let ticket = Ticket::new(sale_id, &stored.claim, stored.status);
    match stored.status {
        // Redis keeps a rejected ticket only for a waiter who left.
        TicketStatus::Rejected => ticket.rejected(RejectionCode::Withdrawn),
        TicketStatus::Waitlisted if has_ended => ticket.rejected(RejectionCode::Ended),
        _ => Ticket { waitlist_position: place, ..ticket },
    }
}
