//! Finding and watching a customer's ticket, by its id or by its sale.

use std::{future::ready, sync::Arc};

use futures_util::{Stream, StreamExt};

use super::{list::Audience, ticket_reads::TicketLookup, until_next_poll};
use crate::{
    common::{
        error::{Error, Result},
        ids::{CustomerId, SaleId, Sku},
    },
    domain::seckill::{
        Seckills,
        in_postgres::waitlist,
        sale::{NO_SUCH_SALE, Sale},
        ticket::{RejectionCode, Ticket, TicketId},
        topics,
    },
    infra::pubsub::Reading,
};

/// What a watcher follows.
#[derive(Clone, Copy)]
enum Watched {
    /// One ticket, until it is confirmed or rejected.
    Ticket(TicketId),
    /// Whichever ticket a customer holds in a sale, for as long as the watcher stays.
    Holder { sale_id: SaleId, customer: CustomerId },
}

impl Seckills {
    /// The customer's ticket for this sale, if they have one.
    pub async fn ticket_of(&self, sale: &Sale, customer: CustomerId) -> Result<Option<Ticket>> {
        let mut entry = None;
        if sale.is_draw() {
            entry = self.entry_reads.submit(sale.id, customer).await?;
            // An entrant who left or was rejected after the draw may have bought or joined the
            // waitlist since. In that case, the ticket in Redis is the current one.
            let still_counts = |entry: &Ticket| {
                entry.is_disqualified()
                    || entry.rejection.is_none_or(|code| code == RejectionCode::Ended)
            };
            if sale.awaits_draw() || entry.as_ref().is_some_and(still_counts) {
                return Ok(entry);
            }
        }
        let lookup = self.once_rebuilt(sale.id, || self.look_up(sale.id, customer)).await?;
        let ticket = lookup.ticket.or(entry);
        Ok(ticket.filter(|ticket| ticket.rejection != Some(RejectionCode::Withdrawn)))
    }

    /// Finds a ticket by its id. Returns `None` if the id is invalid or belongs to another
    /// customer.
    pub async fn ticket(&self, customer: CustomerId, id: &str) -> Result<Option<Ticket>> {
        match TicketId::decode(id, customer) {
            Some(id) => Ok(Some(self.read_ticket(id).await?)),
            None => Ok(None),
        }
    }

    /// The sale that a ticket is for.
    pub async fn sale_of(&self, ticket: &Ticket) -> Result<Arc<Sale>> {
        self.get(Audience::Public, ticket.id.sale_id).await?.ok_or(NO_SUCH_SALE)
    }

    /// The SKU of the item that a ticket is for.
    pub async fn sku_of(&self, ticket: &Ticket) -> Result<Sku> {
        let sale = self.sale_of(ticket).await?;
        Ok(sale.item(ticket.id.item).ok_or(NO_SUCH_SALE)?.sku.clone())
    }

    /// Sends the ticket as it stands and then each change, until it is confirmed or rejected.
    pub async fn watch_ticket(
        self: &Arc<Self>,
        customer: CustomerId,
        id: &str,
    ) -> Result<impl Stream<Item = Ticket> + use<>> {
        let id = TicketId::decode(id, customer)
            .ok_or(Error::NotFound("You have no ticket with this id."))?;
        Ok(self.watch(Watched::Ticket(id)).await?.filter_map(ready))
    }

    /// Sends the customer's ticket for this sale, or `None`, and then each change.
    pub async fn watch_ticket_of(
        self: &Arc<Self>,
        sale_id: SaleId,
        customer: CustomerId,
    ) -> Result<impl Stream<Item = Option<Ticket>> + use<>> {
        self.watch(Watched::Holder { sale_id, customer }).await
    }

    async fn watch(
        self: &Arc<Self>,
        watched: Watched,
    ) -> Result<impl Stream<Item = Option<Ticket>> + use<>> {
        let this = self.clone();
        let read = move || this.clone().read_watched(watched);
        let sale_topic = Some(topics::all_tickets(watched.sale_id()));
        let watcher = self.ticket_feeds.watch(watched.topic(), sale_topic, read).await?;
        let is_last: fn(&Option<Ticket>) -> bool = match watched {
            Watched::Ticket(_) => |ticket| !can_change_by_itself(ticket),
            Watched::Holder { .. } => |_| false,
        };
        Ok(watcher.until(is_last).map(Arc::unwrap_or_clone))
    }

    async fn read_watched(self: Arc<Self>, watched: Watched) -> Result<Reading<Option<Ticket>>> {
        let ticket = match watched {
            Watched::Ticket(id) => Some(self.read_ticket(id).await?),
            Watched::Holder { sale_id, customer } => {
                let sale = self.get(Audience::Public, sale_id).await?.ok_or(NO_SUCH_SALE)?;
                self.ticket_of(&sale, customer).await?
            }
        };
        let refresh_in = can_change_by_itself(&ticket).then(until_next_poll);
        Ok(Reading { value: ticket, refresh_in })
    }

    /// Reads a ticket. One that is in neither Redis nor Postgres is returned as rejected.
    async fn read_ticket(&self, id: TicketId) -> Result<Ticket> {
        let is_this_one = |found: &Ticket| found.id.claim_id == id.claim_id;
        if id.is_entry {
            // An entry is never lost, so one that is gone was withdrawn.
            let found = self.entry_reads.submit(id.sale_id, id.customer_id).await?;
            let withdrawn = || Ticket::rejected(id, RejectionCode::Withdrawn);
            return Ok(found.filter(is_this_one).unwrap_or_else(withdrawn));
        }
        self.once_rebuilt(id.sale_id, || async {
            let Some(lookup) = self.look_up(id.sale_id, id.customer_id).await? else {
                return Ok(None);
            };
            if let Some(found) = lookup.ticket.filter(is_this_one) {
                return Ok(Some(found));
            }
            let _permit = self.infra.load_limiter.acquire().await?;
            let mut conn = self.infra.db.conn().await?;
            let code = waitlist::rejection_code(&mut conn, id, lookup.epoch_in_redis).await?;
            Ok(code.map(|code| Ticket::rejected(id, code)))
        })
        .await
    }

    async fn look_up(&self, sale_id: SaleId, customer: CustomerId) -> Result<Option<TicketLookup>> {
        self.ticket_reads.submit(sale_id, customer).await?
    }
}

impl Watched {
    fn sale_id(self) -> SaleId {
        match self {
            Self::Ticket(id) => id.sale_id,
            Self::Holder { sale_id, .. } => sale_id,
        }
    }

    fn topic(self) -> String {
        match self {
            Self::Ticket(id) => topics::ticket(id.claim_id, id.customer_id),
            Self::Holder { sale_id, customer } => topics::ticket_of(sale_id, customer),
        }
    }
}

/// Whether there is a ticket that is not yet confirmed or rejected. Only such a ticket is polled,
/// or read again on `topics::all_tickets`, so watchers without one cause no reads.
pub fn can_change_by_itself(ticket: &Option<Ticket>) -> bool {
    ticket.as_ref().is_some_and(|ticket| !ticket.is_final())
}
