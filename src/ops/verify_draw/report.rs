//! What the check of a draw found, as `rushcart verify-draw` prints it.

use std::fmt;

use super::{
    fault::Fault,
    noted::Noted,
    published::{PublishedDraw, Untrusted},
    tally::{ItemResult, OwnResult, Tally},
};
use crate::{
    common::drand::{Chain, Round},
    domain::seckill::draw::Seed,
};

pub struct DrawReport {
    pub(super) verdict: Result<Verified, Fault>,
}

/// A draw that has passed every check.
pub(super) struct Verified {
    seed: Seed,
    /// A draw that was created before there were beacons has no seal.
    seal: Option<Seal>,
    tally: Tally,
    disqualified_count: u64,
    orders_stopped: bool,
    has_noted_commitment: bool,
    has_noted_list_hash: bool,
}

pub(super) struct Seal {
    pub list_hash: String,
    pub chain: Chain,
    pub round: Round,
    /// Whether the round may have been known before the list was published.
    pub was_late: bool,
    /// Whether the winners got their orders only long after the round.
    pub were_orders_late: bool,
}

impl DrawReport {
    /// Says how the draw breaks the rules, if it does.
    pub fn fault(&self) -> Option<&str> {
        self.verdict.as_ref().err().map(|fault| fault.0.as_str())
    }
}

impl fmt::Display for DrawReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.verdict {
            Ok(verified) => {
                verified.write_inputs(f)?;
                verified.write_results(f)?;
                verified.write_verdict(f)?;
                verified.warnings().try_for_each(|warning| writeln!(f, "\nWarning: {warning}"))
            }
            Err(fault) => writeln!(f, "{fault}"),
        }
    }
}

impl Verified {
    pub fn new(
        seed: &Seed,
        draw: &PublishedDraw,
        seal: Option<Seal>,
        tally: Tally,
        noted: &Noted,
    ) -> Self {
        Self {
            seed: seed.clone(),
            seal,
            tally,
            disqualified_count: draw.disqualified_count,
            orders_stopped: draw.orders_stopped,
            has_noted_commitment: noted.commitment.is_some(),
            has_noted_list_hash: noted.list_hash.is_some(),
        }
    }

    fn write_inputs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Seed        {}", Untrusted(self.seed.0.clone()))?;
        writeln!(f, "Commitment  {}", self.seed.commitment())?;
        let Some(Seal { list_hash, chain, round, .. }) = &self.seal else { return Ok(()) };
        let name = if chain.is_public() { "drand's quicknet" } else { chain.hash() };
        writeln!(f, "List hash   {list_hash}")?;
        writeln!(f, "Beacon      {name}")?;
        writeln!(f, "Round       {}, due at {}", round.number, chain.due_at(round.number))?;
        writeln!(f, "Randomness  {}", round.randomness)
    }

    fn write_results(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{:>9} {:>9} {:>9}  Item", "Units", "Entries", "Winners")?;
        for ItemResult { sku, units, entries, winners } in &self.tally.items {
            writeln!(f, "{units:>9} {entries:>9} {winners:>9}  {sku}")?;
        }
        if self.disqualified_count > 0 {
            writeln!(f, "\nEntries that the shop disqualified: {}.", self.disqualified_count)?;
        }
        let Some(OwnResult { rank, sku, units_won, waitlist_position }) = &self.tally.own_result
        else {
            return Ok(());
        };
        write!(f, "\nYour entry has rank {rank} of {}. ", self.tally.entries)?;
        match units_won {
            0 => writeln!(
                f,
                "It did not win, and began as number {waitlist_position} on the waitlist for {sku}."
            ),
            units => writeln!(f, "It won {units} of {sku}."),
        }
    }

    fn write_verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match self.seal {
            Some(_) => "the beacon signed the round, and the winners follow from it and the list",
            None => "every entry is in rank order, and every result follows from that",
        };
        writeln!(f, "\nThe draw is verified: {how}.")?;
        if self.has_noted_commitment {
            writeln!(f, "The seed matches the commitment that you noted.")?;
        }
        match &self.seal {
            Some(_) if self.has_noted_list_hash => writeln!(
                f,
                "The list matches the hash that you noted. If you noted it before the round was \
                 due, the list was fixed before any rank could be known."
            ),
            Some(_) => writeln!(
                f,
                "The list matches the hash shown now. Give --list-hash to check one that was noted \
                 before the round."
            ),
            None if self.has_noted_commitment => Ok(()),
            None => writeln!(
                f,
                "The seed matches the commitment shown now. Give --commitment to check one from \
                 before the draw."
            ),
        }
    }

    /// What does not break the rules, but limits what the check proves.
    fn warnings(&self) -> impl Iterator<Item = &'static str> {
        let seal = self.seal.as_ref();
        let warnings = [
            seal.is_none().then_some(
                "This draw has no beacon, and rests on the shop's seed. Somebody who could read \
                 the shop's database knew each entry's rank in advance.",
            ),
            seal.is_some_and(|seal| !seal.chain.is_public()).then_some(
                "The beacon is not public. Whoever runs it could know the round in advance.",
            ),
            seal.is_some_and(|seal| seal.was_late).then_some(
                "The seal was late. The round was out before the list was published, so a noted \
                 hash cannot show that the list came first.",
            ),
            seal.is_some_and(|seal| seal.were_orders_late).then_some(
                "The winners got their orders over a minute after the round. The shop could know \
                 the result meanwhile, and a winner who had stopped looking may not have paid in time.",
            ),
            self.orders_stopped.then_some(
                "The shop has paused or ended the sale. The result stands, but its orders have \
                 stopped, so some winners may have none.",
            ),
        ];
        warnings.into_iter().flatten()
    }
}
