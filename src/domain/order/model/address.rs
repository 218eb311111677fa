//! An order's shipping address. Rushcart checks its shape and passes it on to the shop.

use serde::{Deserialize, Serialize};

use crate::common::error::{UserError, UserErrors, check_count, check_text};

const MAX_TEXT_CHARS: usize = 255;
const MAX_ADDRESS_LINES: usize = 5;

/// The countries whose addresses have no field for a city in Google's libaddressinput, and the
/// countries and territories that are a single city: HK, MC and VA.
const CITY_IS_OPTIONAL_IN: [&str; 10] =
    ["AE", "GI", "HK", "JP", "KY", "MC", "MO", "NR", "SG", "VA"];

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

    /// Writes the address without its phone number, as in `Ann, 1 High St, LS1 1AA Leeds, GB`.
    pub fn in_one_line(&self) -> String {
        let town = format!("{} {}", self.postal_code.as_deref().unwrap_or_default(), self.city);
        let mut parts = vec![self.name.as_str()];
        parts.extend(self.lines.iter().map(String::as_str));
        parts.extend([town.trim(), self.region.as_deref().unwrap_or_default(), &self.country_code]);
        parts.retain(|part| !part.is_empty());
        parts.join(", ")
    }

    /// Drops blank optional fields and lines, and validates the rest. `path` is the address's field
    /// path in the input, for use in errors.
    pub fn normalize(&mut self, path: &str, user_errors: &mut UserErrors) {
        let is_blank = |text: &str| text.trim().is_empty();
        let mut check = |field: &str, text: &str| {
            user_errors.check(check_text(format_args!("{path}.{field}"), text, MAX_TEXT_CHARS));
        };
        check("name", &self.name);
        self.country_code.make_ascii_uppercase();
        if is_blank(&self.city) && CITY_IS_OPTIONAL_IN.contains(&self.country_code.as_str()) {
            self.city.clear();
        } else {
            check("city", &self.city);
        }
        for (field, text) in [
            ("region", &mut self.region),
            ("postalCode", &mut self.postal_code),
            ("phone", &mut self.phone),
        ] {
            text.take_if(|text| is_blank(text));
            if let Some(text) = text {
                check(field, text);
            }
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
        // Kosovo has no code in the standard, and carriers use XK.
        let is_known =
            self.country_code == "XK" || self.country_code.parse::<iso_currency::Country>().is_ok();
        if !is_known || self.country_code.is_empty() {
            let rule = "must be an ISO 3166-1 alpha-2 code, such as DE";
            user_errors.push(UserError::breaks_rule(format_args!("{path}.countryCode"), rule));
        }
    }
}
