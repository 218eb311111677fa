//! Decides a batch of requests to enter a draw, one after another and without I/O. `enter` stores
//! what comes of them.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::existing::{ExistingEntries, ExistingEntry};
use crate::{
    common::{
        error::{UserError, UserErrorCode},
        ids::CustomerId,
    },
    domain::seckill::{
        attempt::{Attempt, Refusal, TicketOutcome, Verdict, already_participated},
        in_postgres::entry_details::Replacement,
        sale::Sale,
        ticket::{Claim, EntryDetails, Ticket, TicketId},
    },
};

pub struct EntryRequest {
    pub attempt: Attempt,
    pub details: Option<EntryDetails>,
}

/// What an entrant is told, and how statistics count it.
pub struct EntryAnswer {
    pub verdict: Verdict,
    pub outcome: TicketOutcome,
}

impl EntryAnswer {
    fn accepted(verdict: Verdict, ticket: Ticket) -> Self {
        Self { verdict, outcome: TicketOutcome::accepted(ticket) }
    }

    fn refused(verdict: Verdict, error: UserError) -> Self {
        Self { verdict, outcome: TicketOutcome::refused(error) }
    }

    pub fn too_late() -> Self {
        Self::refused(Verdict::Ended, entries_closed())
    }

    fn already_participated(own_ticket: Option<&Ticket>) -> Self {
        let error = already_participated(own_ticket);
        let outcome = TicketOutcome { ticket: own_ticket.cloned(), error: Some(error) };
        Self { verdict: Verdict::AlreadyParticipated, outcome }
    }
}

pub struct NewDrawEntry {
    pub claim: Claim,
    /// The id by which the draw publishes the entry.
    pub entry_id: Uuid,
    pub details: Option<EntryDetails>,
}

pub struct EntryBatch<'a> {
    /// The sale is locked, and its items count the new entries as they are accepted.
    sale: &'a mut Sale,
    now: DateTime<Utc>,
    /// This includes what earlier requests of the batch have done.
    existing: ExistingEntries,
    pub new_entries: Vec<NewDrawEntry>,
    /// The last replacement of each customer. Its entry may be among `new_entries`.
    pub replacements: HashMap<CustomerId, Replacement>,
}

impl<'a> EntryBatch<'a> {
    pub fn new(sale: &'a mut Sale, now: DateTime<Utc>, existing: ExistingEntries) -> Self {
        Self { sale, now, existing, new_entries: Vec::new(), replacements: HashMap::new() }
    }

    pub fn answer(&mut self, request: EntryRequest) -> EntryAnswer {
        let attempt = &request.attempt;
        if self.sale.have_entries_closed(self.now) {
            return EntryAnswer::too_late();
        }
        if self.now < self.sale.opens_at() {
            let error = UserErrorCode::NotStarted.because("Entries have not opened.");
            return EntryAnswer::refused(Verdict::NotStarted, error);
        }
        let Some(item) = self.sale.position_of(attempt.sku.as_deref()) else {
            return refuse(attempt, Refusal::UnknownItem);
        };
        if self.existing.bars(&attempt.claim) {
            return refuse(attempt, Refusal::Disqualified);
        }
        if self.sale.item(item).and_then(|item| item.price_in(attempt.claim.currency)).is_none() {
            return refuse(attempt, Refusal::Unpriced);
        }
        match self.existing.of(attempt.claim.customer.id).cloned() {
            Some(own) => self.enter_again(request, item, own),
            None => self.enter(request, item),
        }
    }

    fn enter(&mut self, EntryRequest { attempt, details }: EntryRequest, item: i32) -> EntryAnswer {
        let sale = &mut *self.sale;
        if sale.paused {
            return refuse(&attempt, Refusal::Paused);
        }
        if sale.pass_required && !attempt.pass.is_valid() {
            return refuse(&attempt, Refusal::NotEligible);
        }
        if self.existing.covers(&attempt.claim) {
            return EntryAnswer::already_participated(None);
        }
        if attempt.claim.quantity > sale.per_customer_limit {
            return refuse(&attempt, Refusal::LimitExceeded { limit: sale.per_customer_limit });
        }
        let Some(counted) = sale.item_mut(item) else {
            return refuse(&attempt, Refusal::UnknownItem);
        };
        counted.draw.entry_count += 1;

        // The limit of one ticket for each `person` applies only if the sale requires a pass.
        let person = attempt.claim.person.filter(|_| sale.pass_required);
        let claim = Claim { item, person, ..attempt.claim };
        let entry_id = Uuid::new_v4();
        let id = TicketId { is_entry: true, ..claim.ticket_id(sale.id) };
        let ticket =
            Ticket { details: details.clone().map(Arc::new), ..Ticket::entered(id, entry_id) };
        self.existing.add(ticket.clone(), claim.currency, claim.person.clone());
        self.new_entries.push(NewDrawEntry { claim, entry_id, details });
        EntryAnswer::accepted(Verdict::Entered, ticket)
    }

    /// The entrant needs no pass for this, since theirs was checked when they first entered.
    fn enter_again(&mut self, request: EntryRequest, item: i32, own: ExistingEntry) -> EntryAnswer {
        let EntryRequest { attempt, details } = request;
        let ExistingEntry { mut ticket, currency } = own;
        if ticket.id.item != item || ticket.id.units_asked != attempt.claim.quantity {
            return EntryAnswer::already_participated(Some(&ticket));
        }
        if ticket.details.as_deref() != details.as_ref() || currency != attempt.claim.currency {
            if self.sale.paused {
                return refuse(&attempt, Refusal::Paused);
            }
            ticket.details = details.clone().map(Arc::new);
            self.existing.add(ticket.clone(), attempt.claim.currency, None);
            let replacement = Replacement { claim: attempt.claim, details };
            self.replacements.insert(ticket.id.customer_id, replacement);
        }
        EntryAnswer::accepted(Verdict::Repeated, ticket)
    }
}

fn refuse(attempt: &Attempt, refusal: Refusal) -> EntryAnswer {
    EntryAnswer::refused(refusal.verdict(), refusal.user_error(attempt))
}

pub fn entries_closed() -> UserError {
    UserErrorCode::Ended.because("Entries have closed.")
}
