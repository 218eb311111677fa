//! The schema's own scalars, `DateTime` and `Decimal`, and the reading of an `ID`.
//!
//! A new scalar must also be listed in `engine/inputs.rs`, which checks values before anything
//! runs.

use async_graphql::{ID, InputValueError, InputValueResult, Scalar, ScalarType, Value};
use chrono::{SecondsFormat, Utc};
use uuid::Uuid;

use crate::common::{money::parse_decimal, time::Timestamp};

#[derive(Clone, Copy)]
pub struct DateTime(pub chrono::DateTime<Utc>);

/// An instant in RFC 3339 form. Input must carry an offset; output is UTC.
#[Scalar]
impl ScalarType for DateTime {
    fn parse(value: Value) -> InputValueResult<Self> {
        let Value::String(text) = &value else { return Err(InputValueError::expected_type(value)) };
        Ok(Self(text.parse::<Timestamp>()?.0))
    }

    fn to_value(&self) -> Value {
        Value::String(self.0.to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl From<chrono::DateTime<Utc>> for DateTime {
    fn from(instant: chrono::DateTime<Utc>) -> Self {
        Self(instant)
    }
}

#[derive(Clone, Copy)]
pub struct Decimal(pub rust_decimal::Decimal);

/// An exact decimal number, sent as a string, such as "19.90".
#[Scalar]
impl ScalarType for Decimal {
    fn parse(value: Value) -> InputValueResult<Self> {
        // Only strings are accepted, because a JSON number may already have been rounded.
        let decimal = if let Value::String(text) = &value { parse_decimal(text) } else { None };
        Ok(Self(decimal.ok_or("Expected a decimal number in a string, such as \"19.90\".")?))
    }

    fn to_value(&self) -> Value {
        Value::String(self.0.to_string())
    }
}

/// Parses an `ID`. Text that is not a UUID becomes the nil UUID, which matches no row, so a
/// malformed id behaves like an unknown one.
pub fn id_or_nil<Id: From<Uuid>>(id: &ID) -> Id {
    id.parse::<Uuid>().unwrap_or_default().into()
}
