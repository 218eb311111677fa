//! How a draw's entries are ranked, and its units shared out, as `docs/draws.md` publishes it.
//!
//! The draw, the audit and `rushcart verify-draw` all use these rules. They do no I/O.

use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::domain::seckill::sale::Seed;

/// What the rules need to know of an entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    pub id: Uuid,
    /// The units that were asked for.
    pub quantity: i32,
    /// The item's position in the sale.
    pub item: u16,
}

/// Gives entries their ranks. The lowest ranks win.
pub struct Ranker {
    prefix: String,
    /// The prefix is hashed once, which leaves a third of the work for each entry.
    hashed_prefix: Sha256,
}

impl Ranker {
    /// A draw that was created before there were beacons has no `randomness`.
    pub fn new(seed: &Seed, randomness: Option<&str>) -> Self {
        let prefix = match randomness {
            Some(randomness) => format!("{}:{randomness}:", seed.0),
            None => format!("{}:", seed.0),
        };
        Self { hashed_prefix: Sha256::new_with_prefix(&prefix), prefix }
    }

    /// The text that is hashed before each entry's id.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The SHA-256 of `<seed>:<randomness>:<entryId>`, or of `<seed>:<entryId>`.
    pub fn rank(&self, entry_id: Uuid) -> [u8; 32] {
        let mut buffer = Uuid::encode_buffer();
        let text = entry_id.hyphenated().encode_lower(&mut buffer);
        self.hashed_prefix.clone().chain_update(text.as_bytes()).finalize().into()
    }
}

/// An entry with its result.
pub struct Placed {
    pub entry: Entry,
    /// Zero means that the entry has not won.
    pub units_won: i32,
}

/// Makes a draw, and yields every entry in rank order. `units` has the units of each item.
pub fn outcome<'a>(
    ranker: &Ranker,
    entries: &'a [Entry],
    units: &[i32],
) -> impl Iterator<Item = Placed> + use<'a> {
    // Only the start of each rank is kept, and the rest is computed again in the rare case of a tie.
    let start_of = |rank: [u8; 32]| rank.first_chunk().copied().map_or(0, u64::from_be_bytes);
    let mut ranked: Vec<_> =
        entries.iter().map(|entry| (start_of(ranker.rank(entry.id)), entry)).collect();
    ranked.sort_unstable_by(|(start, entry), (other_start, other)| {
        start.cmp(other_start).then_with(|| ranker.rank(entry.id).cmp(&ranker.rank(other.id)))
    });
    let mut allotments: Vec<_> = units.iter().map(|&left| Allotment { left }).collect();
    ranked.into_iter().map(move |(_, &entry)| {
        let allotment = allotments.get_mut(usize::from(entry.item));
        Placed { entry, units_won: allotment.map_or(0, |item| item.take(entry.quantity)) }
    })
}

/// The units of one item that are still to be won, as entries are taken in rank order.
pub struct Allotment {
    pub left: i32,
}

impl Allotment {
    /// The next entry wins what it asked for, or what is left if that is less. Zero means that it
    /// has not won.
    pub fn take(&mut self, asked: i32) -> i32 {
        let won = asked.min(self.left);
        self.left -= won;
        won
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection::btree_map, prelude::*};

    use super::*;

    /// The units that each entry wins, given the entries in the order in which they were made.
    fn draw(seed: &Seed, entries: &[Entry], units: i32) -> BTreeMap<Uuid, i32> {
        let placed = outcome(&Ranker::new(seed, Some("ab")), entries, &[units]);
        placed.map(|placed| (placed.entry.id, placed.units_won)).collect()
    }

    fn entries() -> impl Strategy<Value = Vec<Entry>> {
        let entry = |(id, quantity)| Entry { id: Uuid::from_u128(id), quantity, item: 0 };
        btree_map(any::<u128>(), 1..4, 0..30)
            .prop_map(move |units_by_id| units_by_id.into_iter().map(entry).collect())
    }

    #[test]
    fn the_commitment_and_the_rank_are_what_sha256sum_gives() {
        let seed = Seed("00".repeat(32));
        assert_eq!(
            seed.commitment(),
            "60e05bd1b195af2f94112fa7197a5c88289058840ce7c6df9693756bc6250f55"
        );
        assert_eq!(
            hex::encode(Ranker::new(&seed, None).rank(Uuid::nil())),
            "48c3ee29f6bf343f09b69ec00aa2c5a774e9baee5c66c5485a11cc0636cd9c58"
        );
        assert_eq!(
            hex::encode(Ranker::new(&seed, Some(&"11".repeat(32))).rank(Uuid::nil())),
            "888debea283953ab774b4a5619d04e3124da338137267e1ae4dd83970ec9b82b"
        );
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn the_order_of_entering_changes_nobodys_result(
            seed in "[0-9a-f]{64}",
            (entries, shuffled) in entries().prop_flat_map(|entries| (Just(entries.clone()), Just(entries).prop_shuffle())),
            units in 1..40,
        ) {
            let seed = Seed(seed);
            let asked: i32 = entries.iter().map(|entry| entry.quantity).sum();
            let result = draw(&seed, &entries, units);
            prop_assert_eq!(&result, &draw(&seed, &shuffled, units));
            prop_assert_eq!(result.values().sum::<i32>(), asked.min(units));
        }
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 4, ..crate::common::seeded() })]

        /// The ids here increase with the order of entering. That is a harder test than a real
        /// draw, whose ids are random.
        #[test]
        fn the_first_and_the_last_to_enter_have_the_same_chance(first_id in any::<u64>(), salt in any::<u64>()) {
            const DRAWS: u64 = 1_000;
            let entry = |turn| Entry { id: Uuid::from_u64_pair(first_id, turn), quantity: 1, item: 0 };
            let entries: Vec<_> = (0..8).map(entry).collect();
            let mut wins = BTreeMap::<Uuid, i32>::new();
            for number in 0..DRAWS {
                for (id, units) in draw(&Seed(format!("{salt:032x}{number:032x}")), &entries, 2) {
                    *wins.entry(id).or_default() += units;
                }
            }
            // Each is expected to win 250 times, with a standard deviation of 14.
            prop_assert!(wins.values().all(|wins| (195..=305).contains(wins)), "{:?}", wins);
        }
    }
}
