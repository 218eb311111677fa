//! How a draw's units are shared out down the rank order, as `docs/draws.md` publishes it.
//!
//! The draw and `rushcart verify-draw` both use this rule, and the ranks that a `Seed` gives.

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
    use uuid::Uuid;

    use super::*;
    use crate::domain::seckill::sale::Seed;

    #[derive(Debug, Clone)]
    struct Wish {
        entry_id: Uuid,
        units: i32,
    }

    /// The units that each entry wins, given the entries in the order in which they were made.
    fn draw(seed: &Seed, entries: &[Wish], units: i32) -> BTreeMap<Uuid, i32> {
        let mut ranked = entries.to_vec();
        ranked.sort_by_cached_key(|entry| seed.rank(entry.entry_id));
        let mut allotment = Allotment { left: units };
        ranked.into_iter().map(|entry| (entry.entry_id, allotment.take(entry.units))).collect()
    }

    fn entries() -> impl Strategy<Value = Vec<Wish>> {
        let wish = |(id, units)| Wish { entry_id: Uuid::from_u128(id), units };
        btree_map(any::<u128>(), 1..4, 0..30)
            .prop_map(move |units_by_id| units_by_id.into_iter().map(wish).collect())
    }

    #[test]
    fn the_commitment_and_the_rank_are_what_sha256sum_gives() {
        let seed = Seed("00".repeat(32));
        assert_eq!(
            seed.commitment(),
            "60e05bd1b195af2f94112fa7197a5c88289058840ce7c6df9693756bc6250f55"
        );
        assert_eq!(
            seed.rank(Uuid::nil()),
            "48c3ee29f6bf343f09b69ec00aa2c5a774e9baee5c66c5485a11cc0636cd9c58"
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
            let asked: i32 = entries.iter().map(|entry| entry.units).sum();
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
            let entry = |turn| Wish { entry_id: Uuid::from_u64_pair(first_id, turn), units: 1 };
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
