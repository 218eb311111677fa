//! Everybody's tickets, for staff: a sale's entrants, waiters and winners, or one customer's.
//!
//! A list is read in two steps. `keys` finds a page of tickets' keys in an index, and `describe`
//! looks each of them up. `export` makes a file of all pages.
//!
//! The list is Postgres's, so a first-come ticket is missing from it for the moment in which only
//! Redis knows it.

mod describe;
mod export;
mod keys;

use std::cmp::Reverse;

use uuid::Uuid;

pub use self::describe::ListedTicket;
use super::{
    Seckills,
    in_postgres::sales,
    sale::NO_SUCH_SALE,
    ticket::{TicketKey, TicketStatus},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    infra::db::page::{Page, PageRequest},
};

/// Which of a sale's tickets to list.
#[derive(Clone)]
pub struct TicketFilter {
    pub sale_id: SaleId,
    pub status: Option<TicketStatus>,
    pub search: Option<TicketSearch>,
}

/// A ticket is found if it belongs to one of `customers`, or if `text` is its id or its entry's.
#[derive(Clone)]
pub struct TicketSearch {
    pub text: String,
    pub customers: Vec<CustomerId>,
}

impl TicketFilter {
    fn has_status_of(&self, listed: &ListedTicket) -> bool {
        self.status.is_none_or(|status| status == listed.ticket.status)
    }
}

impl Seckills {
    /// Lists a sale's tickets in the order in which they were taken.
    pub async fn tickets(
        &self,
        filter: &TicketFilter,
        request: PageRequest<OrderId>,
    ) -> Result<Page<ListedTicket>> {
        let mut tickets = Vec::new();
        let mut after = request.after.unwrap_or_default();
        // The keys can include some tickets of another status, so one batch may not fill the page.
        while (tickets.len() as i64) < request.limit() {
            let keys = self.keys_after(filter, after, request.limit()).await?;
            let described = self.describe(&keys).await?;
            tickets.extend(described.into_iter().filter(|listed| filter.has_status_of(listed)));
            match keys.last() {
                Some(last) if keys.len() as i64 == request.limit() => after = last.claim_id,
                _ => break,
            }
        }
        request.page(tickets, |listed| listed.ticket.id.claim_id)
    }

    /// Lists a customer's tickets in all sales, the latest first.
    pub async fn tickets_of_customer(
        &self,
        customer: CustomerId,
        request: PageRequest<OrderId>,
    ) -> Result<Page<ListedTicket>> {
        let mut keys =
            keys::of_customers(&mut *self.infra.db.conn().await?, vec![customer]).await?;
        keys.retain(|key| request.after.is_none_or(|after| key.claim_id < after));
        keys.sort_by_key(|key| Reverse(key.claim_id));
        keys.truncate(request.limit() as usize);
        request.page(self.describe(&keys).await?, |listed| listed.ticket.id.claim_id)
    }

    /// Returns those of these tickets that exist.
    pub async fn tickets_with_ids(&self, ids: &[&str]) -> Result<Vec<ListedTicket>> {
        self.describe(&Vec::from_iter(ids.iter().filter_map(|id| TicketKey::within(id)))).await
    }

    /// Returns the tickets of these entries of a draw's ranking.
    pub async fn tickets_of_entries(&self, entry_ids: Vec<Uuid>) -> Result<Vec<ListedTicket>> {
        let keys = keys::of_ranked_entries(&mut *self.infra.db.conn().await?, entry_ids).await?;
        self.describe(&keys).await
    }

    /// The first `limit` keys after a claim's id that may pass the filter.
    async fn keys_after(
        &self,
        filter: &TicketFilter,
        after: OrderId,
        limit: i64,
    ) -> Result<Vec<TicketKey>> {
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        let sale = sales::load(&conn, filter.sale_id).await?.ok_or(NO_SUCH_SALE)?;
        let mut keys = Vec::new();
        if let Some(TicketSearch { text, customers }) = &filter.search {
            keys.extend(keys::of_customers(&mut conn, customers.clone()).await?);
            keys.extend(TicketKey::within(text));
            if let Ok(entry_id) = Uuid::parse_str(text) {
                keys.extend(keys::of_entry(&mut conn, sale.id, entry_id).await?);
            }
            keys.retain(|key| key.sale_id == sale.id && key.claim_id > after);
        } else {
            for group in keys::Group::that_can_have(&sale, filter.status) {
                keys.extend(group.keys_after(&mut conn, &sale, after, limit).await?);
            }
        }
        keys.sort_by_key(|key| key.claim_id);
        keys.dedup();
        keys.truncate(limit as usize);
        Ok(keys)
    }
}
