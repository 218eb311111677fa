//! What the check of a draw found, as `rushcart verify-draw` prints it.

use std::fmt;

use super::{
    published::Untrusted,
    walk::{CheckedEntries, Fault, ItemResult, OwnResult},
};

pub struct DrawReport {
    pub(super) has_noted_commitment: bool,
    pub(super) verdict: Result<CheckedEntries, Fault>,
}

impl DrawReport {
    /// Says how the draw breaks the rules, if it does.
    pub fn fault(&self) -> Option<&str> {
        self.verdict.as_ref().err().map(String::as_str)
    }
}

impl fmt::Display for DrawReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let CheckedEntries { seed, items, entries_checked, own_result, .. } = match &self.verdict {
            Ok(walk) => walk,
            Err(fault) => return writeln!(f, "{fault}"),
        };
        writeln!(f, "Seed        {}", Untrusted(seed.0.clone()))?;
        writeln!(f, "Commitment  {}\n", seed.commitment())?;
        writeln!(f, "{:>9} {:>9} {:>9}  Item", "Units", "Entries", "Winners")?;
        for ItemResult { sku, units, entries, winners, .. } in items {
            writeln!(f, "{units:>9} {entries:>9} {winners:>9}  {sku}")?;
        }
        if let Some(OwnResult { rank, sku, units_won, waitlist_position }) = own_result {
            write!(f, "\nYour entry has rank {rank} of {entries_checked}. ")?;
            match units_won {
                0 => writeln!(
                    f,
                    "It did not win, and began as number {waitlist_position} on the waitlist for {sku}."
                )?,
                units => writeln!(f, "It won {units} of {sku}.")?,
            }
        }
        writeln!(
            f,
            "\nThe draw is verified: every entry is in rank order, and every result follows from that."
        )?;
        if self.has_noted_commitment {
            writeln!(f, "The seed matches the commitment that you noted.")
        } else {
            writeln!(
                f,
                "The seed matches the commitment shown now. Give --commitment to check one from before the draw."
            )
        }
    }
}
