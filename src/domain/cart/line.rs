//! A line of a cart: some units of one SKU with one set of attributes. Its JSON form is kept in
//! Postgres and in Redis.

use serde::{Deserialize, Serialize};

use crate::common::{
    attribute::{self, Attribute},
    ids::{LineId, Sku},
    money::{Amount, Currency},
};

pub const MAX_LINES: usize = 250;
/// The most units that a cart can hold of one SKU, over all of its lines.
pub const MAX_QUANTITY: i32 = 999;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub sku: Sku,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    /// The product's name when the shopper last changed the line.
    pub name: String,
    /// The product's unit price when the shopper last changed the line or the cart's currency.
    pub price: Amount,
    /// The currency of `price`, or `None` for the shop's default. It is not the cart's if the line
    /// came from a cart in another currency, or if its product had no price in the cart's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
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

    /// Whether this is the line for that SKU with those attributes. It says the same as comparing
    /// ids, without the cost of hashing.
    pub fn is_for(&self, sku: &str, attributes: &[Attribute]) -> bool {
        *self.sku == *sku && attribute::are_same(&self.attributes, attributes)
    }

    /// Whether the two would be one line if they were in one cart.
    pub fn is_like(&self, other: &Self) -> bool {
        self.is_for(&other.sku, &other.attributes)
    }

    pub fn has_id(&self, id: &str) -> bool {
        id.starts_with(&*self.sku) && *self.id() == *id
    }
}

pub(super) fn sort(lines: &mut [Line]) {
    lines.sort_by(|a, b| {
        (a.position, &a.sku, &a.attributes).cmp(&(b.position, &b.sku, &b.attributes))
    });
}

/// The position that puts a new line after all of these.
pub fn next_position(lines: &[Line]) -> i32 {
    lines.iter().map(|line| line.position.saturating_add(1)).max().unwrap_or(0)
}

/// Adds up the units in all lines of this SKU.
pub fn units_of(lines: &[Line], sku: &str) -> i32 {
    let of_sku = lines.iter().filter(|line| *line.sku == *sku);
    of_sku.map(|line| line.quantity).fold(0, i32::saturating_add)
}
