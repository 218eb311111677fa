//! Disqualifying entries, which staff can do until the list is sealed.
//!
//! An entry moves to `seckill_disqualifications`, under the same row lock that the seal takes. So
//! it is either in the sealed list or disqualified, and never both.

use std::{collections::HashMap, sync::Arc};

use super::enter::not_a_draw;
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_count, check_text},
        ids::SaleId,
    },
    domain::{
        audit_log::{Action, Actor, Detail},
        seckill::{
            Seckills,
            in_postgres::{
                SaleSource, sales,
                tickets::{self, Record},
            },
            sale::{Sale, not_found},
            ticket::{TicketId, TicketKey},
            topics,
        },
    },
    infra::db::{self, Tx, prelude::*, statement},
};

const MAX_TICKETS: usize = 1_000;
const MAX_REASON_CHARS: usize = 255;

impl Seckills {
    /// Disqualifies all of these tickets, or none. One that is disqualified already keeps its first
    /// reason, so a retry changes nothing.
    pub async fn disqualify(
        &self,
        actor: &Actor,
        id: SaleId,
        ticket_ids: &[&str],
        reason: &str,
    ) -> Result<Arc<Sale>> {
        check_input(ticket_ids, reason)?;
        let mut tx = self.infra.db.begin().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        if !sale.is_draw() {
            return Err(not_a_draw().into());
        }
        // The ranks of such a draw follow from its seed alone, so staff who can read that could
        // remove the entries ahead of a friend's.
        if sale.beacon().is_none() {
            let message = "This draw has no beacon, so no entry can be disqualified.";
            return Err(UserErrorCode::InvalidState.because(message).at("id").into());
        }
        let entries = standing_entries(&mut tx, id, ticket_ids).await?;
        if entries.is_empty() {
            return Ok(Arc::new(sale));
        }
        if sale.is_list_fixed(db::now(&tx).await?) {
            let message =
                "The list is sealed or the sale has ended, so no entry can be disqualified.";
            return Err(UserErrorCode::InvalidState.because(message).at("id").into());
        }

        move_out_of_the_draw(&mut tx, id, &entries, reason).await?;
        for entry in &entries {
            sale.item_mut(entry.item).ok_or_else(not_found)?.draw.entry_count -= 1;
            sale.disqualified_count += 1;
        }
        sales::save(&mut tx, &mut sale).await?;
        let detail =
            Detail::EntriesDisqualified { count: entries.len(), reason: Some(reason.into()) };
        actor.log(&mut tx, Action::EntriesDisqualified, id, detail).await?;
        tx.commit().await?;

        self.sale_cache.put(&[SaleSource::entry(&sale)]).await;
        self.infra.caches.edition.advance();
        for entry in &entries {
            self.infra.hub.notify(topics::ticket(entry.claim_id, entry.customer_id));
            self.notify_holder(id, entry.customer_id);
        }
        Ok(Arc::new(sale))
    }
}

fn check_input(ticket_ids: &[&str], reason: &str) -> Result<()> {
    let mut user_errors = UserErrors::default();
    if ticket_ids.is_empty() {
        user_errors.push(UserError::invalid("ticketIds", "Name at least one ticket."));
    }
    user_errors.check(check_count("ticketIds", ticket_ids, MAX_TICKETS));
    user_errors.check(check_text("reason", reason, MAX_REASON_CHARS));
    user_errors.finish()
}

/// The entries that these ids name, each once, except those that are disqualified already. Fails
/// with an error for each id that names no entry of this draw.
async fn standing_entries(tx: &mut Tx, sale_id: SaleId, ids: &[&str]) -> Result<Vec<TicketId>> {
    let keys = ids.iter().filter_map(|id| TicketKey::within(id));
    let keys = Vec::from_iter(keys.filter(|key| key.sale_id == sale_id));
    let rows = tickets::find(tx, &keys).await?;
    let found: HashMap<_, _> = rows.iter().map(|row| (row.claim_id, row)).collect();

    let mut user_errors = UserErrors::default();
    for (index, id) in ids.iter().enumerate() {
        let key = TicketKey::within(id);
        let row = key.and_then(|key| found.get(&key.claim_id));
        if row.is_some_and(|row| row.record.is_entry() && row.ticket_id().is_named_by(id)) {
            continue;
        }
        let message = match key {
            Some(key) if key.sale_id != sale_id => "This ticket is for another sale.",
            _ => "The draw has no entry with this ticket's id. It may have been withdrawn.",
        };
        user_errors.push(UserErrorCode::NotFound.because(message).at(format!("ticketIds.{index}")));
    }
    user_errors.finish()?;
    let standing = found.values().filter(|row| row.record == Record::Entry);
    Ok(standing.map(|row| row.ticket_id()).collect())
}

/// The entries are found as in `withdraw::delete_entries`.
async fn move_out_of_the_draw(
    tx: &mut Tx,
    sale_id: SaleId,
    entries: &[TicketId],
    reason: &str,
) -> Result<()> {
    statement(
        "WITH removed AS (
             DELETE FROM seckill_entries WHERE ctid = ANY (ARRAY (
                 SELECT (SELECT ctid FROM seckill_entries WHERE (seckill_id, claim_id) = ($sale_id::uuid, claim))
                 FROM unnest($claim_ids::uuid[]) AS claim
             )) RETURNING *
         )
         INSERT INTO seckill_disqualifications
             (seckill_id, claim_id, customer_id, entry_id, item, quantity, person, details, reason)
         SELECT seckill_id, claim_id, customer_id, entry_id, item, quantity, person, details, $reason
         FROM removed",
    )
    .bind("sale_id", sale_id)
    .bind_each("claim_ids", entries.iter().map(|entry| entry.claim_id))
    .bind("reason", reason.to_owned())
    .execute(tx)
    .await?;
    Ok(())
}
