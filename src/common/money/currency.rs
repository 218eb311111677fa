//! Currencies, and the conversion between their decimals and minor units.

use std::{borrow::Cow, fmt, ops::RangeInclusive, str::FromStr};

use diesel::{
    deserialize::{self, FromSql, FromSqlRow},
    expression::AsExpression,
    pg::{Pg, PgValue},
    serialize::{self, Output, ToSql},
    sql_types::Text,
};
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Amount;
use crate::common::error::{Result, UserError, check_text};

/// The highest price or adjustment, in minor units. A full cart at this price still fits in 64
/// bits.
const MAX_PRICE: i64 = 1_000_000_000_000;
/// The longest text that an error quotes when it says that the text is no currency code.
const MAX_CODE_CHARS_TO_QUOTE: usize = 64;

/// An ISO 4217 currency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, AsExpression, FromSqlRow)]
#[diesel(sql_type = Text)]
pub struct Currency {
    pub code: &'static str,
    pub decimals: u32,
}

impl Currency {
    /// Reads the currency code in the input's `field`.
    pub fn parse(field: impl fmt::Display, code: &str) -> Result<Self, UserError> {
        check_text(&field, code, MAX_CODE_CHARS_TO_QUOTE)?;
        code.parse().map_err(|reason| UserError::invalid(field, format!("{reason}.")))
    }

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

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.code.fmt(f)
    }
}

impl Serialize for Currency {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code)
    }
}

impl<'de> Deserialize<'de> for Currency {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Cow::<str>::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl ToSql<Text, Pg> for Currency {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        <str as ToSql<Text, Pg>>::to_sql(self.code, out)
    }
}

impl FromSql<Text, Pg> for Currency {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        Ok(std::str::from_utf8(value.as_bytes())?.parse()?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::common::money::parse_decimal;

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
