//! What a shopper attaches to an order. Rushcart checks its shape and passes it on to the shop.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::common::error::{UserError, UserErrors, check_count, check_text};

const MAX_TEXT_CHARS: usize = 255;
const MAX_ADDRESS_LINES: usize = 5;
const MAX_ATTRIBUTES: usize = 50;
const MAX_VALUE_CHARS: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub name: String,
    pub lines: Vec<String>,
    pub city: String,
    pub region: Option<String>,
    pub postal_code: Option<String>,
    pub country_code: String,
    pub phone: Option<String>,
}

impl Address {
    pub fn text_bytes(&self) -> usize {
        let Self { name, lines, city, region, postal_code, country_code, phone } = self;
        let optional = [region, postal_code, phone].into_iter().flatten();
        [name, city, country_code].into_iter().chain(lines).chain(optional).map(String::len).sum()
    }

    /// Drops the fields that a form left blank, and checks the rest. `path` leads to the address.
    pub(in crate::domain::order) fn normalize(&mut self, path: &str, user_errors: &mut UserErrors) {
        let is_blank = |text: &str| text.trim().is_empty();
        let mut check = |field: &str, text: &str| {
            user_errors.check(check_text(format_args!("{path}.{field}"), text, MAX_TEXT_CHARS));
        };
        check("name", &self.name);
        check("city", &self.city);
        for (field, text) in [
            ("region", &mut self.region),
            ("postalCode", &mut self.postal_code),
            ("phone", &mut self.phone),
        ] {
            text.take_if(|text| is_blank(text));
            text.iter().for_each(|text| check(field, text));
        }
        let numbered = self.lines.iter().enumerate().take(MAX_ADDRESS_LINES);
        for (index, line) in numbered.filter(|(_, line)| !is_blank(line)) {
            check(&format!("lines.{index}"), line);
        }
        user_errors.check(check_count(&format!("{path}.lines"), &self.lines, MAX_ADDRESS_LINES));
        self.lines.retain(|line| !is_blank(line));
        if self.lines.is_empty() {
            user_errors.push(UserError::invalid(
                format_args!("{path}.lines"),
                "An address needs at least one line.",
            ));
        }
        self.country_code.make_ascii_uppercase();
        // Kosovo has no code in the standard, and carriers use XK.
        let is_known =
            self.country_code == "XK" || self.country_code.parse::<iso_currency::Country>().is_ok();
        if !is_known || self.country_code.is_empty() {
            let message = "countryCode must be an ISO 3166-1 alpha-2 code, such as DE.";
            user_errors.push(UserError::invalid(format_args!("{path}.countryCode"), message));
        }
    }
}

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

pub(in crate::domain::order) fn check_attributes(
    path: &str,
    attributes: &[Attribute],
    user_errors: &mut UserErrors,
) {
    if user_errors.check(check_count(path, attributes, MAX_ATTRIBUTES)).is_none() {
        return;
    }
    let mut keys = HashSet::new();
    for (index, Attribute { key, value }) in attributes.iter().enumerate() {
        user_errors.check(check_text(format_args!("{path}.{index}.key"), key, MAX_TEXT_CHARS));
        if !keys.insert(key) {
            user_errors.push(UserError::invalid(
                format_args!("{path}.{index}.key"),
                "This key is in the list twice.",
            ));
        }
        // A gift note may be empty, or have several lines.
        if value.chars().count() > MAX_VALUE_CHARS || value.contains('\0') {
            let message =
                format!("value must have at most {MAX_VALUE_CHARS} characters, and no NUL.");
            user_errors.push(UserError::invalid(format_args!("{path}.{index}.value"), message));
        }
    }
}
