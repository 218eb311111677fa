//! Entering a draw. Entries that arrive together share a commit.
//!
//! A batch locks the sale's row and reads the time from Postgres, and so does the draw. So every
//! acknowledged entry takes part in the draw, and no entry is stored after it.

use std::{slice, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::existing::ExistingEntries;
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
            in_postgres::{SaleSource, sales},
            sale::{Sale, not_found},
            ticket::{Claim, Ticket, TicketId},
        },
    },
    infra::{
        Infra,
        batcher::Batch,
        cache::Cache,
        db::{self, Tx, prelude::*, statement},
    },
};

impl Seckills {
    /// Enters the customer in a draw. Repeating the call returns the same ticket.
    pub async fn enter(
        &self,
        id: SaleId,
        entrant: Participant<'_>,
        quantity: i32,
    ) -> Result<TicketOutcome> {
        let attempt = self.prepare_attempt(id, entrant, quantity).await?;
        let customer = attempt.claim.customer.id;
        let EntryAnswer { verdict, mut outcome } = self.entry_writes.submit(id, attempt).await??;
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
    rank: String,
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
    type Request = Attempt;
    type Response = Result<EntryAnswer>;
    const MAX_SIZE: usize = 500;

    async fn run(&self, id: SaleId, attempts: Vec<Attempt>) -> Result<Vec<Self::Response>> {
        // `drawn_at` is never cleared, so late entries can safely be refused from the cache. That
        // keeps them from competing for the sale's lock while the winners' orders are written.
        let cached = self.sale_cache.get(&id.to_string()).await?.ok_or_else(not_found)?;
        if cached.drawn_at.is_some() {
            let too_late = |_| Ok(EntryAnswer::refused(Verdict::Ended, entries_closed()));
            return Ok(attempts.iter().map(too_late).collect());
        }

        let mut tx = self.infra.db.begin().await?;
        let mut sale = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        if sale.is_hidden(now) {
            return Err(not_found().into());
        }
        let seed = sale.seed.clone().ok_or_else(not_a_draw)?;
        let claims = attempts.iter().map(|attempt| &attempt.claim).collect();
        let mut existing = ExistingEntries::among(&mut tx, id, claims).await?;
        let entrants = Vec::from_iter(attempts.iter().map(|attempt| &attempt.claim.customer));
        let erased = lock_and_find_erased(&mut tx, &entrants).await?;

        let mut answers = Vec::new();
        let mut new_entries = Vec::new();
        for attempt in attempts {
            if erased.contains(&attempt.claim.customer.id) {
                answers.push(Err(ERASED));
                continue;
            }
            let item = match item_to_enter_for(&sale, now, &existing, &attempt) {
                Ok(item) => item,
                Err(answer) => {
                    answers.push(Ok(*answer));
                    continue;
                }
            };
            // The limit of one ticket for each `person` applies only if the sale requires a pass.
            let person = attempt.claim.person.filter(|_| sale.pass_required);
            let claim = Claim { item, person, ..attempt.claim };
            let entry_id = Uuid::new_v4();
            let ticket =
                Ticket::entered(TicketId { is_entry: true, ..claim.ticket_id(id) }, entry_id);
            existing.add(ticket.clone(), claim.person.clone());
            sale.item_mut(item).ok_or_else(not_found)?.draw.entry_count += 1;
            answers.push(Ok(EntryAnswer::accepted(Verdict::Entered, ticket)));
            new_entries.push(NewDrawEntry { claim, entry_id, rank: seed.rank(entry_id) });
        }
        if !new_entries.is_empty() {
            insert(&mut tx, id, &new_entries).await?;
            sales::save_progress(&mut tx, slice::from_mut(&mut sale)).await?;
            tx.commit().await?;
            self.sale_cache.put(&[SaleSource::entry(&sale)]).await;
        }
        Ok(answers)
    }
}

/// Checks an attempt. Returns `Ok` with the item's position if a new entry must be stored.
/// Otherwise returns `Err` with the answer, which is a refusal or, for a retry, the existing
/// ticket.
fn item_to_enter_for(
    sale: &Sale,
    now: DateTime<Utc>,
    existing: &ExistingEntries,
    attempt: &Attempt,
) -> Result<i32, Box<EntryAnswer>> {
    let refuse = |refusal: Refusal| {
        Err(EntryAnswer::refused(refusal.verdict(), refusal.user_error(attempt)).into())
    };
    if have_entries_closed(sale, now) {
        return Err(EntryAnswer::refused(Verdict::Ended, entries_closed()).into());
    }
    if now < sale.opens_at() {
        let error = UserErrorCode::NotStarted.because("Entries have not opened.");
        return Err(EntryAnswer::refused(Verdict::NotStarted, error).into());
    }
    let Some(item) = sale.position_of(attempt.sku.as_deref()) else {
        return refuse(Refusal::UnknownItem);
    };
    if sale.item(item).and_then(|item| item.price_in(attempt.claim.currency)).is_none() {
        return refuse(Refusal::Unpriced);
    }
    if let Some(own) = existing.ticket_of(attempt.claim.customer.id) {
        let is_retry = own.id.item == item && own.id.units_asked == attempt.claim.quantity;
        if is_retry {
            return Err(EntryAnswer::accepted(Verdict::Repeated, own.clone()).into());
        }
        return Err(EntryAnswer::already_participated(Some(own)).into());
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
    Ok(item)
}

async fn insert(tx: &mut Tx, sale_id: SaleId, entries: &[NewDrawEntry]) -> Result<()> {
    let entrants = Vec::from_iter(entries.iter().map(|entry| &entry.claim.customer));
    ensure_rows(tx, &entrants).await?;
    update_emails(tx, &entrants);
    statement(
        "INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, item, quantity, person, currency, entry_id, rank)
         SELECT $sale_id, customer_id, claim_id, item, quantity, person, currency, entry_id, decode(rank, 'hex')
         FROM unnest($customer_ids::uuid[], $claim_ids::uuid[], $items::integer[], $quantities::integer[],
                     $people::text[], $currencies::text[], $entry_ids::uuid[], $ranks::text[])
             AS new (customer_id, claim_id, item, quantity, person, currency, entry_id, rank)",
    )
    .bind("sale_id", sale_id)
    .bind_each("customer_ids", entries.iter().map(|entry| entry.claim.customer.id))
    .bind_each("claim_ids", entries.iter().map(|entry| entry.claim.id))
    .bind_each("items", entries.iter().map(|entry| entry.claim.item))
    .bind_each("quantities", entries.iter().map(|entry| entry.claim.quantity))
    .bind_each("people", entries.iter().map(|entry| entry.claim.person.clone()))
    .bind_each("currencies", entries.iter().map(|entry| entry.claim.currency))
    .bind_each("entry_ids", entries.iter().map(|entry| entry.entry_id))
    .bind_each("ranks", entries.iter().map(|entry| entry.rank.clone()))
    .execute(tx)
    .await?;
    Ok(())
}

/// Entries close at `starts_at`, even if a pause delays the draw itself.
pub fn have_entries_closed(sale: &Sale, now: DateTime<Utc>) -> bool {
    sale.starts_at <= now || sale.drawn_at.is_some() || sale.has_ended(now)
}

pub fn entries_closed() -> UserError {
    UserErrorCode::Ended.because("Entries have closed.")
}

pub fn not_a_draw() -> UserError {
    UserErrorCode::InvalidState.because("This sale is not a draw.").at("id")
}
