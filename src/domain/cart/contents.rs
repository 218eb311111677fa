//! What a cart stores: its lines, and what the shopper has chosen for the cart as a whole.

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use super::line::{self, Line};
use crate::common::{
    attribute::{self, Attribute},
    clock,
    error::{UserError, UserErrorCode},
    money::{Amount, Currency},
};

/// The most text that the attributes of a cart and of its lines can have together.
pub const MAX_ATTRIBUTE_BYTES: usize = 32 * 1_024;

/// What the shopper has chosen for the cart as a whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    /// This is `None` for the shop's default currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount_code: Option<String>,
}

impl Choices {
    pub fn are_none(&self) -> bool {
        *self == Self::default()
    }

    /// What stays behind when the attributes and the code move into an order.
    pub fn only_currency(&self) -> Self {
        Self { currency: self.currency, ..Self::default() }
    }

    /// Drops the attributes and the code that have moved elsewhere. Those that the shopper has
    /// changed since then stay.
    pub fn without(&self, attributes: &[Attribute], discount_code: Option<&str>) -> Self {
        let mut rest = self.clone();
        rest.attributes.retain(|attribute| !attributes.contains(attribute));
        rest.discount_code.take_if(|code| Some(code.as_str()) == discount_code);
        rest
    }
}

/// A cart's lines and choices, and a version that grows with every change to them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub version: i32,
    pub lines: Vec<Line>,
    #[serde(default, skip_serializing_if = "Choices::are_none")]
    pub choices: Choices,
    /// When the cart reached this version. It is `None` for a cart that was never changed, and for
    /// one whose last change was made by a release that kept no time.
    pub changed_at: Option<DateTime<Utc>>,
}

impl Contents {
    /// The lines that checkout would order.
    pub fn selected(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.selected)
    }

    /// Refuses a caller who names another version of the cart than this one.
    pub fn check_version(&self, expected: Option<i32>) -> Result<(), UserError> {
        let Some(expected) = expected.filter(|expected| *expected != self.version) else {
            return Ok(());
        };
        let message = format!("The cart is at version {}, not {expected}.", self.version);
        Err(UserErrorCode::VersionConflict.because(message).at("expectedVersion"))
    }

    pub fn currency(&self, shop_default: Currency) -> Currency {
        self.choices.currency.unwrap_or(shop_default)
    }

    /// The unit price that the shopper last saw for this line, if that was in the cart's currency.
    pub fn price_when_added(&self, line: &Line) -> Option<Amount> {
        (line.currency == self.choices.currency).then_some(line.price)
    }

    /// The text that counts towards [`MAX_ATTRIBUTE_BYTES`].
    pub fn attribute_bytes(&self) -> usize {
        attribute_bytes(&self.lines, &self.choices)
    }

    /// Returns the cart's next version with these lines and choices, or `None` if it would not
    /// change.
    pub fn with(&self, mut lines: Vec<Line>, choices: Choices) -> Option<Self> {
        line::sort(&mut lines);
        (lines != self.lines || choices != self.choices).then(|| Self {
            version: self.version.saturating_add(1),
            lines,
            choices,
            // Postgres would round a finer time, and the cached cart must equal the stored one.
            changed_at: Some(clock::now().trunc_subsecs(3)),
        })
    }
}

pub fn attribute_bytes(lines: &[Line], choices: &Choices) -> usize {
    let of_lines: usize = lines.iter().map(|line| attribute::text_bytes(&line.attributes)).sum();
    of_lines + attribute::text_bytes(&choices.attributes)
}
