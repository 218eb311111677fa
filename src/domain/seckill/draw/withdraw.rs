//! Withdrawing an entry before the draw, and leaving the waitlist after it.
//!
//! Both need the sale's row lock, so those that arrive together share a commit. However many there
//! are, an instance then has one connection waiting for that lock.

use std::{collections::HashSet, slice, sync::Arc};

use super::{enter::not_a_draw, entry_batch::entries_closed};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::{
        Seckills,
        attempt::{TicketOutcome, already_admitted},
        follow::Audience,
        in_postgres::{SaleSource, sales},
        sale::not_found,
        ticket::{RejectionCode, Ticket, TicketId, TicketStatus},
        topics,
    },
    infra::{
        Infra,
        batcher::Batch,
        cache::Cache,
        db::{self, Tx, prelude::*, schema::seckill_entries, statement},
    },
};

/// The label under which a sale's statistics count the entries that were withdrawn before the draw.
pub const WITHDRAWN: &str = "withdrawn";

impl Seckills {
    /// Deletes the customer's entry, if entries are still open. Without an entry, or with a
    /// disqualified one, it changes nothing.
    pub async fn withdraw(&self, id: SaleId, customer: CustomerId) -> Result<TicketOutcome> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if !sale.is_draw() {
            return Err(not_a_draw().into());
        }
        let Some(ticket) = self.entry_reads.submit(id, customer).await? else {
            return Ok(TicketOutcome::default());
        };
        if ticket.is_disqualified() {
            return Ok(TicketOutcome::accepted(ticket));
        }
        let is_withdrawn = ticket.status == TicketStatus::Entered
            && self.withdrawals.submit(id, ticket.clone()).await? == Withdrawal::Done;
        if !is_withdrawn {
            return Ok(TicketOutcome { ticket: Some(ticket), error: Some(entries_closed()) });
        }
        self.infra.hub.notify(topics::ticket(ticket.id.claim_id, customer));
        self.notify_holder(id, customer);
        Ok(TicketOutcome::accepted(ticket.into_rejected(RejectionCode::Withdrawn)))
    }

    /// Takes an entrant off the waitlist after the draw. Returns `None` if the customer has no
    /// entry, the entry was rejected, or the draw has not been made.
    pub(in crate::domain::seckill) async fn leave_as_entrant(
        &self,
        id: SaleId,
        customer: CustomerId,
    ) -> Result<Option<TicketOutcome>> {
        while let Some(ticket) = self.entry_reads.submit(id, customer).await? {
            match ticket.status {
                TicketStatus::Entered | TicketStatus::Rejected => break,
                TicketStatus::Queued | TicketStatus::Confirmed => {
                    let error = Some(already_admitted());
                    return Ok(Some(TicketOutcome { ticket: Some(ticket), error }));
                }
                TicketStatus::Waitlisted => {}
            }
            // `TooLate` means that they were just served or have just left, so loop and read again.
            if self.withdrawals.submit(id, ticket.clone()).await? == Withdrawal::Done {
                self.wake_reconciler();
                self.notify_watchers(id);
                let ticket = ticket.into_rejected(RejectionCode::Withdrawn);
                return Ok(Some(TicketOutcome::accepted(ticket)));
            }
        }
        Ok(None)
    }
}

#[derive(PartialEq)]
pub enum Withdrawal {
    Done,
    /// Entries have closed, or the entrant no longer waits.
    TooLate,
}

pub struct Withdrawals {
    infra: Arc<Infra>,
    sale_cache: Arc<Cache<SaleSource>>,
}

impl Withdrawals {
    pub fn new(infra: &Arc<Infra>, sale_cache: &Arc<Cache<SaleSource>>) -> Self {
        Self { infra: infra.clone(), sale_cache: sale_cache.clone() }
    }
}

impl Batch for Withdrawals {
    type Key = SaleId;
    /// The ticket as it was last read, which is entered or waitlisted.
    type Request = Ticket;
    type Response = Withdrawal;
    const MAX_SIZE: usize = 500;

    async fn run(&self, id: SaleId, tickets: Vec<Ticket>) -> Result<Vec<Withdrawal>> {
        let mut tx = self.infra.db.begin().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let are_entries_open = !sale.have_entries_closed(db::now(&tx).await?);
        let mut entered = Vec::new();
        let mut waiting = Vec::new();
        for ticket in &tickets {
            if ticket.status == TicketStatus::Waitlisted {
                waiting.push(ticket.id);
            } else if are_entries_open {
                entered.push(ticket.id);
            }
        }

        let deleted = delete_entries(&mut tx, id, &entered).await?;
        let left = mark_as_left(&mut tx, id, &waiting).await?;
        for entry in &deleted {
            sale.item_mut(entry.item).ok_or_else(not_found)?.draw.entry_count -= 1;
        }
        for entry in &left {
            sale.item_mut(entry.item).ok_or_else(not_found)?.draw.entrants_waiting -= 1;
        }
        if !deleted.is_empty() || !left.is_empty() {
            sales::save_progress(&mut tx, slice::from_mut(&mut sale)).await?;
            tx.commit().await?;
            for _ in &deleted {
                self.infra.stats.count_for_sale(id, WITHDRAWN);
            }
            self.sale_cache.put(&[SaleSource::entry(&sale)]).await;
        }

        let left: HashSet<_> = left.iter().map(|entry| entry.claim_id).collect();
        let result = |ticket: &Ticket| match ticket.status {
            // An entry that another request has just deleted is withdrawn all the same.
            TicketStatus::Entered if are_entries_open => Withdrawal::Done,
            TicketStatus::Waitlisted if left.contains(&ticket.id.claim_id) => Withdrawal::Done,
            _ => Withdrawal::TooLate,
        };
        Ok(tickets.iter().map(result).collect())
    }
}

#[derive(QueryableByName)]
#[diesel(table_name = seckill_entries)]
struct ChangedEntry {
    claim_id: OrderId,
    item: i32,
}

/// Deletes these entries, and returns those that existed. Each is looked up separately and then
/// deleted by its `ctid`. In a rush the planner's statistics are out of date, and a join might scan
/// all of the sale's entries.
async fn delete_entries(
    tx: &mut Tx,
    sale_id: SaleId,
    tickets: &[TicketId],
) -> Result<Vec<ChangedEntry>> {
    let delete = statement(
        "DELETE FROM seckill_entries WHERE ctid = ANY (ARRAY (
             SELECT (SELECT ctid FROM seckill_entries
                     WHERE (seckill_id, customer_id, claim_id) = ($sale_id::uuid, customer, claim))
             FROM unnest($customer_ids::uuid[], $claim_ids::uuid[]) AS asked (customer, claim)
         )) RETURNING claim_id, item",
    )
    .bind("sale_id", sale_id)
    .bind_each("customer_ids", tickets.iter().map(|ticket| ticket.customer_id))
    .bind_each("claim_ids", tickets.iter().map(|ticket| ticket.claim_id));
    Ok(delete.load(tx).await?)
}

/// Rejects those of these entries that still wait. It finds them as [`delete_entries`] does.
async fn mark_as_left(
    tx: &mut Tx,
    sale_id: SaleId,
    tickets: &[TicketId],
) -> Result<Vec<ChangedEntry>> {
    let update = statement(
        "UPDATE seckill_entries SET rejection = 'WITHDRAWN' WHERE ctid = ANY (ARRAY (
             SELECT (SELECT ctid FROM seckill_entries
                     WHERE (seckill_id, customer_id, claim_id) = ($sale_id::uuid, customer, claim)
                       AND rejection IS NULL
                       AND NOT EXISTS (SELECT FROM seckill_wins WHERE order_id = claim))
             FROM unnest($customer_ids::uuid[], $claim_ids::uuid[]) AS asked (customer, claim)
         )) RETURNING claim_id, item",
    )
    .bind("sale_id", sale_id)
    .bind_each("customer_ids", tickets.iter().map(|ticket| ticket.customer_id))
    .bind_each("claim_ids", tickets.iter().map(|ticket| ticket.claim_id));
    Ok(update.load(tx).await?)
}
