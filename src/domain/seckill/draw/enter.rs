//! Entering a draw. Entries that arrive together share a commit.
//!
//! A batch locks the sale's row and reads the time from Postgres, and so does the seal. So every
//! acknowledged entry takes part in the draw, and no entry is stored after it.

use std::{collections::HashMap, slice, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::existing::{ExistingEntries, ExistingEntry};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::SaleId,
    },
    domain::{
        account::customer::{ERASED, ensure_rows, lock_and_find_erased, update_emails},
        seckill::{
            Seckills,
            attempt::{
                Attempt, Participant, Refusal, TicketOutcome, Verdict, already_participated,
            },
            in_postgres::{
                SaleSource,
                entry_details::{self, Replacement},
                sales,
            },
            sale::{Sale, not_found},
            ticket::{Claim, EntryDetails, Ticket, TicketId},
        },
    },
    infra::{
        Infra,
        batcher::Batch,
        cache::Cache,
        db::{self, Json, Tx, prelude::*, statement},
    },
};

impl Seckills {
    /// Enters the customer in a draw. Repeating the call returns the same ticket, and replaces its
    /// currency and details.
    pub async fn enter(
        &self,
        id: SaleId,
        entrant: Participant<'_>,
        quantity: i32,
        details: EntryDetails,
    ) -> Result<TicketOutcome> {
        let details = details.check()?;
        let attempt = self.prepare_attempt(id, entrant, quantity).await?;
        let customer = attempt.claim.customer.id;
        let request = EntryRequest { attempt, details };
        let EntryAnswer { verdict, mut outcome } = self.entry_writes.submit(id, request).await??;
        self.count_attempt(id, verdict);
        if outcome.ticket.is_some() {
            // A retry notifies too, since the instance that stored the entry may have died first.
            self.notify_holder(id, customer);
        }
        if verdict == Verdict::Ended {
            // This may be a retry of an entry that was stored in time, but whose response was lost.
            outcome.ticket = self.entry_reads.submit(id, customer).await?;
        }
        Ok(outcome)
    }
}

pub struct EntryRequest {
    attempt: Attempt,
    details: Option<EntryDetails>,
}

/// What an entrant is told, and how statistics count it.
pub struct EntryAnswer {
    verdict: Verdict,
    outcome: TicketOutcome,
}

impl EntryAnswer {
    fn accepted(verdict: Verdict, ticket: Ticket) -> Self {
        Self { verdict, outcome: TicketOutcome::accepted(ticket) }
    }

    fn refused(verdict: Verdict, error: UserError) -> Self {
        Self { verdict, outcome: TicketOutcome::refused(error) }
    }

    fn already_participated(own_ticket: Option<&Ticket>) -> Self {
        let error = already_participated(own_ticket);
        let outcome = TicketOutcome { ticket: own_ticket.cloned(), error: Some(error) };
        Self { verdict: Verdict::AlreadyParticipated, outcome }
    }
}

struct NewDrawEntry {
    claim: Claim,
    /// The id by which the draw publishes the entry.
    entry_id: Uuid,
    details: Option<EntryDetails>,
}

/// What must be written for a request that is accepted.
enum Write {
    /// A new entry for the item at this position.
    Insert { item: i32 },
    /// Another currency or other details for the entry that has this ticket.
    Replace(Ticket),
}

pub struct EntryWrites {
    infra: Arc<Infra>,
    sale_cache: Arc<Cache<SaleSource>>,
}

impl EntryWrites {
    pub fn new(infra: &Arc<Infra>, sale_cache: &Arc<Cache<SaleSource>>) -> Self {
        Self { infra: infra.clone(), sale_cache: sale_cache.clone() }
    }
}

impl Batch for EntryWrites {
    type Key = SaleId;
    type Request = EntryRequest;
    type Response = Result<EntryAnswer>;
    const MAX_SIZE: usize = 500;

    async fn run(&self, id: SaleId, requests: Vec<EntryRequest>) -> Result<Vec<Self::Response>> {
        // A seal is never undone, so late entries can safely be refused from the cache. That keeps
        // them from competing for the sale's lock while the winners' orders are written.
        let cached = self.sale_cache.get(&id.to_string()).await?.ok_or_else(not_found)?;
        if cached.is_seed_public() {
            let too_late = |_| Ok(EntryAnswer::refused(Verdict::Ended, entries_closed()));
            return Ok(requests.iter().map(too_late).collect());
        }

        let mut tx = self.infra.db.begin().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        if sale.is_hidden(now) {
            return Err(not_found().into());
        }
        if !sale.is_draw() {
            return Err(not_a_draw().into());
        }
        let claims = Vec::from_iter(requests.iter().map(|request| &request.attempt.claim));
        let entrants = Vec::from_iter(claims.iter().map(|claim| &claim.customer));
        let mut existing = ExistingEntries::among(&mut tx, id, claims).await?;
        let erased = lock_and_find_erased(&mut tx, &entrants).await?;

        let mut answers = Vec::new();
        let mut new_entries = Vec::new();
        let mut replacements = HashMap::new();
        for request in requests {
            if erased.contains(&request.attempt.claim.customer.id) {
                answers.push(Err(ERASED));
                continue;
            }
            let write = write_for(&sale, now, &existing, &request);
            let EntryRequest { attempt, details } = request;
            let shown_details = details.clone().map(Arc::new);
            let item = match write {
                Ok(Write::Insert { item }) => item,
                Ok(Write::Replace(ticket)) => {
                    let ticket = Ticket { details: shown_details, ..ticket };
                    existing.add(ticket.clone(), attempt.claim.currency, None);
                    let replacement = Replacement { claim: attempt.claim, details };
                    replacements.insert(ticket.id.customer_id, replacement);
                    answers.push(Ok(EntryAnswer::accepted(Verdict::Repeated, ticket)));
                    continue;
                }
                Err(answer) => {
                    answers.push(Ok(*answer));
                    continue;
                }
            };
            // The limit of one ticket for each `person` applies only if the sale requires a pass.
            let person = attempt.claim.person.filter(|_| sale.pass_required);
            let claim = Claim { item, person, ..attempt.claim };
            let entry_id = Uuid::new_v4();
            let ticket_id = TicketId { is_entry: true, ..claim.ticket_id(id) };
            let ticket = Ticket { details: shown_details, ..Ticket::entered(ticket_id, entry_id) };
            existing.add(ticket.clone(), claim.currency, claim.person.clone());
            sale.item_mut(item).ok_or_else(not_found)?.draw.entry_count += 1;
            answers.push(Ok(EntryAnswer::accepted(Verdict::Entered, ticket)));
            new_entries.push(NewDrawEntry { claim, entry_id, details });
        }
        if !new_entries.is_empty() || !replacements.is_empty() {
            insert(&mut tx, id, &new_entries).await?;
            entry_details::replace(&mut tx, id, &Vec::from_iter(replacements.into_values()))
                .await?;
            sales::save_progress(&mut tx, slice::from_mut(&mut sale)).await?;
            tx.commit().await?;
            self.sale_cache.put(&[SaleSource::entry(&sale)]).await;
        }
        Ok(answers)
    }
}

/// Checks a request. If nothing must be written, it returns `Err` with the answer, which is a
/// refusal or, for a retry, the existing ticket.
fn write_for(
    sale: &Sale,
    now: DateTime<Utc>,
    existing: &ExistingEntries,
    request: &EntryRequest,
) -> Result<Write, Box<EntryAnswer>> {
    let EntryRequest { attempt, details } = request;
    let refuse = |refusal: Refusal| {
        Err(EntryAnswer::refused(refusal.verdict(), refusal.user_error(attempt)).into())
    };
    if sale.have_entries_closed(now) {
        return Err(EntryAnswer::refused(Verdict::Ended, entries_closed()).into());
    }
    if now < sale.opens_at() {
        let error = UserErrorCode::NotStarted.because("Entries have not opened.");
        return Err(EntryAnswer::refused(Verdict::NotStarted, error).into());
    }
    let Some(item) = sale.position_of(attempt.sku.as_deref()) else {
        return refuse(Refusal::UnknownItem);
    };
    if existing.bars(&attempt.claim) {
        return refuse(Refusal::Disqualified);
    }
    if sale.item(item).and_then(|item| item.price_in(attempt.claim.currency)).is_none() {
        return refuse(Refusal::Unpriced);
    }
    if let Some(ExistingEntry { ticket: own, currency }) = existing.of(attempt.claim.customer.id) {
        if own.id.item != item || own.id.units_asked != attempt.claim.quantity {
            return Err(EntryAnswer::already_participated(Some(own)).into());
        }
        if own.details.as_deref() == details.as_ref() && *currency == attempt.claim.currency {
            return Err(EntryAnswer::accepted(Verdict::Repeated, own.clone()).into());
        }
        return if sale.paused { refuse(Refusal::Paused) } else { Ok(Write::Replace(own.clone())) };
    }
    if sale.paused {
        return refuse(Refusal::Paused);
    }
    if sale.pass_required && !attempt.pass.is_valid() {
        return refuse(Refusal::NotEligible);
    }
    if existing.covers(&attempt.claim) {
        return Err(EntryAnswer::already_participated(None).into());
    }
    if attempt.claim.quantity > sale.per_customer_limit {
        return refuse(Refusal::LimitExceeded { limit: sale.per_customer_limit });
    }
    Ok(Write::Insert { item })
}

async fn insert(tx: &mut Tx, sale_id: SaleId, entries: &[NewDrawEntry]) -> Result<()> {
    let entrants = Vec::from_iter(entries.iter().map(|entry| &entry.claim.customer));
    ensure_rows(tx, &entrants).await?;
    update_emails(tx, &entrants);
    statement(
        "INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, item, quantity, person, currency, entry_id, details)
         SELECT $sale_id, customer_id, claim_id, item, quantity, person, currency, entry_id, details
         FROM unnest($customer_ids::uuid[], $claim_ids::uuid[], $items::integer[], $quantities::integer[],
                     $people::text[], $currencies::text[], $entry_ids::uuid[], $details::jsonb[])
             AS new (customer_id, claim_id, item, quantity, person, currency, entry_id, details)",
    )
    .bind("sale_id", sale_id)
    .bind_each("customer_ids", entries.iter().map(|entry| entry.claim.customer.id))
    .bind_each("claim_ids", entries.iter().map(|entry| entry.claim.id))
    .bind_each("items", entries.iter().map(|entry| entry.claim.item))
    .bind_each("quantities", entries.iter().map(|entry| entry.claim.quantity))
    .bind_each("people", entries.iter().map(|entry| entry.claim.person.clone()))
    .bind_each("currencies", entries.iter().map(|entry| entry.claim.currency))
    .bind_each("entry_ids", entries.iter().map(|entry| entry.entry_id))
    .bind_each("details", entries.iter().map(|entry| entry.details.clone().map(Json)))
    .execute(tx)
    .await?;
    Ok(())
}

pub fn entries_closed() -> UserError {
    UserErrorCode::Ended.because("Entries have closed.")
}

pub fn not_a_draw() -> UserError {
    UserErrorCode::InvalidState.because("This sale is not a draw.").at("id")
}
