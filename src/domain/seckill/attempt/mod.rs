//! An attempt to take part in a sale, and what can come of it. Buying, joining the waitlist and
//! entering a draw all begin here.

mod pass;
mod verdict;

use std::net::IpAddr;

pub use self::{
    pass::{Pass, Passes},
    verdict::{
        Decision, LONGEST_WAITLIST, MOST_TICKETS, Refusal, Verdict, already_admitted,
        already_participated,
    },
};
use super::{
    Seckills,
    ticket::{Claim, Ticket},
};
use crate::{
    common::{
        error::{Result, UserError},
        ids::{SaleId, Sku, new_id},
        money::Currency,
    },
    domain::account::Customer,
    infra::{rate_limit::Limit, stats::Metric},
};

/// A customer who wants to take part in a sale, and what they sent.
pub struct Participant<'a> {
    pub customer: &'a Customer,
    pub address: IpAddr,
    /// The SKU may be left out where the sale has one item.
    pub sku: Option<String>,
    pub pass: Option<String>,
    /// The currency that they will pay in, or `None` for the shop's default.
    pub currency_code: Option<String>,
}

/// A participant's request, after the checks that can be made without loading the sale.
pub struct Attempt {
    /// The claim's `item` is still a placeholder. `buy.lua` or `draw::enter` looks it up by `sku`.
    pub claim: Claim,
    pub sku: Option<Sku>,
    /// Whether the buyer joins the waitlist if nothing is left.
    pub will_wait: bool,
    pub pass: Pass,
}

/// The answer to a participant. Both fields can be set: a winner who tries again gets an error, and
/// also their existing ticket.
#[derive(Default)]
pub struct TicketOutcome {
    pub ticket: Option<Ticket>,
    pub error: Option<UserError>,
}

impl TicketOutcome {
    pub(super) fn accepted(ticket: Ticket) -> Self {
        Self { ticket: Some(ticket), error: None }
    }

    pub(super) fn refused(error: UserError) -> Self {
        Self { ticket: None, error: Some(error) }
    }
}

impl Seckills {
    /// Validates the input, applies the rate limit and verifies the pass, all without loading the
    /// sale.
    pub(super) async fn prepare_attempt(
        &self,
        id: SaleId,
        participant: Participant<'_>,
        quantity: i32,
    ) -> Result<Attempt> {
        let Participant { customer, address, sku, pass, currency_code } = participant;
        if quantity < 1 {
            let message = format!("quantity must be 1 or more, not {quantity}.");
            return Err(UserError::invalid("quantity", message).into());
        }
        let sku = sku.map(|sku| Sku::parse("sku", sku)).transpose()?;
        let currency =
            currency_code.map(|code| Currency::parse("currencyCode", &code)).transpose()?;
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
            currency: currency.filter(|currency| *currency != self.orders.currency),
            item: 0,
        };
        Ok(Attempt { claim, sku, will_wait: false, pass })
    }

    pub(super) fn count_attempt(&self, id: SaleId, verdict: Verdict) {
        self.infra.stats.counter(Metric::SeckillAttempt, verdict).add(1);
        self.infra.stats.count_for_sale(id, verdict);
    }
}
