//! Properties of changes to a cart, in a shop that sells A, B and C, but not D.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{collection::vec, prelude::*};

use super::*;
use crate::{
    common::{
        attribute::Attribute,
        ids::{LineId, Sku},
        money::Amount,
    },
    domain::cart::units_of,
};

const STOCK: i32 = 8;

fn prepared(change: CartChange) -> PreparedChange {
    let shop_currency = "USD".parse().unwrap();
    let product = |sku: &str| Product {
        sku: Sku::parse("sku", sku).unwrap(),
        name: String::new(),
        price: Amount::new(1),
        available: STOCK,
        sale_only: false,
        currency: shop_currency,
        other_prices: Default::default(),
        listing: Default::default(),
        group: None,
        visible_from: None,
        tracks_stock: true,
        max_per_customer: None,
        limit_from: None,
    };
    let products = ["A", "B", "C"].map(|sku| (sku.to_owned(), Arc::new(product(sku))));
    let products = products.into_iter().collect();
    PreparedChange { change, products, shop_currency, expected_version: None, key: None }
}

/// Generates few enough sets of attributes that they often meet, each in any order.
fn attributes() -> impl Strategy<Value = Vec<Attribute>> {
    let all = ["front", "back"].map(|key| Attribute { key: key.into(), value: "Ada".into() });
    prop::sample::subsequence(all.to_vec(), 0..=2).prop_shuffle()
}

fn units_by_line(cart: &Contents) -> BTreeMap<LineId, i32> {
    cart.lines.iter().map(|line| (line.id(), line.quantity)).collect()
}

fn adding(lines: &[(String, i32, Vec<Attribute>)]) -> PreparedChange {
    let addition = |(sku, quantity, attributes)| LineAddition { sku, quantity, attributes };
    prepared(CartChange::Add(lines.iter().cloned().map(addition).collect()))
}

#[test]
fn an_addition_keeps_the_json_that_stored_idempotency_keys_were_hashed_from() {
    let change = adding(&[("A".into(), 2, Vec::new())]).change;
    assert_eq!(serde_json::to_string(&change).unwrap(), r#"{"Add":[["A",2]]}"#);
}

proptest! {
    #![proptest_config(crate::common::seeded())]

    #[test]
    fn adds_count_every_unit_or_none(calls in vec(vec(("[A-D]", 0..5, attributes()), 1..3), 1..12)) {
        let mut cart = Contents::default();
        for lines in calls {
            let mut expected = units_by_line(&cart);
            let mut by_sku = BTreeMap::new();
            for (sku, more, attributes) in &lines {
                *expected.entry(LineId::new(sku, attributes)).or_default() += more;
                *by_sku.entry(sku).or_insert(units_of(&cart.lines, sku)) += more;
            }
            let allowed = lines.iter().all(|(sku, more, _)| sku != "D" && *more > 0)
                && by_sku.values().all(|units| *units <= STOCK);

            let outcome = adding(&lines).apply(&cart);

            prop_assert_eq!(outcome.is_ok(), allowed);
            if let Ok(Some(after)) = outcome {
                prop_assert_eq!(after.lines.len(), expected.len());
                prop_assert_eq!((units_by_line(&after), after.version), (expected, cart.version + 1));
                prop_assert!(cart.lines.iter().zip(&after.lines).all(|(old, new)| old.is_like(new)));
                cart = after;
            }
        }
    }

    #[test]
    fn new_attributes_move_the_units_of_a_line_once(
        lines in vec(("[AB]", 1..3, attributes()), 1..5),
        which in any::<prop::sample::Index>(),
        new in attributes(),
    ) {
        let cart = adding(&lines).apply(&Contents::default()).unwrap().unwrap();
        let line = which.get(&cart.lines);
        let mut expected = units_by_line(&cart);
        expected.remove(&line.id());
        *expected.entry(LineId::new(&line.sku, &new)).or_default() += line.quantity;
        let update = prepared(CartChange::Update(vec![LineUpdate {
            line: LineName::Id(line.id().to_string()),
            quantity: None,
            selected: None,
            attributes: Some(new),
        }]));

        let after = update.apply(&cart).unwrap().unwrap_or(cart);

        prop_assert_eq!(after.lines.len(), expected.len());
        prop_assert_eq!(units_by_line(&after), expected);
        prop_assert_eq!(update.apply(&after).unwrap(), None);
    }
}
