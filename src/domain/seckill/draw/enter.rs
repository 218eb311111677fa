//! Entering a draw. Entries that arrive together share a commit.
//!
//! A batch locks the sale's row and reads the time from Postgres, and so does the seal. So every
//! acknowledged entry takes part in the draw, and no entry is stored after it.

use std::{slice, sync::Arc};

use super::{
    entry_batch::{EntryAnswer, EntryBatch, EntryRequest, NewDrawEntry},
    existing::ExistingEntries,
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::SaleId,
    },
    domain::{
        account::customer::{ERASED, ensure_rows, lock_and_find_erased, update_emails},
        seckill::{
            Seckills,
            attempt::{Participant, TicketOutcome, Verdict},
            in_postgres::{SaleSource, entry_details, sales},
            sale::not_found,
            ticket::EntryDetails,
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
            let too_late = |_| Ok(EntryAnswer::too_late());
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
        let existing = ExistingEntries::among(&mut tx, id, claims).await?;
        let erased = lock_and_find_erased(&mut tx, &entrants).await?;

        let mut batch = EntryBatch::new(&mut sale, now, existing);
        let answer = |request: EntryRequest| {
            let is_erased = erased.contains(&request.attempt.claim.customer.id);
            if is_erased { Err(ERASED) } else { Ok(batch.answer(request)) }
        };
        let answers = requests.into_iter().map(answer).collect();
        let EntryBatch { new_entries, replacements, .. } = batch;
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

pub fn not_a_draw() -> UserError {
    UserErrorCode::InvalidState.because("This sale is not a draw.").at("id")
}
