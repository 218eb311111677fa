//! The ids of what the shop stores. Each is a type of its own, so that two cannot be swapped.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use chrono::{DateTime, Utc};
use diesel::{
    deserialize::{self, FromSql, FromSqlRow},
    expression::AsExpression,
    pg::{Pg, PgValue},
    serialize::{self, Output, ToSql},
    sql_types::{self, Text},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use uuid::{ContextV7, Timestamp, Uuid};

use super::{
    attribute::Attribute,
    clock, digest,
    error::{UserError, check_text},
};

const MAX_SKU_CHARS: usize = 64;

macro_rules! ids {
    ($($name:ident),+) => {$(
        /// The default is the nil UUID, which names nothing.
        #[derive(
            Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
            AsExpression, FromSqlRow,
        )]
        #[diesel(sql_type = sql_types::Uuid)]
        pub struct $name(pub Uuid);

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl ToSql<sql_types::Uuid, Pg> for $name {
            fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
                ToSql::<sql_types::Uuid, Pg>::to_sql(&self.0, out)
            }
        }

        impl FromSql<sql_types::Uuid, Pg> for $name {
            fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
                FromSql::<sql_types::Uuid, Pg>::from_sql(value).map(Self)
            }
        }
    )+};
}

ids!(CustomerId, MergeId, OrderId, PaymentId, PaymentIssueId, RefundId, SaleId);

/// Makes a new id. Ids sort by their creation time, which keeps inserts at one end of an index.
pub fn new_id<Id: From<Uuid>>() -> Id {
    /// The counter keeps the ids of one millisecond in order.
    static COUNTER: Mutex<ContextV7> = Mutex::new(ContextV7::new());
    let now = clock::now();
    let seconds = now.timestamp().unsigned_abs();
    let nanos = now.timestamp_subsec_nanos();
    Uuid::new_v7(Timestamp::from_unix(&*COUNTER.lock(), seconds, nanos)).into()
}

/// When [`new_id`] made this id, to the millisecond.
pub fn time_in(id: Uuid) -> DateTime<Utc> {
    let time = || {
        let (seconds, nanos) = id.get_timestamp()?.to_unix();
        DateTime::from_timestamp(i64::try_from(seconds).ok()?, nanos)
    };
    time().unwrap_or_default()
}

/// A product's id: one line of up to 64 characters, with no space at either end.
#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    AsExpression,
    FromSqlRow,
)]
#[diesel(sql_type = Text)]
#[serde(try_from = "String")]
pub struct Sku(String);

impl Sku {
    /// Makes a SKU of `text`. An error names `field` as the place in the input that is at fault.
    pub fn parse(field: &str, text: impl Into<String>) -> Result<Self, UserError> {
        let text = text.into();
        Self::check(field, &text).map(|()| Self(text))
    }

    /// Checks text that is only looked up, without copying it into a `Sku`.
    pub fn is_valid(text: &str) -> bool {
        Self::check("sku", text).is_ok()
    }

    fn check(field: &str, text: &str) -> Result<(), UserError> {
        check_text(field, text, MAX_SKU_CHARS)?;
        if text.trim() != text {
            return Err(UserError::invalid(field, "A SKU must not begin or end with a space."));
        }
        Ok(())
    }
}

impl TryFrom<String> for Sku {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse("sku", text).map_err(|error| error.message.to_string())
    }
}

impl Deref for Sku {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Sku {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Sku {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ToSql<Text, Pg> for Sku {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        ToSql::<Text, Pg>::to_sql(&self.0, out)
    }
}

impl FromSql<Text, Pg> for Sku {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        Ok(<String as FromSql<Text, Pg>>::from_sql(value)?.try_into()?)
    }
}

/// What tells a line from the others of its cart or order: its SKU and its attributes, in any order.
/// It is the SKU itself if there are no attributes.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, FromSqlRow,
)]
pub struct LineId(String);

impl LineId {
    pub fn new(sku: &str, attributes: &[Attribute]) -> Self {
        if attributes.is_empty() {
            return Self(sku.to_owned());
        }
        let mut sorted = Vec::from_iter(attributes);
        sorted.sort();
        let texts = sorted.iter().flat_map(|Attribute { key, value }| [key, value]);
        let hash = digest::short(&Vec::from_iter(texts.map(String::as_bytes)));
        Self(format!("{sku}:{}", hex::encode(hash)))
    }

    /// Returns the SKU in the id of a line with attributes, or `None` if `id` has not that form. A
    /// SKU may have that form itself.
    pub fn sku_before_hash(id: &str) -> Option<&str> {
        let (sku, hash) = id.rsplit_once(':')?;
        hex::decode_to_slice(hash, &mut [0; 16]).is_ok().then_some(sku)
    }

    /// An id that tells nothing of the line's attributes, for an order's line once they are erased.
    pub fn random(sku: &str) -> Self {
        Self(format!("{sku}:{}", Uuid::new_v4().simple()))
    }
}

impl FromSql<Text, Pg> for LineId {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        <String as FromSql<Text, Pg>>::from_sql(value).map(Self)
    }
}

impl Deref for LineId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for LineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sku_cannot_be_built_from_bad_text_by_any_route() {
        for text in ["", " MUG", "MUG ", "M\nUG", &"M".repeat(MAX_SKU_CHARS + 1)] {
            assert!(Sku::parse("sku", text).is_err(), "{text:?}");
            assert!(serde_json::from_value::<Sku>(text.into()).is_err(), "{text:?}");
        }
        assert_eq!(serde_json::to_value(Sku::parse("sku", "茶 0042").unwrap()).unwrap(), "茶 0042");
    }
}
