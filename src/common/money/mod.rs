//! Money is a whole number of the currency's minor units. Nothing here rounds.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use diesel::{
    deserialize::{self, FromSql, FromSqlRow},
    expression::AsExpression,
    pg::{Pg, PgValue},
    serialize::{self, Output, ToSql},
    sql_types::BigInt,
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::common::error::{Error, Result, UserError};

/// The highest price or adjustment, in minor units. A full cart at this price still fits in 64
/// bits.
const MAX_PRICE: i64 = 1_000_000_000_000;

/// A number of minor units, such as cents, in the shop's currency.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    AsExpression,
    FromSqlRow,
)]
#[diesel(sql_type = BigInt)]
pub struct Amount(pub i64);

impl Amount {
    pub fn times(self, quantity: i32) -> Result<Self> {
        self.0.checked_mul(quantity.into()).map(Self).ok_or_else(overflow)
    }

    /// Adds amounts up. It takes `Result`s, so that it can sum the output of [`Self::times`].
    pub fn sum(amounts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        amounts.into_iter().try_fold(Self(0), |sum, amount| {
            sum.0.checked_add(amount?.0).map(Self).ok_or_else(overflow)
        })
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

/// An ISO 4217 currency.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Currency {
    pub code: &'static str,
    pub decimals: u32,
}

impl Currency {
    /// Converts minor units to a decimal: 1990 cents become 19.90.
    pub fn decimal(self, amount: Amount) -> Decimal {
        Decimal::new(amount.0, self.decimals)
    }

    /// The currency's symbol, such as `$` or `€`.
    pub fn symbol(self) -> String {
        let iso = iso_currency::Currency::from_code(self.code);
        iso.map_or_else(|| self.code.into(), |iso| iso.symbol().symbol)
    }

    /// Converts a price from the input's `field` to minor units.
    pub fn price(self, field: impl fmt::Display, value: Decimal) -> Result<Amount, UserError> {
        self.to_minor_units(field, value, 0..=MAX_PRICE)
    }

    /// Converts an order's shipping, tax or discount to minor units. A discount is negative.
    pub fn adjustment(self, field: impl fmt::Display, value: Decimal) -> Result<Amount, UserError> {
        self.to_minor_units(field, value, -MAX_PRICE..=MAX_PRICE)
    }

    /// Converts an order's total to minor units. A total may exceed the highest price.
    pub fn total(self, field: impl fmt::Display, value: Decimal) -> Result<Amount, UserError> {
        self.to_minor_units(field, value, 0..=i64::MAX)
    }

    fn to_minor_units(
        self,
        field: impl fmt::Display,
        value: Decimal,
        range: RangeInclusive<i64>,
    ) -> Result<Amount, UserError> {
        let Self { code, decimals } = self;
        let exact = value.normalize();
        let Some(missing_decimals) = decimals.checked_sub(exact.scale()) else {
            let message = format!("{value} has too many decimals: {code} has {decimals}.");
            return Err(UserError::invalid(field, message));
        };
        let units = exact.mantissa().saturating_mul(10_i128.pow(missing_decimals));
        match i64::try_from(units) {
            Ok(units) if range.contains(&units) => Ok(Amount(units)),
            _ => {
                let least = self.decimal(Amount(*range.start()));
                let most = self.decimal(Amount(*range.end()));
                let message =
                    format!("The amount must be from {least} to {most} {code}, not {value}.");
                Err(UserError::invalid(field, message))
            }
        }
    }
}

impl FromStr for Currency {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .and_then(|iso| Some(Self { code: iso.code(), decimals: iso.exponent()?.into() }))
            .ok_or_else(|| format!("{code} is not an ISO 4217 currency code, such as USD"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn price(code: &str, text: &str) -> Option<i64> {
        let currency: Currency = code.parse().unwrap();
        currency.price("price", parse_decimal(text)?).ok().map(|amount| amount.0)
    }

    #[test]
    fn prices_are_exact_in_currencies_with_0_2_and_3_decimals() {
        assert_eq!(price("JPY", "1000"), Some(1000));
        assert_eq!(price("JPY", "1000.00"), Some(1000));
        assert_eq!(price("USD", "19.9"), Some(1990));
        assert_eq!(price("KWD", "1.234"), Some(1234));
    }

    #[test]
    fn a_price_is_refused_rather_than_rounded_or_guessed() {
        for text in ["1.999", "-1", "1e3", "1_000", "1,5", "", "10000000000.01"] {
            assert_eq!(price("USD", text), None, "{text}");
        }
        assert_eq!(price("JPY", "0.5"), None);
    }

    #[test]
    fn arithmetic_fails_rather_than_wraps() {
        assert!(Amount(i64::MAX).times(2).is_err());
        assert!(Amount::sum([Ok(Amount(i64::MAX)), Ok(Amount(1))]).is_err());
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn an_amount_survives_being_written_and_read(
            units in -MAX_PRICE..=MAX_PRICE,
            code in prop::sample::select(vec!["JPY", "USD", "KWD"]),
        ) {
            let currency: Currency = code.parse().unwrap();
            let text = currency.decimal(Amount(units)).to_string();
            prop_assert_eq!(currency.adjustment("x", parse_decimal(&text).unwrap()), Ok(Amount(units)));
        }
    }
}
