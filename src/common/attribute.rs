//! The shop's own data on a cart, a line or an order. Rushcart checks its shape and passes it on.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};

use super::error::{UserError, UserErrors, check_count, check_text};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Attribute {
    pub key: String,
    pub value: String,
}

impl Attribute {
    pub fn text_bytes(&self) -> usize {
        self.key.len() + self.value.len()
    }
}

/// Writes `Size: M`.
impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.value)
    }
}

pub fn text_bytes(attributes: &[Attribute]) -> usize {
    attributes.iter().map(Attribute::text_bytes).sum()
}

/// Whether two lists hold the same attributes, in any order. Neither may have a key twice.
pub fn are_same(these: &[Attribute], those: &[Attribute]) -> bool {
    these.len() == those.len() && these.iter().all(|attribute| those.contains(attribute))
}

/// The attributes of `list` whose keys `taken` lacks.
pub fn with_other_keys<'a>(
    list: &'a [Attribute],
    taken: &'a [Attribute],
) -> impl Iterator<Item = &'a Attribute> {
    list.iter().filter(|attribute| taken.iter().all(|other| other.key != attribute.key))
}

/// How much one list of attributes may hold.
pub struct AttributeLimits {
    pub count: usize,
    pub key_chars: usize,
    pub value_chars: usize,
}

impl AttributeLimits {
    /// The limits for an order, and for the cart that it comes from.
    pub const OF_ORDER: Self = Self { count: 50, key_chars: 255, value_chars: 2_000 };
    /// The limits for one line of a cart, a product's options and an entry in a draw.
    pub const OF_LINE: Self = Self { count: 10, key_chars: 64, value_chars: 500 };

    /// Adds a user error for each fault in the list. `path` is the list's field path in the input.
    pub fn check(&self, path: &str, attributes: &[Attribute], user_errors: &mut UserErrors) {
        if user_errors.check(check_count(path, attributes, self.count)).is_none() {
            return;
        }
        let mut keys = HashSet::new();
        for (index, Attribute { key, value }) in attributes.iter().enumerate() {
            let key_field = format!("{path}.{index}.key");
            user_errors.check(check_text(&key_field, key, self.key_chars));
            if !keys.insert(key) {
                user_errors.push(UserError::invalid(key_field, "This key is in the list twice."));
            }
            // A gift note may be empty, or have several lines.
            if value.chars().count() > self.value_chars || value.contains('\0') {
                let rule = format!("must have at most {} characters, and no NUL", self.value_chars);
                user_errors
                    .push(UserError::breaks_rule(format_args!("{path}.{index}.value"), rule));
            }
        }
    }
}
