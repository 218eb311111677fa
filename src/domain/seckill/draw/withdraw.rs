//! Withdrawing an entry before the draw, and leaving the waitlist after it.
//!
//! Both need the sale's row lock, so those that arrive together share a commit. However many there
//! are, an instance then has one connection waiting for that lock.

use std::{collections::HashMap, slice, sync::Arc};

use diesel::sql_types::{Integer, Uuid};

use super::enter::{entries_closed, have_entries_closed, not_a_draw};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::{
        Audience, RejectionCode, Seckills, Ticket, TicketOutcome, TicketStatus,
        buy::already_admitted,
        row::{self, Sales},
        sale::not_found,
        ticket,
    },
    infra::{
        Infra,
        batcher::Batch,
        cache::Cache,
        db::{self, Tx, prelude::*, statement},
    },
};

impl Seckills {
    /// Withdrawing without an entry changes nothing.
    pub async fn withdraw(&self, id: SaleId, customer: CustomerId) -> Result<TicketOutcome> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if !sale.is_draw() {
            return Err(not_a_draw().into());
        }
        let Some(entry) = self.entry_reads.submit(id, customer).await? else {
            return Ok((None, None));
        };
        if entry.status != TicketStatus::Entered
            || !self.withdrawals.submit(id, entry.clone()).await?
        {
            return Ok((Some(entry), Some(entries_closed())));
        }
        self.infra.hub.notify(ticket::topic(entry.claim_id, customer));
        self.notify_holder(id, customer);
        Ok((Some(entry.rejected(RejectionCode::Withdrawn)), None))
    }

    /// Takes an entrant off the waitlist. `None` if the customer has no entry that still counts.
    pub(in crate::domain::seckill) async fn leave_as_entrant(
        &self,
        id: SaleId,
        customer: CustomerId,
    ) -> Result<Option<TicketOutcome>> {
        loop {
            let Some(ticket) = self.entry_reads.submit(id, customer).await? else {
                return Ok(None);
            };
            match ticket.status {
                TicketStatus::Entered | TicketStatus::Rejected => return Ok(None),
                TicketStatus::Queued | TicketStatus::Confirmed => {
                    return Ok(Some((Some(ticket), Some(already_admitted()))));
                }
                TicketStatus::Waitlisted if self.withdrawals.submit(id, ticket.clone()).await? => {
                    self.wake_reconciler();
                    self.notify_watchers(id);
                    return Ok(Some((Some(ticket.rejected(RejectionCode::Withdrawn)), None)));
                }
                // They were served or left just now, which the next reading shows.
                TicketStatus::Waitlisted => {}
            }
        }
    }
}

pub(in crate::domain::seckill) struct Withdrawals {
    pub infra: Arc<Infra>,
    pub sales: Arc<Cache<Sales>>,
}

impl Batch for Withdrawals {
    type Key = SaleId;
    /// As it was last read: entered, or waitlisted.
    type Request = Ticket;
    /// False if it is too late: entries have closed, or the entrant no longer waits.
    type Response = bool;
    const MAX_SIZE: usize = 500;

    async fn run(&self, id: SaleId, tickets: Vec<Ticket>) -> Result<Vec<bool>> {
        let mut tx = self.infra.db.begin().await?;
        let mut sale = row::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let is_open = !have_entries_closed(&sale, db::now(&tx).await?);
        let is_entered = |ticket: &Ticket| ticket.status == TicketStatus::Entered;
        let (mut entered, waiting): (Vec<_>, Vec<_>) =
            tickets.iter().partition(|one| is_entered(one));
        entered.retain(|_| is_open);

        let deleted = delete(&mut tx, id, &entered).await?;
        let left = stop_waiting(&mut tx, id, &waiting).await?;
        for item in deleted.values() {
            sale.item_mut(*item).ok_or_else(not_found)?.entrants.count -= 1;
        }
        for item in left.values() {
            sale.item_mut(*item).ok_or_else(not_found)?.entrants.waiting -= 1;
        }
        if !deleted.is_empty() || !left.is_empty() {
            row::save_progress(&mut tx, slice::from_mut(&mut sale)).await?;
            tx.commit().await?;
            self.sales.put(&[Sales::entry(&sale)]).await;
        }
        let is_done =
            |one: &Ticket| if is_entered(one) { is_open } else { left.contains_key(&one.claim_id) };
        Ok(tickets.iter().map(is_done).collect())
    }
}

/// The item of each claim whose entry a statement changed.
type Changed = HashMap<OrderId, i32>;

/// Each entry is looked up by itself, for the reason given in `existing`.
async fn delete(tx: &mut Tx, sale_id: SaleId, tickets: &[&Ticket]) -> Result<Changed> {
    let changed = statement(
        "DELETE FROM seckill_entries WHERE ctid = ANY (ARRAY (
             SELECT (SELECT ctid FROM seckill_entries
                     WHERE (seckill_id, customer_id, claim_id) = (sale, customer, claim))
             FROM unnest(?::uuid[], ?::uuid[]) AS asked (customer, claim), CAST(? AS uuid) AS sale
         )) RETURNING claim_id, item",
    )
    .bind_next_each(tickets.iter().map(|ticket| ticket.customer_id))
    .bind_next_each(tickets.iter().map(|ticket| ticket.claim_id))
    .bind_next(sale_id)
    .returns::<(Uuid, Integer)>();
    Ok(Changed::from_iter(changed.load::<(OrderId, i32)>(tx).await?))
}

async fn stop_waiting(tx: &mut Tx, sale_id: SaleId, tickets: &[&Ticket]) -> Result<Changed> {
    let changed = statement(
        "UPDATE seckill_entries SET rejection = 'WITHDRAWN' WHERE ctid = ANY (ARRAY (
             SELECT (SELECT ctid FROM seckill_entries
                     WHERE (seckill_id, customer_id, claim_id) = (sale, customer, claim) AND rejection IS NULL
                       AND NOT EXISTS (SELECT FROM seckill_wins WHERE order_id = claim))
             FROM unnest(?::uuid[], ?::uuid[]) AS asked (customer, claim), CAST(? AS uuid) AS sale
         )) RETURNING claim_id, item",
    )
    .bind_next_each(tickets.iter().map(|ticket| ticket.customer_id))
    .bind_next_each(tickets.iter().map(|ticket| ticket.claim_id))
    .bind_next(sale_id)
    .returns::<(Uuid, Integer)>();
    Ok(Changed::from_iter(changed.load::<(OrderId, i32)>(tx).await?))
}
