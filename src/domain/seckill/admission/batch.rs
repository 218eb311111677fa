//! Decides attempts to buy. Those that wait for one sale share one call of its script, because a
//! sale lives on one Redis thread, and starting a script costs several times what an attempt does.

use std::sync::Arc;

use super::{
    claim::{Claim, StoredTicket},
    draw,
    pass::Pass,
    store::SaleStore,
};
use crate::{
    common::{
        error::Result,
        ids::{SaleId, Sku},
    },
    infra::{Infra, batcher::Batch},
};

pub(super) struct Attempt {
    pub claim: Claim,
    pub sku: Option<Sku>,
    /// Whether the buyer joins the waitlist if nothing is left.
    pub will_wait: bool,
    pub pass: Pass,
}

/// What came of an attempt to take part in a sale.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Admitted,
    Waitlisted,
    /// An entry in a draw was stored.
    Entered,
    Repeated,
    SoldOut,
    AlreadyParticipated,
    NotStarted,
    Paused,
    Ended,
    NotEligible,
    UnknownItem,
    LimitExceeded,
    InsufficientStock,
    WaitlistFull,
    /// The sale is not visible yet. The buyer is told that it does not exist.
    Hidden,
}

pub(super) struct Answer {
    pub verdict: Verdict,
    pub ticket: Option<StoredTicket>,
    /// The limit that was exceeded, the units that are left, or the item that a repeat asked for.
    pub number: i32,
}

pub(super) struct Admissions(pub Arc<Infra>);

impl Batch for Admissions {
    type Key = SaleId;
    type Request = Arc<Attempt>;
    /// `None` if the sale is not in Redis.
    type Response = Option<Answer>;
    /// Redis serves nobody else while a script runs.
    const MAX_SIZE: usize = 128;

    async fn run(&self, sale: SaleId, attempts: Vec<Arc<Attempt>>) -> Result<Vec<Option<Answer>>> {
        let store = SaleStore::new(&self.0.redis, sale);
        let attempts: Vec<&Attempt> = attempts.iter().map(Arc::as_ref).collect();
        match store.buy(&attempts, false).await? {
            None => Ok(attempts.iter().map(|_| None).collect()),
            Some(answers) if answers.is_empty() => self.after_draw(&store, sale, &attempts).await,
            Some(answers) => Ok(answers.into_iter().map(Some).collect()),
        }
    }
}

impl Admissions {
    /// Redis does not know who entered a draw, so one query for the whole batch keeps an entrant
    /// from getting a second ticket. Nobody can become an entrant after the draw, so the answer
    /// cannot go out of date.
    async fn after_draw(
        &self,
        store: &SaleStore<'_>,
        sale: SaleId,
        attempts: &[&Attempt],
    ) -> Result<Vec<Option<Answer>>> {
        let existing = {
            let _permit = self.0.load_limiter.acquire().await?;
            let claims = attempts.iter().map(|attempt| &attempt.claim).collect();
            draw::ExistingEntries::among(&mut *self.0.db.conn().await?, sale, claims).await?
        };
        let others: Vec<_> =
            attempts.iter().copied().filter(|attempt| !existing.covers(&attempt.claim)).collect();
        let mut answers = store.buy(&others, true).await?.into_iter().flatten();
        let answer = |attempt: &&Attempt| match existing.covers(&attempt.claim) {
            true => Some(Answer { verdict: Verdict::AlreadyParticipated, ticket: None, number: 0 }),
            false => answers.next(),
        };
        Ok(attempts.iter().map(answer).collect())
    }
}
