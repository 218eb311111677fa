//! Properties of a merge and its undo, on carts that overlap and that are often at their limits.

use proptest::{
    prelude::{any, prop, prop_assert, prop_assert_eq, prop_oneof, proptest},
    strategy::Strategy as Generator,
};

use super::*;
use crate::{
    common::money::Amount,
    domain::cart::{Choices, attribute_bytes},
};

/// Each SKU has this many possible lines, of which the first has no attributes.
const PRINTS: usize = 3;

fn attributes_of(print: usize, is_reversed: bool) -> Vec<Attribute> {
    let of = |key: &str| Attribute { key: key.into(), value: "x".repeat(print * 150) };
    let mut attributes = if print == 0 { Vec::new() } else { vec![of("front"), of("back")] };
    if is_reversed {
        attributes.reverse();
    }
    attributes
}

fn choices() -> impl Generator<Value = Choices> {
    let currency = prop::sample::select(vec![None, "EUR".parse().ok(), "JPY".parse().ok()]);
    let attributes = prop::collection::btree_map("[a-c]", "[xy]", 0..3);
    (attributes, currency, prop::option::of("[AB]")).prop_map(|(pairs, currency, discount_code)| {
        let attributes = pairs.into_iter().map(|(key, value)| Attribute { key, value }).collect();
        Choices { attributes, currency, discount_code }
    })
}

fn cart() -> impl Generator<Value = Contents> {
    let quantity = prop_oneof![3 => 1..5, 1 => 490..510, 1 => 990..=MAX_QUANTITY];
    let size = prop_oneof![6 => 0..8_usize, 1 => MAX_LINES..MAX_LINES * 3];
    let drafts = size.prop_flat_map(move |size| {
        let kinds = prop::sample::subsequence(Vec::from_iter(0..size * 2), size);
        (kinds, prop::collection::vec((quantity.clone(), any::<bool>()), size))
    });
    (drafts, choices()).prop_map(|((kinds, details), choices)| {
        let mut cart = Contents { choices, ..Contents::default() };
        for (position, (kind, (quantity, selected))) in (0..).zip(kinds.into_iter().zip(details)) {
            let line = Line {
                sku: (kind / PRINTS).to_string().try_into().unwrap(),
                attributes: attributes_of(kind % PRINTS, selected),
                name: String::new(),
                price: Amount::new(position.into()),
                currency: cart.choices.currency,
                quantity,
                selected,
                position,
            };
            cart.lines.push(line);
            if !is_within_limits(&cart.lines, &cart.choices) {
                cart.lines.pop();
            }
        }
        cart
    })
}

fn is_within_limits(lines: &[Line], choices: &Choices) -> bool {
    let mut by_sku = std::collections::HashMap::<&Sku, i32>::new();
    for line in lines {
        *by_sku.entry(&line.sku).or_default() += line.quantity;
    }
    lines.len() <= MAX_LINES
        && lines.iter().all(|line| line.quantity > 0)
        && by_sku.values().all(|units| *units <= MAX_QUANTITY)
        && attribute_bytes(lines, choices) <= MAX_ATTRIBUTE_BYTES
}

fn strategy() -> impl Generator<Value = Strategy> {
    prop::sample::select(vec![
        Strategy::Sum,
        Strategy::Max,
        Strategy::KeepGuest,
        Strategy::KeepAccount,
    ])
}

fn units(lines: &[Line], wanted: &Line) -> i32 {
    lines.iter().filter(|line| line.is_like(wanted)).map(|line| line.quantity).sum()
}

fn in_order(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_by_key(|line| line.position);
    lines
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 96, ..crate::common::seeded() })]

    #[test]
    fn no_unit_appears_or_vanishes_beyond_the_strategy(account in cart(), guest in cart(), strategy in strategy()) {
        let Merged { lines: merged, steps } = merge(&account, &guest.lines, strategy);
        let left = portions(&guest.lines, &steps, |step| step.left);
        prop_assert!(is_within_limits(&merged, &choices::merge(&account, &guest.choices, &merged)));
        for line in account.lines.iter().chain(&guest.lines).chain(&merged) {
            let expected = match (units(&account.lines, line), units(&guest.lines, line), strategy) {
                (only, 0, _) | (0, only, _) => only,
                (account, guest, Strategy::Sum) => account + guest,
                (account, guest, Strategy::Max) => account.max(guest),
                (_, guest, Strategy::KeepGuest) => guest,
                (account, _, Strategy::KeepAccount) => account,
            };
            prop_assert_eq!(units(&merged, line) + units(&left, line), expected);
        }
    }

    #[test]
    fn merge_then_undo_restores_both_carts(account in cart(), guest in cart(), strategy in strategy()) {
        let Merged { lines: merged, steps } = merge(&account, &guest.lines, strategy);
        let merged_choices = choices::merge(&account, &guest.choices, &merged);
        let left = portions(&guest.lines, &steps, |step| step.left);
        let taken = portions(&guest.lines, &steps, Step::taken);

        prop_assert_eq!(&in_order(undo(&merged, &account.lines, &steps)), &account.lines);
        prop_assert_eq!(&choices::undo(&merged_choices, &account, &guest.choices), &account.choices);
        prop_assert_eq!(&in_order(give_back(&left, taken)), &guest.lines);
        prop_assert_eq!(&choices::merge(&Contents::default(), &guest.choices, &guest.lines), &guest.choices);
    }
}
