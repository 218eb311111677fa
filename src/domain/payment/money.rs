//! Money as a provider reports it, which need not be in its order's currency, or in a known one.

use rust_decimal::Decimal;

use crate::common::money;

#[derive(Clone, PartialEq)]
pub struct Money {
    /// The amount is not negative, and is written with at least its currency's decimals.
    pub amount: Decimal,
    /// An ISO 4217 code, in upper case.
    pub currency: String,
}

impl From<money::Money> for Money {
    fn from(money: money::Money) -> Self {
        Self { amount: money.decimal(), currency: money.currency.code.into() }
    }
}
