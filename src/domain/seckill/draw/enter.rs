//! Entering a draw. Entries that arrive together share a commit.
//!
//! A batch holds the sale's row lock and asks Postgres's clock, as the draw does. So every entry
//! that is acknowledged is in the draw, and none is stored after it.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::ExistingEntries;
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::SaleId,
    },
    domain::{
        account::customer::{ERASED, ensure_rows, keep_rows, update_emails},
        seckill::{
            Participant, Sale, Seckills, Ticket, TicketOutcome, TicketStatus, Verdict,
            admission::Attempt,
            buy::{already_participated, refusal},
            claim::Claim,
            pass::Pass,
            row::{self, Sales},
            sale::not_found,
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
    /// The same call again gets the same ticket.
    pub async fn enter(
        &self,
        id: SaleId,
        entrant: Participant<'_>,
        quantity: i32,
    ) -> Result<TicketOutcome> {
        let attempt = self.prepare(id, entrant, quantity).await?;
        let customer = attempt.claim.customer.id;
        let (verdict, (ticket, error)) = self.entry_writes.submit(id, attempt).await??;
        self.count_attempt(id, verdict);
        if ticket.is_some() {
            // Also on a retry, since the instance that stored the entry may have died before it told anybody.
            self.notify_holder(id, customer);
        }
        if verdict == Verdict::Ended {
            // The first try may have been stored just in time, and its answer lost.
            return Ok((self.entry_reads.submit(id, customer).await?, error));
        }
        Ok((ticket, error))
    }
}

pub(in crate::domain::seckill) struct EntryWrites {
    pub infra: Arc<Infra>,
    pub sales: Arc<Cache<Sales>>,
}

impl Batch for EntryWrites {
    type Key = SaleId;
    type Request = Attempt;
    type Response = Result<(Verdict, TicketOutcome)>;
    const MAX_SIZE: usize = 500;

    async fn run(&self, id: SaleId, attempts: Vec<Attempt>) -> Result<Vec<Self::Response>> {
        // The cache answers what cannot change back, so that a late crowd does not contend with the
        // draw for the sale's lock.
        let known = self.sales.get(&id.to_string()).await?.ok_or_else(not_found)?;
        if known.drawn_at.is_some() {
            return Ok(attempts
                .iter()
                .map(|_| Ok((Verdict::Ended, (None, Some(entries_closed())))))
                .collect());
        }

        let mut tx = self.infra.db.begin().await?;
        let mut sale = row::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        if sale.is_hidden(now) {
            return Err(not_found().into());
        }
        let seed = sale.seed.clone().ok_or_else(not_a_draw)?;
        let mut existing = ExistingEntries::among(
            &mut tx,
            id,
            attempts.iter().map(|attempt| &attempt.claim).collect(),
        )
        .await?;
        let entrants = Vec::from_iter(attempts.iter().map(|attempt| &attempt.claim.customer));
        let erased = keep_rows(&mut tx, &entrants).await?;
        let (mut answers, mut new) = (Vec::new(), Vec::new());
        for attempt in attempts {
            if erased.contains(&attempt.claim.customer.id) {
                answers.push(Err(ERASED));
                continue;
            }
            match decide(&sale, now, &existing, &attempt) {
                Ok(item) => {
                    let person = attempt.claim.person.filter(|_| sale.pass_required);
                    let (claim, entry_id) =
                        (Claim { item, person, ..attempt.claim }, Uuid::new_v4());
                    let ticket = Ticket {
                        is_entry: true,
                        entry_id: Some(entry_id),
                        ..Ticket::new(id, &claim, TicketStatus::Entered)
                    };
                    existing.add(ticket.clone(), claim.person.clone());
                    sale.item_mut(item).ok_or_else(not_found)?.entrants.count += 1;
                    answers.push(Ok((Verdict::Entered, (Some(ticket), None))));
                    new.push((claim, entry_id, seed.rank(entry_id)));
                }
                Err(answer) => answers.push(Ok(*answer)),
            }
        }
        if !new.is_empty() {
            insert(&mut tx, id, &new).await?;
            row::save_progress(&mut tx, std::slice::from_mut(&mut sale)).await?;
            tx.commit().await?;
            self.sales.put(&[Sales::entry(&sale)]).await;
        }
        Ok(answers)
    }
}

/// The item of a new entry, or the answer to an attempt that makes none.
fn decide(
    sale: &Sale,
    now: DateTime<Utc>,
    existing: &ExistingEntries,
    attempt: &Attempt,
) -> Result<i32, Box<(Verdict, TicketOutcome)>> {
    let answer = |verdict, ticket, error| Err(Box::new((verdict, (ticket, error))));
    let refuse =
        |verdict| answer(verdict, None, refusal(verdict, sale.per_customer_limit, attempt));
    if have_entries_closed(sale, now) {
        return answer(Verdict::Ended, None, Some(entries_closed()));
    }
    if now < sale.opens_at() {
        return answer(
            Verdict::NotStarted,
            None,
            Some(UserErrorCode::NotStarted.because("Entries have not opened.")),
        );
    }
    let Ok(item) = sale.find_item(attempt.sku.as_deref()) else {
        return refuse(Verdict::UnknownItem);
    };
    match existing.tickets.get(&attempt.claim.customer.id) {
        Some(own) if (own.item, own.asked) == (item, attempt.claim.quantity) => {
            answer(Verdict::Repeated, Some(own.clone()), None)
        }
        Some(own) => answer(
            Verdict::AlreadyParticipated,
            Some(own.clone()),
            Some(already_participated(Some(own))),
        ),
        None if sale.paused => refuse(Verdict::Paused),
        None if sale.pass_required && !matches!(attempt.pass, Pass::Valid { .. }) => {
            refuse(Verdict::NotEligible)
        }
        None if existing.covers(&attempt.claim) => refuse(Verdict::AlreadyParticipated),
        None if attempt.claim.quantity > sale.per_customer_limit => refuse(Verdict::LimitExceeded),
        None => Ok(item),
    }
}

/// Each entry is a claim, its public id and its rank.
async fn insert(tx: &mut Tx, sale_id: SaleId, entries: &[(Claim, Uuid, String)]) -> Result<()> {
    let claims = || entries.iter().map(|(claim, ..)| claim);
    let entrants = Vec::from_iter(claims().map(|claim| &claim.customer));
    ensure_rows(tx, &entrants).await?;
    update_emails(tx, &entrants);
    statement(
        "INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, item, quantity, person, entry_id, rank)
         SELECT ?, customer_id, claim_id, item, quantity, person, entry_id, decode(rank, 'hex')
         FROM unnest(?::uuid[], ?::uuid[], ?::integer[], ?::integer[], ?::text[], ?::uuid[], ?::text[])
             AS new (customer_id, claim_id, item, quantity, person, entry_id, rank)",
    )
    .bind_next(sale_id)
    .bind_next_each(claims().map(|claim| claim.customer.id))
    .bind_next_each(claims().map(|claim| claim.id))
    .bind_next_each(claims().map(|claim| claim.item))
    .bind_next_each(claims().map(|claim| claim.quantity))
    .bind_next_each(claims().map(|claim| claim.person.clone()))
    .bind_next_each(entries.iter().map(|(_, entry_id, _)| *entry_id))
    .bind_next_each(entries.iter().map(|(.., rank)| rank.clone()))
    .execute(tx)
    .await?;
    Ok(())
}

/// They close on time, also while a pause puts the draw off.
pub(super) fn have_entries_closed(sale: &Sale, now: DateTime<Utc>) -> bool {
    sale.starts_at <= now || sale.drawn_at.is_some() || sale.has_ended(now)
}

pub(super) fn entries_closed() -> UserError {
    UserErrorCode::Ended.because("Entries have closed.")
}

pub(super) fn not_a_draw() -> UserError {
    UserErrorCode::InvalidState.because("This sale is not a draw.").at("id")
}
