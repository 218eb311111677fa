//! Buying, and joining or leaving the waitlist. A loser costs a part of one script, and no query.

use std::{net::IpAddr, sync::Arc};

use super::{
    Audience, RejectionCode, Seckills, Ticket, TicketStatus, Verdict,
    admission::{Answer, Attempt},
    claim::{Claim, StoredTicket},
    relay,
    sale::{not_found, unknown_item},
    stock,
    store::LONGEST_WAITLIST,
    wins,
};
use crate::{
    common::{
        clock,
        error::{Result, UserError, UserErrorCode},
        ids::{CustomerId, SaleId, Sku, new_id},
    },
    domain::account::Customer,
    infra::{
        db::idempotency::{self, IdempotencyKey},
        rate_limit::Limit,
        stats::Metric,
    },
};

/// A customer who wants to take part in a sale, by buying, waiting or entering its draw.
pub struct Participant<'a> {
    pub customer: &'a Customer,
    pub address: IpAddr,
    /// It may be left out where the sale has one item.
    pub sku: Option<String>,
    pub pass: Option<String>,
}

/// A ticket, a user error, or both: a winner who asks again is refused and shown their ticket.
pub type TicketOutcome = (Option<Ticket>, Option<UserError>);

impl Seckills {
    pub async fn buy(
        &self,
        id: SaleId,
        buyer: Participant<'_>,
        quantity: i32,
        key: Option<String>,
    ) -> Result<TicketOutcome> {
        let key = key
            .map(|key| IdempotencyKey::new("idempotencyKey", &key, ["", "seckillBuy"], &()))
            .transpose()?;
        let mut attempt = self.prepare(id, buyer, quantity).await?;
        attempt.claim.key_hash = key.map(|key| key.id);
        self.attempt(id, attempt).await
    }

    /// Joining while there is stock buys one unit.
    pub async fn join_waitlist(&self, id: SaleId, buyer: Participant<'_>) -> Result<TicketOutcome> {
        self.attempt(id, Attempt { will_wait: true, ..self.prepare(id, buyer, 1).await? }).await
    }

    /// Leaving when not on the list changes nothing.
    pub async fn leave_waitlist(&self, id: SaleId, customer: CustomerId) -> Result<TicketOutcome> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if sale.is_draw()
            && let Some(outcome) = self.leave_as_entrant(id, customer).await?
        {
            return Ok(outcome);
        }
        let had = self.once_rebuilt(|| async {
            let had = self.store(id).leave(customer).await?;
            Ok(had.or(sale.has_ended(clock::now()).then_some(None)))
        });
        let Some(StoredTicket { status, claim }) = had.await? else { return Ok((None, None)) };
        let ticket = Ticket::new(id, &claim, status);
        if status != TicketStatus::Waitlisted {
            return Ok((Some(ticket), Some(already_admitted())));
        }
        self.infra.hub.notify(relay::topic(id));
        self.notify_watchers(id);
        Ok((Some(ticket.rejected(RejectionCode::Withdrawn)), None))
    }

    /// Checks what needs no sale, and counts the attempt against the rate limit.
    pub(super) async fn prepare(
        &self,
        id: SaleId,
        buyer: Participant<'_>,
        quantity: i32,
    ) -> Result<Attempt> {
        let Participant { customer, address, sku, pass } = buyer;
        if quantity < 1 {
            let message = format!("quantity must be 1 or more, not {quantity}.");
            return Err(UserError::invalid("quantity", message).into());
        }
        let sku = sku.map(|sku| Sku::parse("sku", sku)).transpose()?;
        self.infra
            .limits
            .count(Limit::SECKILL_BUY, address, Some(&customer.id.to_string()))
            .await?;
        let pass = self.passes.check(pass.as_deref(), id, customer);
        let claim = Claim {
            id: new_id(),
            customer: customer.clone(),
            quantity,
            key_hash: None,
            person: pass.person(),
            item: 0,
        };
        Ok(Attempt { claim, sku, will_wait: false, pass })
    }

    pub(super) fn count_attempt(&self, id: SaleId, verdict: Verdict) {
        self.infra.stats.counter(Metric::SeckillAttempt, verdict).add(1);
        self.infra.stats.count_for_sale(id, verdict);
    }

    async fn attempt(&self, id: SaleId, attempt: Attempt) -> Result<TicketOutcome> {
        let attempt = Arc::new(attempt);
        let Answer { verdict, ticket, number } =
            self.once_rebuilt(|| self.ask(id, &attempt)).await?;
        self.count_attempt(id, verdict);
        if matches!(verdict, Verdict::Admitted | Verdict::Waitlisted) {
            self.infra.hub.notify(relay::topic(id));
            self.infra.hub.notify(stock::topic(id));
            self.notify_holder(id, attempt.claim.customer.id);
        }
        let differs = |first: &StoredTicket| {
            (first.claim.quantity, first.claim.item) != (attempt.claim.quantity, number)
        };
        if verdict == Verdict::Repeated && ticket.as_ref().is_some_and(differs) {
            return Err(idempotency::reused().at("idempotencyKey").into());
        }
        let error = refusal(verdict, number, &attempt);
        let ticket = match ticket {
            _ if error.is_some() && verdict != Verdict::AlreadyParticipated => None,
            Some(StoredTicket { status, claim }) if status != TicketStatus::Waitlisted => {
                Some(Ticket::new(id, &claim, status))
            }
            // Only a full reading has the place on the waitlist, or an entrant's ticket.
            _ => match Box::pin(self.get(Audience::Admin, id)).await? {
                Some(sale) => Box::pin(self.ticket_of(&sale, attempt.claim.customer.id)).await?,
                None => None,
            },
        };
        let error = error.map(|error| {
            if verdict == Verdict::AlreadyParticipated {
                already_participated(ticket.as_ref())
            } else {
                error
            }
        });
        Ok((ticket, error))
    }

    /// `None` while the sale is waiting to be rebuilt.
    async fn ask(&self, id: SaleId, attempt: &Arc<Attempt>) -> Result<Option<Answer>> {
        match self.admissions.submit(id, attempt.clone()).await? {
            Some(answer) => Ok(Some(answer)),
            None => Box::pin(self.answer_without_redis(id, attempt)).await,
        }
    }

    /// An ended sale's keys expire, but a winner's retry is still owed its ticket.
    async fn answer_without_redis(
        &self,
        id: SaleId,
        Attempt { claim, sku, .. }: &Attempt,
    ) -> Result<Option<Answer>> {
        let sale = self.get(Audience::Public, id).await?.ok_or_else(not_found)?;
        if !sale.has_ended(clock::now()) {
            return Ok(None);
        }
        let mut win = None;
        if claim.key_hash.is_some() {
            let _permit = self.infra.load_limiter.acquire().await?;
            win =
                wins::first_come(&mut *self.infra.db.conn().await?, id, Some(&[claim.customer.id]))
                    .await?
                    .pop();
        }
        let win = win.filter(|win| win.key_hash == claim.key_hash);
        let verdict = if win.is_some() { Verdict::Repeated } else { Verdict::Ended };
        let ticket = win.map(|claim| StoredTicket { status: TicketStatus::Confirmed, claim });
        Ok(Some(Answer { verdict, ticket, number: sale.find_item(sku.as_deref()).unwrap_or(-1) }))
    }
}

/// `number` goes with the verdict, as in [`Answer`].
pub(super) fn refusal(verdict: Verdict, number: i32, attempt: &Attempt) -> Option<UserError> {
    use UserErrorCode as Code;
    Some(match verdict {
        Verdict::Admitted | Verdict::Waitlisted | Verdict::Entered | Verdict::Repeated => {
            return None;
        }
        Verdict::Hidden => not_found(),
        Verdict::NotStarted => Code::NotStarted.because("The sale has not started."),
        Verdict::Ended => Code::Ended.because("The sale has ended."),
        Verdict::Paused => Code::Paused.because("The sale is paused."),
        Verdict::UnknownItem => unknown_item(attempt.sku.as_deref()),
        Verdict::NotEligible => attempt.pass.not_eligible(),
        Verdict::AlreadyParticipated => already_participated(None),
        Verdict::SoldOut if let Some(sku) = &attempt.sku => {
            Code::SoldOut.because("This item is sold out.").for_sku(sku)
        }
        Verdict::SoldOut => Code::SoldOut.because("The sale is sold out."),
        Verdict::LimitExceeded => Code::LimitExceeded
            .because(format!("Each customer may buy at most {number}."))
            .at("quantity"),
        Verdict::InsufficientStock => Code::InsufficientStock
            .because(format!("Only {number} left."))
            .at("quantity")
            .with_available(number),
        Verdict::WaitlistFull => Code::LimitExceeded
            .because(format!("The waitlist already has {LONGEST_WAITLIST} people.")),
    })
}

/// `own` is the customer's ticket. Without one, another account of the same person has taken part.
pub(super) fn already_participated(own: Option<&Ticket>) -> UserError {
    UserErrorCode::AlreadyParticipated.because(match own.map(|ticket| ticket.status) {
        Some(TicketStatus::Queued | TicketStatus::Confirmed) => {
            "You have already won in this sale."
        }
        Some(TicketStatus::Waitlisted) => {
            "You are already on a waitlist of this sale. Leave it first."
        }
        Some(TicketStatus::Entered) => {
            "You have already entered this draw. Withdraw first to change your entry."
        }
        Some(TicketStatus::Rejected) | None => {
            "You have already taken part in this sale with another account."
        }
    })
}

pub(super) fn already_admitted() -> UserError {
    UserErrorCode::InvalidState.because("You were already admitted. Cancel the order instead.")
}
