//! One amount for each of several currencies, as a product's prices or a discount's minimums.

use std::{collections::BTreeMap, fmt};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Amount, Currency, Money};
use crate::common::error::{UserError, UserErrors, check_count};

/// The most currencies that a shop can price something in, besides its default.
pub const MAX_OTHER_CURRENCIES: usize = 30;

/// An amount and its currency as an admin gave them, not yet checked.
#[derive(Debug, Clone, PartialEq)]
pub struct PriceInput {
    pub amount: Decimal,
    pub currency_code: String,
}

impl From<Money> for PriceInput {
    fn from(money: Money) -> Self {
        Self { amount: money.decimal(), currency_code: money.currency.code.into() }
    }
}

/// Writes `19.90 EUR`.
impl fmt::Display for PriceInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.currency_code)
    }
}

/// Its stored form maps currency codes to minor units, as in `{"EUR": 1990}`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PriceList(BTreeMap<Currency, Amount>);

impl PriceList {
    /// Checks the list at `path` in the input, and adds a user error for each fault. If the price in
    /// the shop's currency is given in another field, pass that currency as `priced_elsewhere`.
    pub fn check(
        path: &str,
        inputs: &[PriceInput],
        priced_elsewhere: Option<Currency>,
        user_errors: &mut UserErrors,
    ) -> Self {
        let mut list = Self::default();
        let most = MAX_OTHER_CURRENCIES + usize::from(priced_elsewhere.is_none());
        if user_errors.check(check_count(path, inputs, most)).is_some() {
            for (index, input) in inputs.iter().enumerate() {
                user_errors.check(list.add(&format!("{path}.{index}"), input, priced_elsewhere));
            }
        }
        list
    }

    fn add(
        &mut self,
        path: &str,
        input: &PriceInput,
        priced_elsewhere: Option<Currency>,
    ) -> Result<(), UserError> {
        let code_field = format!("{path}.currencyCode");
        let currency = Currency::parse(&code_field, &input.currency_code)?;
        if priced_elsewhere == Some(currency) {
            let message =
                format!("{currency} is the shop's default currency, and has its own field.");
            return Err(UserError::invalid(code_field, message));
        }
        let amount = currency.price(format_args!("{path}.amount"), input.amount)?;
        if self.0.insert(currency, amount).is_some() {
            return Err(UserError::invalid(
                code_field,
                format!("{currency} is in the list twice."),
            ));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, currency: Currency) -> Option<Money> {
        self.0.get(&currency).map(|amount| amount.of(currency))
    }

    /// The price in `currency` of something that costs `default` in the shop's own currency, and has
    /// this list for the others.
    pub fn beside(&self, default: Money, currency: Currency) -> Option<Money> {
        if currency == default.currency { Some(default) } else { self.get(currency) }
    }

    /// The amounts, in the order of their currency codes.
    pub fn iter(&self) -> impl Iterator<Item = Money> + '_ {
        self.0.iter().map(|(currency, amount)| amount.of(*currency))
    }

    /// The list as an admin would give it.
    pub fn inputs(&self) -> Vec<PriceInput> {
        self.iter().map(PriceInput::from).collect()
    }
}

/// Writes `19.90 EUR, 2900 JPY`.
impl fmt::Display for PriceList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(|price| price.to_string())).join(", "))
    }
}

impl FromIterator<Money> for PriceList {
    fn from_iter<Prices: IntoIterator<Item = Money>>(prices: Prices) -> Self {
        Self(prices.into_iter().map(|price| (price.currency, price.amount)).collect())
    }
}
