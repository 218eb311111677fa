//! Buying, and joining or leaving the waitlist. A loser costs a part of one script, and no query.
//!
//! The rare paths are boxed, so that they do not make the future of every attempt larger.

use std::sync::Arc;

use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, SaleId},
    },
    domain::seckill::{
        Seckills,
        attempt::{
            Attempt, Decision, Participant, Refusal, TicketOutcome, already_admitted,
            already_participated,
        },
        follow::Audience,
        in_postgres::wins::{self, WhoseWins},
        in_redis::LeaveReply,
        released::Presence,
        sale::{Sale, not_found},
        ticket::{RejectionCode, StoredTicket, Ticket, TicketId, TicketStatus},
        topics,
    },
    infra::db::idempotency::{self, IdempotencyKey},
};

impl Seckills {
    pub async fn buy(
        &self,
        id: SaleId,
        buyer: Participant<'_>,
        quantity: i32,
        idempotency_key: Option<String>,
    ) -> Result<TicketOutcome> {
        // The key is kept in the buyer's own ticket, so its hash needs no caller in it.
        let key = idempotency_key
            .map(|key| IdempotencyKey::new("idempotencyKey", &key, ["", "seckillBuy"], &()))
            .transpose()?;
        let mut attempt = self.prepare_attempt(id, buyer, quantity).await?;
        attempt.claim.key_hash = key.map(|key| key.id);
        self.attempt(id, attempt).await
    }

    /// Joining while there is stock buys one unit.
    pub async fn join_waitlist(&self, id: SaleId, buyer: Participant<'_>) -> Result<TicketOutcome> {
        let quantity = 1;
        let attempt = self.prepare_attempt(id, buyer, quantity).await?;
        self.attempt(id, Attempt { will_wait: true, ..attempt }).await
    }

    /// Leaving when not on the list changes nothing.
    pub async fn leave_waitlist(&self, id: SaleId, customer: CustomerId) -> Result<TicketOutcome> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if sale.is_draw()
            && let Some(outcome) = self.leave_as_entrant(id, customer).await?
        {
            return Ok(outcome);
        }
        let notice = self.infra.hub.notice(&topics::stream(id));
        let leave = || async {
            let mut reply = self.store(id).leave_waitlist(customer, &notice).await?;
            if reply.is_none() && self.is_ended_but_in_redis(&sale).await? {
                reply = self.store(id).leave_waitlist(customer, &notice).await?;
            }
            // An ended sale's keys expire, and no rebuild brings them back.
            Ok(reply.or_else(|| sale.has_ended(clock::now()).then(LeaveReply::default)))
        };
        let Some(held) = self.once_rebuilt(id, leave).await?.ticket else {
            return Ok(TicketOutcome::default());
        };
        let ticket = Ticket::new(held.claim.ticket_id(id), held.status);
        if held.status != TicketStatus::Waitlisted {
            return Ok(TicketOutcome { ticket: Some(ticket), error: Some(already_admitted()) });
        }
        self.wake_relay(id);
        self.notify_watchers(id);
        Ok(TicketOutcome::accepted(ticket.into_rejected(RejectionCode::Withdrawn)))
    }

    async fn attempt(&self, id: SaleId, attempt: Attempt) -> Result<TicketOutcome> {
        let attempt = Arc::new(attempt);
        let customer = attempt.claim.customer.id;
        let decision = self.once_rebuilt(id, || self.decide(id, &attempt)).await?;
        self.count_attempt(id, decision.verdict());
        match decision {
            Decision::Refused(refusal) => Ok(TicketOutcome::refused(refusal.user_error(&attempt))),
            Decision::Admitted { item } => {
                self.announce_new_ticket(id, customer);
                let ticket_id = TicketId { item, ..attempt.claim.ticket_id(id) };
                Ok(TicketOutcome::accepted(Ticket::new(ticket_id, TicketStatus::Queued)))
            }
            Decision::Waitlisted => {
                self.announce_new_ticket(id, customer);
                let ticket = self.ticket_to_show(id, customer, None).await?;
                Ok(TicketOutcome { ticket, error: None })
            }
            Decision::Repeated { ticket, item_asked } => {
                let is_same_request = ticket.claim.quantity == attempt.claim.quantity
                    && ticket.claim.currency == attempt.claim.currency
                    && Some(ticket.claim.item) == item_asked;
                if !is_same_request {
                    return Err(idempotency::reused().at("idempotencyKey").into());
                }
                let ticket = self.ticket_to_show(id, customer, Some(ticket)).await?;
                Ok(TicketOutcome { ticket, error: None })
            }
            Decision::AlreadyParticipated { ticket } => {
                let ticket = self.ticket_to_show(id, customer, ticket).await?;
                let error = already_participated(ticket.as_ref());
                Ok(TicketOutcome { ticket, error: Some(error) })
            }
        }
    }

    /// Returns `None` while the sale is waiting to be rebuilt.
    async fn decide(&self, id: SaleId, attempt: &Arc<Attempt>) -> Result<Option<Decision>> {
        match self.admissions.submit(id, attempt.clone()).await? {
            Some(decision) => Ok(Some(decision)),
            None => Box::pin(self.decide_if_ended(id, attempt)).await,
        }
    }

    /// An ended sale's keys expire, but a winner's retry is still owed its ticket.
    async fn decide_if_ended(
        &self,
        id: SaleId,
        attempt: &Arc<Attempt>,
    ) -> Result<Option<Decision>> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if !sale.has_ended(clock::now()) {
            return Ok(None);
        }
        if self.is_ended_but_in_redis(&sale).await?
            && let Some(decision) = self.admissions.submit(id, attempt.clone()).await?
        {
            return Ok(Some(decision));
        }
        if attempt.claim.key_hash.is_some() {
            let _permit = self.infra.load_limiter.acquire().await?;
            let mut conn = self.infra.db.conn().await?;
            let buyer = [attempt.claim.customer.id];
            let won = wins::confirmed_admissions(&mut conn, id, WhoseWins::Among(&buyer)).await?;
            if let Some(claim) = won.into_iter().find(|won| won.key_hash == attempt.claim.key_hash)
            {
                return Ok(Some(Decision::Repeated {
                    ticket: StoredTicket { status: TicketStatus::Confirmed, claim },
                    item_asked: sale.position_of(attempt.sku.as_deref()),
                }));
            }
        }
        Ok(Some(Decision::Refused(Refusal::Ended)))
    }

    /// A sale that ended during an upgrade may still hold tickets in an earlier release's format,
    /// which the scripts take for missing. This converts it, so that they can be asked again.
    async fn is_ended_but_in_redis(&self, sale: &Sale) -> Result<bool> {
        Ok(sale.has_ended(clock::now())
            && !sale.closed
            && self.convert_if_released(sale.id).await? == Presence::Present)
    }

    fn announce_new_ticket(&self, id: SaleId, customer: CustomerId) {
        self.wake_relay(id);
        self.infra.hub.notify(topics::stock(id));
        self.notify_holder(id, customer);
    }

    /// The ticket that came with a decision is enough for a winner. Only a full reading has a
    /// waiter's place, or an entrant's ticket.
    async fn ticket_to_show(
        &self,
        id: SaleId,
        customer: CustomerId,
        from_decision: Option<StoredTicket>,
    ) -> Result<Option<Ticket>> {
        if let Some(StoredTicket { status, claim }) = from_decision
            && status != TicketStatus::Waitlisted
        {
            return Ok(Some(Ticket::new(claim.ticket_id(id), status)));
        }
        match Box::pin(self.get(Audience::Admin, id)).await? {
            Some(sale) => Box::pin(self.ticket_of(&sale, customer)).await,
            None => Ok(None),
        }
    }
}
