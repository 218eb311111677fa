//! What a cart stores. The JSON form of a line is kept in Postgres and in Redis.

use serde::{Deserialize, Serialize};

use crate::common::{
    attribute::Attribute,
    ids::{LineId, Sku},
    money::{Amount, Currency},
};

pub const MAX_LINES: usize = 250;
/// The most units that one line can hold.
pub const MAX_QUANTITY: i32 = 999;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub sku: Sku,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    /// The product's name when the shopper last changed the line.
    pub name: String,
    /// The product's unit price when the shopper last changed the line.
    pub price: Amount,
    pub quantity: i32,
    /// Whether checkout takes this line.
    pub selected: bool,
    /// Lines are shown in the order of their positions. Undoing a merge gives a restored line its
    /// old position.
    pub position: i32,
}

impl Line {
    pub fn id(&self) -> LineId {
        LineId::new(&self.sku, &self.attributes)
    }
}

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

/// A cart's lines and choices, and a version that grows with every change to them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub version: i32,
    pub lines: Vec<Line>,
    pub choices: Choices,
}

impl Contents {
    /// The lines that checkout would order.
    pub fn selected(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.selected)
    }

    /// Returns the cart's next version with these lines, or `None` if its lines would not change.
    pub fn with_lines(&self, mut lines: Vec<Line>) -> Option<Self> {
        sort(&mut lines);
        (lines != self.lines).then(|| Self {
            version: self.version.saturating_add(1),
            lines,
            choices: self.choices.clone(),
        })
    }
}

pub(super) fn sort(lines: &mut [Line]) {
    lines.sort_by(|a, b| (a.position, &a.sku).cmp(&(b.position, &b.sku)));
}

/// The position that puts a new line after all of these.
pub fn next_position(lines: &[Line]) -> i32 {
    lines.iter().map(|line| line.position.saturating_add(1)).max().unwrap_or(0)
}
