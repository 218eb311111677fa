//! The shop's own data on an order. Rushcart checks its shape and passes it on.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::common::error::{UserError, UserErrors, check_count, check_text};

const MAX_ATTRIBUTES: usize = 50;
const MAX_KEY_CHARS: usize = 255;
const MAX_VALUE_CHARS: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub key: String,
    pub value: String,
}

impl Attribute {
    pub fn text_bytes(&self) -> usize {
        self.key.len() + self.value.len()
    }
}

/// Adds a user error for each fault in the list. `path` is the list's field path in the input.
pub fn check_attributes(path: &str, attributes: &[Attribute], user_errors: &mut UserErrors) {
    if user_errors.check(check_count(path, attributes, MAX_ATTRIBUTES)).is_none() {
        return;
    }
    let mut keys = HashSet::new();
    for (index, Attribute { key, value }) in attributes.iter().enumerate() {
        user_errors.check(check_text(format_args!("{path}.{index}.key"), key, MAX_KEY_CHARS));
        if !keys.insert(key) {
            user_errors.push(UserError::invalid(
                format_args!("{path}.{index}.key"),
                "This key is in the list twice.",
            ));
        }
        // A gift note may be empty, or have several lines.
        if value.chars().count() > MAX_VALUE_CHARS || value.contains('\0') {
            let rule = format!("must have at most {MAX_VALUE_CHARS} characters, and no NUL");
            user_errors.push(UserError::breaks_rule(format_args!("{path}.{index}.value"), rule));
        }
    }
}
