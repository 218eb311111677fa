//! Checks a draw as any visitor could: through the public API, with no database, settings or key.
//!
//! The shop is not trusted here. What it sends is read up to a bound, and cannot write control
//! characters to the terminal.
//!
//! `api` fetches what the shop has `published`. `sealed` checks a draw against its sealed list and
//! its round, and `seed_only` checks one that was created before there were beacons. Both add up
//! their entries in a `tally`, which ends in the `report`.

mod api;
mod fault;
mod noted;
mod published;
mod report;
mod sealed;
mod seed_only;
mod tally;

use anyhow::{Result, anyhow, bail};

pub use self::{api::PublicApi, noted::Noted, report::DrawReport};
use self::{
    fault::Fault,
    published::{PublishedBeacon, PublishedDraw, PublishedSale},
    report::Verified,
    sealed::CheckedList,
    seed_only::Walk,
};
use crate::{
    common::{clock, drand::Chain},
    domain::seckill::draw::Seed,
};

/// One draw to check.
pub struct Check<'a> {
    pub api: &'a PublicApi,
    pub sale_id: &'a str,
    pub noted: &'a Noted,
    /// A chain to accept beside quicknet.
    pub named_chain: Option<&'a Chain>,
}

impl Check<'_> {
    /// A draw that breaks the rules still gets a report. An error means that there was nothing to
    /// check.
    pub async fn run(&self) -> Result<DrawReport> {
        let verdict = match self.verify().await {
            Ok(verified) => Ok(verified),
            Err(error) => Err(error.downcast::<Fault>()?),
        };
        Ok(DrawReport { verdict })
    }

    /// Fails with a [`Fault`] if the draw breaks the rules.
    async fn verify(&self) -> Result<Verified> {
        let Some(sale) = self.api.sale(self.sale_id).await? else {
            bail!("the shop has no sale with this id");
        };
        let Some(draw) = &sale.draw else {
            bail!("this sale is first come, first served, and has no draw");
        };
        let seed = draw.seed.as_ref().ok_or_else(|| too_early(&sale, draw))?;
        self.noted.check_seed(seed, draw)?;
        self.api.progress.set_length(draw.entry_count);
        match &draw.beacon {
            Some(beacon) => self.verify_sealed(&sale, draw, beacon, seed).await,
            None => self.verify_seed_only(draw, seed).await,
        }
    }

    async fn verify_sealed(
        &self,
        sale: &PublishedSale,
        draw: &PublishedDraw,
        beacon: &PublishedBeacon,
        seed: &Seed,
    ) -> Result<Verified> {
        let chain = sealed::chain_of(beacon, self.named_chain)?;
        sealed::check_round_number(sale, draw, beacon, &chain)?;
        let list = self.api.list(self.sale_id).await?;
        let list = CheckedList::new(list, self.sale_id, draw, beacon, self.noted)?;
        let signature = beacon.signature.as_ref().ok_or_else(|| awaits_round(beacon, &list))?;
        let round = sealed::check_signature(beacon, signature, &chain)?;
        let first_page = self.api.entries(self.sale_id, None).await?;
        let made = list.make_draw(seed, &round, &first_page.nodes, self.noted)?;
        let winners = self.api.winners(self.sale_id, made.winners.len()).await?;
        sealed::check_winners(&made.winners, &winners)?;
        let seal = list.describe_seal(round, &chain);
        Ok(Verified::new(seed, draw, Some(seal), made.tally, self.noted))
    }

    /// The loop ends whatever cursors the shop sends, because each page must add an entry, and
    /// `check_entry` refuses more entries than the draw announced.
    async fn verify_seed_only(&self, draw: &PublishedDraw, seed: &Seed) -> Result<Verified> {
        let mut walk = Walk::begin(seed, draw, self.noted)?;
        let mut after = None;
        loop {
            let page = self.api.entries(self.sale_id, after).await?;
            page.nodes.iter().try_for_each(|entry| walk.check_entry(entry))?;
            self.api.progress.inc(page.nodes.len() as u64);
            if !page.page_info.has_next_page || page.nodes.is_empty() {
                return Ok(Verified::new(seed, draw, None, walk.finish()?, self.noted));
            }
            after = page.page_info.end_cursor;
        }
    }
}

/// Says why a draw whose seed is still secret cannot be checked.
fn too_early(sale: &PublishedSale, draw: &PublishedDraw) -> anyhow::Error {
    if sale.stock.state == "ENDED" {
        return anyhow!("this sale ended before its draw was made");
    }
    anyhow!(
        "the draw has not been made yet; its entries are fixed at {}. \
         Note its commitment for --commitment: {}",
        sale.starts_at,
        draw.commitment
    )
}

/// Says that a sealed draw has not been made, and what can be done meanwhile.
fn awaits_round(beacon: &PublishedBeacon, list: &CheckedList<'_>) -> anyhow::Error {
    let PublishedBeacon { round, due_at, .. } = beacon;
    let state = if clock::now() < *due_at {
        format!("is due at {due_at}. Note the list's hash for --list-hash")
    } else {
        format!("was due at {due_at}, so the shop owes the result. The list's hash")
    };
    anyhow!(
        "the list is sealed, and the draw has not been made yet; round {round} {state}: {}",
        list.hash()
    )
}
