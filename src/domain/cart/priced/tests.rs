//! The rules of pricing, on any cart, in currencies with 0, 2 and 3 decimals.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::json;

use super::*;
use crate::{
    common::{
        ids::Sku,
        money::{Amount, PriceList},
    },
    domain::discount::{Percent, Reduction},
};

const SKUS: [&str; 5] = ["A", "B", "C", "D", "E"];

fn currency(code: &str) -> Currency {
    code.parse().unwrap()
}

fn minor_units(money: Money) -> i64 {
    money.decimal().mantissa().try_into().unwrap()
}

fn line(sku: &str, print: usize, quantity: i32, selected: bool) -> Line {
    let line = json!({
        "sku": sku, "attributes": [{ "key": "print", "value": print.to_string() }], "name": sku,
        "price": 0, "quantity": quantity, "selected": selected, "position": 0,
    });
    serde_json::from_value(line).unwrap()
}

fn cart_of(lines: &[Line]) -> Contents {
    Contents { lines: lines.into(), ..Contents::default() }
}

/// Five units of each of the first SKUs, at these prices.
fn products(prices: &[i64], currency: Currency) -> Found<Product> {
    let product = |(sku, price): (&&str, &i64)| {
        let product = json!({
            "sku": sku, "name": sku, "price": price, "currency": currency, "available": 5,
            "sale_only": false, "listing": {}, "tracks_stock": true,
        });
        (sku.to_string(), Arc::new(serde_json::from_value(product).unwrap()))
    };
    SKUS.iter().zip(prices).map(product).collect()
}

fn percent_off(percent: Decimal) -> Terms {
    Terms::giving(Reduction::Percent(Percent::parse("percent", percent).unwrap()))
}

fn amount_off(amount: Money) -> Terms {
    Terms::giving(Reduction::Amounts(PriceList::from_iter([amount])))
}

#[derive(Debug, Clone)]
struct Case {
    currency: Currency,
    /// The last SKU has no price, and so is unavailable.
    prices: Vec<i64>,
    lines: Vec<Line>,
    terms: Terms,
}

impl Case {
    fn priced(&self) -> PricedCart {
        let offer = CodeOffer { code: "CODE", terms: Ok(&self.terms) };
        let products = products(&self.prices, self.currency);
        PricedCart::new(&cart_of(&self.lines), self.currency, &products, Some(offer)).unwrap()
    }

    fn of_one_each(prices: &[i64], terms: Terms) -> Self {
        let lines = SKUS.iter().take(prices.len()).map(|sku| line(sku, 0, 1, true)).collect();
        Self { currency: currency("USD"), prices: prices.into(), lines, terms }
    }

    fn is_eligible(&self, priced: &PricedLine) -> bool {
        priced.line.selected && priced.product.is_some() && self.terms.covers(&priced.line.sku)
    }
}

fn amounts() -> impl Strategy<Value = i64> {
    prop_oneof![0..10_i64, 0..100_000_i64, 0..=1_000_000_000_000_i64]
}

prop_compose! {
    fn cases()(
        code in prop::sample::select(vec!["JPY", "USD", "KWD"]),
        prices in prop::collection::vec(amounts(), SKUS.len() - 1),
        lines in prop::collection::vec(
            (prop::sample::select(SKUS.to_vec()), 1..=999, prop::bool::weighted(0.8)),
            0..12,
        ),
        millionths in prop_oneof![0..=1_000_000_i64, Just(1_000_000_i64)],
        amount in prop::option::of(amounts()),
        skus in prop::option::of(prop::sample::subsequence(SKUS.to_vec(), 1..SKUS.len())),
    ) -> Case {
        let currency = currency(code);
        let mut terms = match amount {
            Some(amount) => amount_off(Amount::new(amount).of(currency)),
            None => percent_off(Decimal::new(millionths, 4)),
        };
        terms.skus = skus.map(|skus| skus.iter().map(|sku| Sku::parse("sku", *sku).unwrap()).collect());
        let lines = lines.into_iter().enumerate();
        let lines = lines.map(|(print, (sku, units, selected))| line(sku, print, units, selected));
        Case { currency, prices, lines: lines.collect(), terms }
    }
}

fn shares(cart: &PricedCart) -> Vec<i64> {
    cart.lines.iter().map(|priced| minor_units(priced.discount)).collect()
}

proptest! {
    #![proptest_config(crate::common::seeded())]

    #[test]
    fn the_parts_add_up_to_a_discount_that_was_rounded_once(case in cases()) {
        let cart = case.priced();
        let eligible = cart.lines.iter().filter(|priced| case.is_eligible(priced));
        let eligible: Decimal = eligible.map(|priced| priced.total().unwrap().decimal()).sum();
        let expected = match &case.terms.reduction {
            Reduction::Percent(percent) => (eligible * percent.decimal() / Decimal::ONE_HUNDRED)
                .round_dp_with_strategy(case.currency.decimals, RoundingStrategy::MidpointAwayFromZero),
            Reduction::Amounts(amounts) => amounts.get(case.currency).unwrap().decimal().min(eligible),
        };

        prop_assert_eq!(cart.discount.decimal(), expected);
        prop_assert_eq!(shares(&cart).iter().sum::<i64>(), minor_units(cart.discount));
        prop_assert_eq!(cart.total.plus(cart.discount).unwrap(), cart.subtotal);
    }

    #[test]
    fn no_line_goes_below_zero_and_only_eligible_lines_get_a_share(case in cases()) {
        for priced in case.priced().lines {
            let most = if case.is_eligible(&priced) { minor_units(priced.total().unwrap()) } else { 0 };
            prop_assert!((0..=most).contains(&minor_units(priced.discount)));
        }
    }

    #[test]
    fn the_order_of_lines_changes_no_total_and_no_share(
        (case, shuffled) in cases().prop_flat_map(|case| {
            let shuffled = Just(case.lines.clone()).prop_shuffle();
            (Just(case), shuffled)
        }),
    ) {
        let shares_by_id = |cart: &PricedCart| {
            BTreeMap::from_iter(cart.lines.iter().map(|priced| (priced.line.id(), priced.discount)))
        };
        let before = case.priced();
        let after = Case { lines: shuffled, ..case }.priced();

        prop_assert_eq!(after.subtotal, before.subtotal);
        prop_assert_eq!(after.total, before.total);
        prop_assert_eq!(shares_by_id(&after), shares_by_id(&before));
    }
}

#[test]
fn the_cents_that_are_left_go_to_the_largest_remainders() {
    let case =
        Case::of_one_each(&[100, 200, 400], amount_off(Amount::new(100).of(currency("USD"))));

    // The exact shares are 14.29, 28.57 and 57.14.
    assert_eq!(shares(&case.priced()), [14, 29, 57]);
}

#[test]
fn half_a_cent_is_rounded_up_once_and_not_on_each_line() {
    let case = Case::of_one_each(&[5, 5, 5], percent_off(Decimal::TEN));

    assert_eq!(shares(&case.priced()), [1, 1, 0]);
}

#[test]
fn stock_is_judged_on_the_sum_of_a_skus_lines() {
    let usd = currency("USD");
    let orderable = |lines: [Line; 2]| {
        let cart = PricedCart::new(&cart_of(&lines), usd, &products(&[100], usd), None).unwrap();
        Vec::from_iter(cart.lines.iter().map(PricedLine::can_be_ordered))
    };

    assert_eq!(orderable([line("A", 0, 3, true), line("A", 1, 2, true)]), [true, true]);
    assert_eq!(orderable([line("A", 0, 3, true), line("A", 1, 3, true)]), [false, false]);
    assert_eq!(orderable([line("A", 0, 3, true), line("A", 1, 3, false)]), [true, false]);
}

#[test]
fn a_product_with_no_price_in_the_carts_currency_is_unavailable() {
    let in_dollars = products(&[100], currency("USD"));
    let mut in_euros = cart_of(&[line("A", 0, 1, true)]);
    in_euros.choices.currency = Some(currency("EUR"));
    let cart = PricedCart::new(&in_euros, currency("USD"), &in_dollars, None).unwrap();

    assert_eq!(cart.lines[0].problems(), [Problem::ProductUnavailable]);
    assert_eq!(cart.total, Money::zero(currency("EUR")));
}
