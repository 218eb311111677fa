//! Scopes, which say what a dashboard login or an API key may do. `api/scopes.rs` names the scope
//! that each field, page and action needs.

use std::{fmt, str::FromStr};

use diesel::{
    deserialize::{self, FromSql, FromSqlRow},
    pg::{Pg, PgValue},
    sql_types::{Array, Text},
};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{
    common::error::{Error, Result},
    domain::audit_log::Actor,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    Read,
    Catalog,
    Seckills,
    Orders,
    Customers,
    System,
}

impl Scope {
    /// Describes what the scope allows, for staff who choose among scopes.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Read => "Every page and query, without customers' personal data",
            Self::Catalog => "Changing products and stock, and managing discount codes",
            Self::Seckills => "Creating and running sales",
            Self::Orders => "Changing orders, payments and refunds; addresses and emails; exports",
            Self::Customers => "Finding, exporting and erasing a customer; addresses and emails",
            Self::System => "Cache and queue actions; managing logins and keys",
        }
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// A set of scopes, with one bit for each. Every set includes `read`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, FromSqlRow)]
#[serde(from = "Vec<Scope>", into = "Vec<Scope>")]
pub struct Scopes(u8);

impl Scopes {
    pub fn all() -> Self {
        Scope::VARIANTS.iter().copied().collect()
    }

    pub fn has(self, scope: Scope) -> bool {
        self.0 & scope.bit() != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Scope> {
        Scope::VARIANTS.iter().copied().filter(move |scope| self.has(*scope))
    }

    pub fn includes(self, others: Self) -> bool {
        self.require_all(others).is_ok()
    }

    pub fn require(self, scope: Scope) -> Result<()> {
        if self.has(scope) { Ok(()) } else { Err(Error::MissingScope(scope.into())) }
    }

    pub fn require_all(self, others: Self) -> Result<()> {
        others.iter().try_for_each(|scope| self.require(scope))
    }

    /// Whether these scopes allow their holder to see customers' emails and addresses.
    pub fn see_personal_data(self) -> bool {
        self.has(Scope::Orders) || self.has(Scope::Customers)
    }

    pub fn require_personal_data(self) -> Result<()> {
        if self.see_personal_data() {
            Ok(())
        } else {
            Err(Error::MissingScope("orders or customers"))
        }
    }

    /// Whether these scopes allow their holder to see which discount code an order has. Whoever knows
    /// a code can use it, so only those see it who make codes, or who read orders in full.
    pub fn see_orders_codes(self) -> bool {
        self.has(Scope::Catalog) || self.see_personal_data()
    }

    /// The scopes' names, as the `scopes` columns store them.
    pub(super) fn names(self) -> Vec<String> {
        self.iter().map(|scope| <&str>::from(scope).to_owned()).collect()
    }
}

impl FromIterator<Scope> for Scopes {
    fn from_iter<I: IntoIterator<Item = Scope>>(scopes: I) -> Self {
        Self(scopes.into_iter().fold(Scope::Read.bit(), |bits, scope| bits | scope.bit()))
    }
}

impl From<Vec<Scope>> for Scopes {
    fn from(scopes: Vec<Scope>) -> Self {
        scopes.into_iter().collect()
    }
}

impl From<Scopes> for Vec<Scope> {
    fn from(scopes: Scopes) -> Self {
        scopes.iter().collect()
    }
}

/// Parses names with commas between them, such as `catalog,seckills`.
impl FromStr for Scopes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::all().names().join(", ");
        let unknown = |name| format!("There is no scope {name:?}. The scopes are {known}.");
        text.split(',')
            .map(str::trim)
            .map(|name| name.parse::<Scope>().map_err(|_| unknown(name)))
            .collect()
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().join(","))
    }
}

/// Reads a `scopes` column. A name that is not known grants nothing.
impl FromSql<Array<Text>, Pg> for Scopes {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        let names = <Vec<String> as FromSql<Array<Text>, Pg>>::from_sql(value)?;
        Ok(names.iter().filter_map(|name| name.parse::<Scope>().ok()).collect())
    }
}

/// Somebody who manages logins and keys. They can grant only the scopes that they have.
pub struct Manager {
    pub actor: Actor,
    pub scopes: Scopes,
}

impl Manager {
    /// The manager for a command. It has every scope, because whoever runs a command has the
    /// database's password.
    pub fn at_command_line() -> Self {
        Self { actor: Actor::at_command_line(), scopes: Scopes::all() }
    }
}
