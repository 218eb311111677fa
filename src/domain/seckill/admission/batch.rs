//! Batches concurrent attempts on one sale into one call of `buy.lua`. All of a sale's attempts run
//! on one Redis thread, and starting a script costs several times as much as deciding one attempt.

use std::sync::Arc;

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::{
        attempt::{Attempt, Decision, Refusal},
        draw::ExistingEntries,
        in_redis::{BuyReply, Entrants, SaleStore},
        topics,
    },
    infra::{Infra, batcher::Batch},
};

pub struct Admissions {
    infra: Arc<Infra>,
}

impl Batch for Admissions {
    type Key = SaleId;
    type Request = Arc<Attempt>;
    /// `None` means that Redis has no usable copy of the sale.
    type Response = Option<Decision>;
    /// Kept small, because a script blocks every other Redis client while it runs.
    const MAX_SIZE: usize = 128;

    async fn run(&self, id: SaleId, attempts: Vec<Arc<Attempt>>) -> Result<Vec<Option<Decision>>> {
        let attempts: Vec<&Attempt> = attempts.iter().map(Arc::as_ref).collect();
        match self.buy(id, &attempts, Entrants::Possible).await? {
            Some(BuyReply::Decided(decisions)) => Ok(decisions.into_iter().map(Some).collect()),
            Some(BuyReply::RuleOutEntrants) => self.decide_after_draw(id, &attempts).await,
            None => Ok(attempts.iter().map(|_| None).collect()),
        }
    }
}

impl Admissions {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
    }

    async fn buy(
        &self,
        id: SaleId,
        attempts: &[&Attempt],
        entrants: Entrants,
    ) -> Result<Option<BuyReply>> {
        let notice = self.infra.hub.notice(&topics::stream(id));
        SaleStore::new(&self.infra.redis, id).buy(attempts, entrants, &notice).await
    }

    /// Decides attempts on a sale that has been drawn. Redis does not know who entered the draw, so
    /// this first finds the entrants in Postgres, and refuses them a second ticket. There is no
    /// race, because nobody can enter after the draw.
    async fn decide_after_draw(
        &self,
        id: SaleId,
        attempts: &[&Attempt],
    ) -> Result<Vec<Option<Decision>>> {
        let entries = {
            let _permit = self.infra.load_limiter.acquire().await?;
            let claims = attempts.iter().map(|attempt| &attempt.claim).collect();
            ExistingEntries::among(&mut *self.infra.db.conn().await?, id, claims).await?
        };
        let mut newcomers = attempts.to_vec();
        newcomers.retain(|attempt| !entries.covers(&attempt.claim));

        let mut newcomer_decisions = Vec::new().into_iter();
        if !newcomers.is_empty()
            && let Some(BuyReply::Decided(decisions)) =
                self.buy(id, &newcomers, Entrants::RuledOut).await?
        {
            newcomer_decisions = decisions.into_iter();
        }
        let decide = |attempt: &&Attempt| {
            if entries.bars(&attempt.claim) {
                Some(Decision::Refused(Refusal::Disqualified))
            } else if entries.covers(&attempt.claim) {
                Some(Decision::AlreadyParticipated { ticket: None })
            } else {
                newcomer_decisions.next()
            }
        };
        Ok(attempts.iter().map(decide).collect())
    }
}
