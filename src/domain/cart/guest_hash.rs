//! What a guest cart holds, and how that is laid out in its Redis hash.
//!
//! | Field | Value |
//! | --- | --- |
//! | `revision` | A random id that every write replaces, by which a write notices a concurrent one |
//! | `head` | A [`CartHeader`] |
//! | `line:<line id>` | A [`Line`] |
//! | `claim:<merge id>` | An item of [`GuestCart::claims`] |
//! | `restore:<merge id>` | An item of [`GuestCart::restores`] |
//! | `restorable:<merge id>` | An item of [`GuestCart::restorable`] |

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    contents::{Choices, Contents},
    guest_budget::Source,
    line::{self, Line},
    released,
};
use crate::common::{
    clock,
    error::{Error, Result},
    ids::MergeId,
};

/// A guest's cart as Redis stores it. One that does not exist reads as the default.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GuestCart {
    pub contents: Contents,
    /// When the shopper last changed the cart themselves. A merge that leaves some lines behind clears this.
    pub used_at: Option<DateTime<Utc>>,
    /// When Redis drops the cart. It is `None` for a cart that does not exist.
    pub expires_at: Option<DateTime<Utc>>,
    /// Lines that a merge has claimed and is moving to a customer's cart.
    pub claims: BTreeMap<MergeId, Vec<Line>>,
    /// For each merge that has given its lines back, through an undo or a restore, the version that
    /// the cart then had.
    pub restores: BTreeMap<MergeId, i32>,
    /// The merges that have taken lines without asking, each with the time until which the guest
    /// may ask for them back.
    pub restorable: BTreeMap<MergeId, DateTime<Utc>>,
    /// The last version that was checked out and whose ordered units have been removed from the
    /// lines. It is 0 if there is none.
    pub ordered_version: i32,
    /// Whose share of the budget the cart counts against: that of the last write that needed room.
    pub source: Option<Source>,
}

/// The values of a [`GuestCart`] that have no field of their own in the hash.
#[derive(Serialize, Deserialize)]
struct CartHeader {
    version: i32,
    #[serde(default, skip_serializing_if = "Choices::are_none")]
    choices: Choices,
    #[serde(rename = "changed_at")]
    used_at: Option<DateTime<Utc>>,
    /// When the contents last changed, if that is not `used_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    updated_at: Option<DateTime<Utc>>,
    expires_at: Option<DateTime<Utc>>,
    ordered_version: i32,
    source: Option<Source>,
}

impl GuestCart {
    pub fn exists(&self) -> bool {
        self.expires_at.is_some()
    }

    /// Replaces the lines and the choices, and raises the version if they differ.
    pub fn set(&mut self, lines: Vec<Line>, choices: Choices) {
        if let Some(changed) = self.contents.with(lines, choices) {
            self.contents = changed;
        }
    }

    /// The merges whose lines the guest may still ask back, as far as the cart can tell.
    pub fn open_restore_offers(&self) -> Vec<MergeId> {
        let open = self.restorable.iter().filter(|(_, until)| clock::now() < **until);
        open.map(|(id, _)| *id).filter(|id| !self.restores.contains_key(id)).collect()
    }

    pub(super) fn from_fields(fields: &HashMap<String, String>) -> Result<Self> {
        let mut cart = Self::default();
        let merge_id = |id: &str| id.parse::<MergeId>().map_err(Error::internal);
        for (field, value) in fields {
            match field.split_once(':').unwrap_or((field, "")) {
                ("head", _) => {
                    let header: CartHeader = serde_json::from_str(value)
                        .or_else(|_| released::guest_cart_header(value))?;
                    cart.contents.version = header.version;
                    cart.contents.choices = header.choices;
                    cart.contents.changed_at = header.updated_at.or(header.used_at);
                    cart.used_at = header.used_at;
                    cart.expires_at = header.expires_at;
                    cart.ordered_version = header.ordered_version;
                    cart.source = header.source;
                }
                ("line", _) => cart.contents.lines.push(serde_json::from_str(value)?),
                ("claim", id) => {
                    cart.claims.insert(merge_id(id)?, serde_json::from_str(value)?);
                }
                ("restore", id) => {
                    cart.restores.insert(merge_id(id)?, serde_json::from_str(value)?);
                }
                ("restorable", id) => {
                    cart.restorable.insert(merge_id(id)?, serde_json::from_str(value)?);
                }
                _ => {}
            }
        }
        line::sort(&mut cart.contents.lines);
        Ok(cart)
    }

    pub(super) fn to_fields(&self) -> Result<Vec<(String, String)>> {
        let header = CartHeader {
            version: self.contents.version,
            choices: self.contents.choices.clone(),
            used_at: self.used_at,
            updated_at: self.contents.changed_at.filter(|at| Some(*at) != self.used_at),
            expires_at: self.expires_at,
            ordered_version: self.ordered_version,
            source: self.source,
        };
        let mut fields = vec![
            ("revision".to_owned(), Uuid::new_v4().to_string()),
            ("head".to_owned(), serde_json::to_string(&header)?),
        ];
        for line in &self.contents.lines {
            fields.push((format!("line:{}", line.id()), serde_json::to_string(line)?));
        }
        for (merge, lines) in &self.claims {
            fields.push((format!("claim:{merge}"), serde_json::to_string(lines)?));
        }
        for (merge, version) in &self.restores {
            fields.push((format!("restore:{merge}"), version.to_string()));
        }
        for (merge, until) in &self.restorable {
            fields.push((format!("restorable:{merge}"), serde_json::to_string(until)?));
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cart_from_before_guest_checkout_has_no_ordered_version() {
        let head = r#"{"version":3,"changed_at":null,"expires_at":"2030-01-01T00:00:00Z"}"#;
        let cart = GuestCart::from_fields(&HashMap::from([("head".into(), head.into())])).unwrap();

        assert!(cart.exists());
        assert_eq!(cart.contents.version, 3);
        assert_eq!(cart.ordered_version, 0);
    }
}
