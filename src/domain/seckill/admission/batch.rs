//! Lets the attempts that wait for one sale share one call of its script. A sale lives on one Redis
//! thread, and starting a script costs several times what an attempt does.

use std::sync::Arc;

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::{
        attempt::{Attempt, Decision},
        draw::ExistingEntries,
        in_redis::{BuyReply, Entrants, SaleStore},
    },
    infra::{Infra, batcher::Batch},
};

pub struct Admissions {
    infra: Arc<Infra>,
}

impl Batch for Admissions {
    type Key = SaleId;
    type Request = Arc<Attempt>;
    /// There is no decision while the sale is not in Redis.
    type Response = Option<Decision>;
    /// Redis serves nobody else while a script runs.
    const MAX_SIZE: usize = 128;

    async fn run(&self, id: SaleId, attempts: Vec<Arc<Attempt>>) -> Result<Vec<Option<Decision>>> {
        let store = SaleStore::new(&self.infra.redis, id);
        let attempts: Vec<&Attempt> = attempts.iter().map(Arc::as_ref).collect();
        match store.buy(&attempts, Entrants::Possible).await? {
            Some(BuyReply::Decided(decisions)) => Ok(decisions.into_iter().map(Some).collect()),
            Some(BuyReply::RuleOutEntrants) => self.decide_after_draw(&store, id, &attempts).await,
            None => Ok(attempts.iter().map(|_| None).collect()),
        }
    }
}

impl Admissions {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone() }
    }

    /// Redis does not know who entered a draw, so one query for the whole batch keeps an entrant
    /// from getting a second ticket. Nobody can become an entrant after the draw, so the answer
    /// cannot go out of date.
    async fn decide_after_draw(
        &self,
        store: &SaleStore<'_>,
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
                store.buy(&newcomers, Entrants::RuledOut).await?
        {
            newcomer_decisions = decisions.into_iter();
        }
        let decide = |attempt: &&Attempt| {
            if entries.covers(&attempt.claim) {
                Some(Decision::AlreadyParticipated { ticket: None })
            } else {
                newcomer_decisions.next()
            }
        };
        Ok(attempts.iter().map(decide).collect())
    }
}
