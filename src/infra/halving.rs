//! Finds the items that make a batch fail, so that the others can still succeed.
//!
//! The caller tries each part that [`Halving::next_part`] gives. A part that fails is split in two,
//! and so on until the item at fault stands alone. Parts come in the order of their items.

use std::ops::Range;

use crate::common::error::Error;

pub struct Halving<'a, Item> {
    items: &'a [Item],
    /// The positions of the part that is being tried.
    current: Range<usize>,
    /// The parts that are still to be tried, with the next one last.
    untried: Vec<Range<usize>>,
}

/// The cause of a part's failure, as far as it is known.
#[derive(Debug, PartialEq)]
pub enum Blame {
    /// A server is unavailable, which is no item's fault. The part is not tried again.
    Outage,
    /// The item at this position of the batch failed by itself.
    Item { position: usize },
    /// The part has several items, so its two halves are tried next.
    Undecided,
}

impl<'a, Item> Halving<'a, Item> {
    pub fn of(items: &'a [Item]) -> Self {
        let whole = (!items.is_empty()).then_some(0..items.len());
        Self { items, current: 0..0, untried: Vec::from_iter(whole) }
    }

    pub fn next_part(&mut self) -> Option<&'a [Item]> {
        self.current = self.untried.pop()?;
        self.items.get(self.current.clone())
    }

    /// Reports that the current part has failed with `error`.
    pub fn blame(&mut self, error: &Error) -> Blame {
        let Range { start, end } = self.current;
        if error.is_unavailable() {
            Blame::Outage
        } else if self.current.len() == 1 {
            Blame::Item { position: start }
        } else {
            let middle = start.midpoint(end);
            self.untried.extend([middle..end, start..middle]);
            Blame::Undecided
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::common::error::Server;

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn each_item_is_settled_once_and_in_order_and_only_bad_ones_are_blamed(
            is_bad in prop::collection::vec(any::<bool>(), 0..20),
        ) {
            let mut halving = Halving::of(&is_bad);
            let mut was_blamed = Vec::new();
            while let Some(part) = halving.next_part() {
                if !part.contains(&true) {
                    was_blamed.extend_from_slice(part);
                } else if let Blame::Item { position } = halving.blame(&Error::internal("bad")) {
                    prop_assert_eq!(position, was_blamed.len());
                    was_blamed.push(true);
                }
            }
            prop_assert_eq!(&was_blamed, &is_bad);
        }
    }

    #[test]
    fn an_outage_halves_nothing() {
        let mut halving = Halving::of(&[1, 2, 3]);
        halving.next_part();
        assert_eq!(halving.blame(&Server::Postgres.unavailable("down")), Blame::Outage);
        assert_eq!(halving.next_part(), None);
    }
}
