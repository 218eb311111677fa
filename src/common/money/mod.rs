//! Money is a whole number of a currency's minor units. Nothing here converts between currencies.
//!
//! [`Money`] carries its currency, and refuses to be added to or compared with another currency's.
//! [`Amount`] is only the number, for rows and messages that name their currency once. It has no
//! arithmetic and no order, and its number is private, so every calculation goes through `Money`.

mod currency;
mod price_list;
mod share;

use std::{cmp::Ordering, fmt};

use diesel::{
    deserialize::{self, FromSql, FromSqlRow},
    expression::AsExpression,
    pg::{Pg, PgValue},
    serialize::{self, Output, ToSql},
    sql_types::BigInt,
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

pub use self::{
    currency::Currency,
    price_list::{MAX_OTHER_CURRENCIES, PriceInput, PriceList},
    share::Rounding,
};
use crate::common::error::{Error, Result};

/// A number of minor units, such as cents, without its currency.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, AsExpression, FromSqlRow,
)]
#[diesel(sql_type = BigInt)]
pub struct Amount(i64);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub const fn new(minor_units: i64) -> Self {
        Self(minor_units)
    }

    pub fn of(self, currency: Currency) -> Money {
        Money { amount: self, currency }
    }
}

/// An amount of one currency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money {
    pub amount: Amount,
    pub currency: Currency,
}

impl Money {
    pub fn zero(currency: Currency) -> Self {
        Amount::ZERO.of(currency)
    }

    pub fn is_zero(self) -> bool {
        self.amount.0 == 0
    }

    pub fn is_negative(self) -> bool {
        self.amount.0 < 0
    }

    /// The amount with the currency's number of decimals: 1990 cents are 19.90.
    pub fn decimal(self) -> Decimal {
        self.currency.decimal(self.amount)
    }

    pub fn times(self, quantity: i32) -> Result<Self> {
        self.with_units(self.amount.0.checked_mul(quantity.into()))
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        self.with_units(self.amount.0.checked_add(self.units_of(other)?))
    }

    pub fn minus(self, other: Self) -> Result<Self> {
        self.with_units(self.amount.0.checked_sub(self.units_of(other)?))
    }

    pub fn compare(self, other: Self) -> Result<Ordering> {
        Ok(self.amount.0.cmp(&self.units_of(other)?))
    }

    pub fn at_most(self, limit: Self) -> Result<Self> {
        Ok(if self.compare(limit)?.is_gt() { limit } else { self })
    }

    /// Adds up money of one currency. It takes `Result`s, so that it can sum the output of
    /// [`Self::times`].
    pub fn sum(currency: Currency, parts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        parts.into_iter().try_fold(Self::zero(currency), |sum, part| sum.plus(part?))
    }

    /// The minor units of `other`, if it is in this currency.
    fn units_of(self, other: Self) -> Result<i64> {
        if other.currency != self.currency {
            return Err(Error::internal(format!("{self} and {other} are in different currencies")));
        }
        Ok(other.amount.0)
    }

    fn with_units(self, units: Option<i64>) -> Result<Self> {
        Ok(Amount(units.ok_or_else(overflow)?).of(self.currency))
    }
}

/// Writes `19.90 USD`.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.decimal(), self.currency)
    }
}

fn overflow() -> Error {
    Error::internal("an amount of money overflowed")
}

impl ToSql<BigInt, Pg> for Amount {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        ToSql::<BigInt, Pg>::to_sql(&self.0, out)
    }
}

impl FromSql<BigInt, Pg> for Amount {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        FromSql::<BigInt, Pg>::from_sql(value).map(Self)
    }
}

/// Reads a plain decimal such as `-19.90`: no exponent, no grouping, and no digit dropped.
pub fn parse_decimal(text: &str) -> Option<Decimal> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    Decimal::from_str_exact(text).ok().filter(|_| is_plain)
}

/// Pads an amount with zeros: with two `decimals`, 5 becomes 5.00. Any further digits stay.
pub fn with_decimals(mut amount: Decimal, decimals: u32) -> Decimal {
    amount.rescale(amount.normalize().scale().max(decimals));
    amount
}

#[cfg(test)]
mod tests {
    use super::*;

    fn money(units: i64, code: &str) -> Money {
        Amount(units).of(code.parse().unwrap())
    }

    #[test]
    fn arithmetic_fails_rather_than_wraps() {
        assert!(money(i64::MAX, "USD").times(2).is_err());
        assert!(money(i64::MAX, "USD").plus(money(1, "USD")).is_err());
        assert!(money(i64::MIN, "USD").minus(money(1, "USD")).is_err());
    }

    #[test]
    fn money_of_two_currencies_is_never_added_or_compared() {
        let dollar = money(100, "USD");
        let euro = money(100, "EUR");

        assert!(dollar.plus(euro).is_err());
        assert!(dollar.minus(euro).is_err());
        assert!(dollar.compare(euro).is_err());
        assert!(dollar.at_most(euro).is_err());
        assert!(dollar.shared_in_proportion(&[dollar, euro]).is_err());
        assert!(Money::sum(dollar.currency, [Ok(euro)]).is_err());
        assert_ne!(dollar, euro);
    }
}
