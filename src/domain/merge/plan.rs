//! The arithmetic of merging two carts and of undoing a merge. It needs no I/O.

use serde::{Deserialize, Serialize};

use crate::{
    common::ids::Sku,
    domain::cart::{Line, MAX_LINES, MAX_QUANTITY, next_position},
    infra::db::text_enum,
};

text_enum! {
    /// What happens to a SKU that is in both carts.
    pub enum Strategy { Sum, Max, KeepGuest, KeepAccount }
}

/// What a merge does with one guest line. Steps are stored as JSON in the merge's row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub sku: Sku,
    pub name: String,
    /// The units in the guest's cart before the merge.
    pub guest: i32,
    /// The units in the account's cart before the merge.
    pub account: i32,
    /// The units in the account's cart after the merge.
    pub result: i32,
    /// The units that do not fit within a cart's limits, and so stay in the guest's cart.
    pub left: i32,
}

pub struct Merged {
    /// The account's lines after the merge.
    pub lines: Vec<Line>,
    /// One step for each guest line.
    pub steps: Vec<Step>,
}

/// Merges the guest's lines into the account's. Stock plays no part: a line with more units than
/// are available is kept whole, and the cart shows its problem.
pub fn merge(account: &[Line], guest: &[Line], strategy: Strategy) -> Merged {
    let mut lines = account.to_vec();
    let mut steps = Vec::with_capacity(guest.len());
    for guest_line in guest {
        let mut step = Step {
            sku: guest_line.sku.clone(),
            name: guest_line.name.clone(),
            guest: guest_line.quantity,
            account: 0,
            result: 0,
            left: 0,
        };
        if let Some(line) = lines.iter_mut().find(|line| line.sku == guest_line.sku) {
            step.account = line.quantity;
            let wanted = match strategy {
                Strategy::Sum => step.account + step.guest,
                Strategy::Max => step.account.max(step.guest),
                Strategy::KeepGuest => step.guest,
                Strategy::KeepAccount => step.account,
            };
            step.result = wanted.min(MAX_QUANTITY);
            step.left = wanted - step.result;
            line.quantity = step.result;
        } else if lines.len() < MAX_LINES {
            step.result = step.guest;
            lines.push(Line { position: next_position(&lines), ..guest_line.clone() });
        } else {
            step.left = step.guest;
        }
        steps.push(step);
    }
    Merged { lines, steps }
}

/// Returns the account's lines after an undo. Each line loses the units that the merge added, or
/// regains those that the merge removed. Changes that the customer has made since the merge are
/// kept.
pub fn undo(account: &[Line], before_merge: &[Line], steps: &[Step]) -> Vec<Line> {
    let regained = portions(before_merge, steps, |step| step.account - step.result);
    let mut lines = give_back(account, regained);
    for step in steps.iter().filter(|step| step.result > step.account) {
        if let Some(line) = lines.iter_mut().find(|line| line.sku == step.sku) {
            line.quantity -= step.result - step.account;
        }
    }
    lines.retain(|line| line.quantity > 0);
    lines
}

/// Returns the lines that have a step, each with the quantity that `units` works out from its step.
/// A line whose quantity comes to 0 or less is left out.
pub fn portions(lines: &[Line], steps: &[Step], units: fn(&Step) -> i32) -> Vec<Line> {
    let portion = |line: &Line| {
        let quantity = units(steps.iter().find(|step| step.sku == line.sku)?);
        (quantity > 0).then(|| Line { quantity, ..line.clone() })
    };
    lines.iter().filter_map(portion).collect()
}

/// Puts lines back into a cart. The result may exceed `MAX_LINES`, which is better than losing a
/// line.
pub fn give_back(cart: &[Line], returned: Vec<Line>) -> Vec<Line> {
    let mut lines = cart.to_vec();
    for back in returned {
        match lines.iter_mut().find(|line| line.sku == back.sku) {
            Some(line) => line.quantity = (line.quantity + back.quantity).min(MAX_QUANTITY),
            None => lines.push(back),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::{any, prop, prop_assert, prop_assert_eq, prop_oneof, proptest},
        strategy::Strategy as Generator,
    };

    use super::*;
    use crate::common::money::Amount;

    /// Generates carts that overlap, and that are often at the limits.
    fn cart() -> impl Generator<Value = Vec<Line>> {
        let quantity = prop_oneof![1..5, 990..=MAX_QUANTITY];
        let size = prop_oneof![3 => 0..8_usize, 1 => MAX_LINES - 3..=MAX_LINES];
        size.prop_flat_map(move |size| {
            let skus = prop::sample::subsequence(Vec::from_iter(0..size * 2), size);
            (skus, prop::collection::vec((quantity.clone(), any::<bool>()), size))
        })
        .prop_map(|(skus, details)| {
            let line = |(position, (sku, (quantity, selected))): (i32, (usize, _))| Line {
                sku: sku.to_string().try_into().unwrap(),
                attributes: Vec::new(),
                name: String::new(),
                price: Amount(position.into()),
                quantity,
                selected,
                position,
            };
            (0..).zip(skus.into_iter().zip(details)).map(line).collect()
        })
    }

    fn strategy() -> impl Generator<Value = Strategy> {
        prop::sample::select(vec![
            Strategy::Sum,
            Strategy::Max,
            Strategy::KeepGuest,
            Strategy::KeepAccount,
        ])
    }

    fn units(lines: &[Line], sku: &Sku) -> i32 {
        lines.iter().filter(|line| line.sku == *sku).map(|line| line.quantity).sum()
    }

    fn in_order(mut lines: Vec<Line>) -> Vec<Line> {
        lines.sort_by_key(|line| line.position);
        lines
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn no_unit_appears_or_vanishes_beyond_the_strategy(account in cart(), guest in cart(), strategy in strategy()) {
            let Merged { lines: merged, steps } = merge(&account, &guest, strategy);
            let left = portions(&guest, &steps, |step| step.left);
            prop_assert!(merged.len() <= MAX_LINES);
            prop_assert!(merged.iter().all(|line| (1..=MAX_QUANTITY).contains(&line.quantity)));
            for Line { sku, .. } in account.iter().chain(&guest).chain(&merged) {
                let expected = match (units(&account, sku), units(&guest, sku), strategy) {
                    (only, 0, _) | (0, only, _) => only,
                    (account, guest, Strategy::Sum) => account + guest,
                    (account, guest, Strategy::Max) => account.max(guest),
                    (_, guest, Strategy::KeepGuest) => guest,
                    (account, _, Strategy::KeepAccount) => account,
                };
                prop_assert_eq!(units(&merged, sku) + units(&left, sku), expected);
            }
        }

        #[test]
        fn merge_then_undo_restores_both_carts(account in cart(), guest in cart(), strategy in strategy()) {
            let Merged { lines: merged, steps } = merge(&account, &guest, strategy);
            let left = portions(&guest, &steps, |step| step.left);
            let taken = portions(&guest, &steps, |step| step.guest - step.left);
            prop_assert_eq!(in_order(undo(&merged, &account, &steps)), account);
            prop_assert_eq!(in_order(give_back(&left, taken)), guest);
        }
    }
}
