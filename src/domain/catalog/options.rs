//! A product's options as one line of text, for a cell of a file and a field of a form.
//!
//! The usual form is `Size: M | Colour: Moss`. Options that it cannot hold exactly, such as a value
//! with a vertical bar, are written as the JSON of the API's list.

use crate::common::{attribute::Attribute, error::UserError};

pub fn to_text(options: &[Attribute]) -> String {
    let pairs = options.iter().map(|Attribute { key, value }| format!("{key}: {value}"));
    let plain = Vec::from_iter(pairs).join(" | ");
    if !plain.contains(char::is_control) && parse(&plain).as_deref() == Some(options) {
        plain
    } else {
        serde_json::json!(options).to_string()
    }
}

/// Reads what [`to_text`] writes. An error is at the field `options`.
pub fn from_text(text: &str) -> Result<Vec<Attribute>, UserError> {
    let rule = "must be written as in Size: M | Colour: Moss";
    parse(text).ok_or_else(|| UserError::breaks_rule("options", rule))
}

fn parse(text: &str) -> Option<Vec<Attribute>> {
    if text.starts_with("[{") {
        return serde_json::from_str(text).ok();
    }
    let option = |pair: &str| {
        let (key, value) = pair.split_once(':')?;
        Some(Attribute { key: key.trim().into(), value: value.trim().into() })
    };
    text.split('|').filter(|pair| !pair.trim().is_empty()).map(option).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn any_options_read_back_from_their_trimmed_text(
            pairs in prop::collection::vec(("[a:| \\[{]{1,4}", "[a:|\" \n]{0,4}"), 0..4),
        ) {
            let options = Vec::from_iter(pairs.into_iter().map(|(key, value)| Attribute { key, value }));
            prop_assert_eq!(from_text(to_text(&options).trim()), Ok(options));
        }
    }
}
