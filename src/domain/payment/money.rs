//! Money as a provider reports it, which need not be in the shop's currency.

use rust_decimal::Decimal;

#[derive(Clone, PartialEq)]
pub struct Money {
    /// The amount is not negative, and is written with at least its currency's decimals.
    pub amount: Decimal,
    /// An ISO 4217 code, in upper case.
    pub currency: String,
}
