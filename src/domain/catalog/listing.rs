//! What a storefront shows of a product, besides its name and price.

use serde::{Deserialize, Serialize};

use crate::common::{attribute::Attribute, money::Amount};

/// This is stored as JSON, which leaves out whatever is not set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What tells the product from the others of its group, such as its size.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<Attribute>,
    /// A higher price to show struck through, in the shop's default currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compare_at_price: Option<Amount>,
}
