//! What a storefront shows of a product, besides its name and price.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::common::{
    attribute::Attribute,
    error::{UserError, check_text},
    money::Amount,
};

const MAX_LINK_CHARS: usize = 2_048;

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

/// Checks that a storefront can put `link` into an `href` or a `src` as it is.
pub(super) fn check_link(field: impl Display, link: &str) -> Result<(), UserError> {
    check_text(&field, link, MAX_LINK_CHARS)?;
    // Browsers read a backslash as a slash, and `//` as the start of another site's address.
    let is_path = link.starts_with('/') && !link.starts_with("//");
    let rule = if !is_path && !is_web_address(link) {
        "must be an http or https address, or a path that starts with one slash"
    } else if link.contains(|sign: char| sign.is_whitespace() || "\\\"<>".contains(sign)) {
        "must have its spaces, backslashes, quotes and angle brackets percent-encoded"
    } else {
        return Ok(());
    };
    Err(UserError::breaks_rule(field, rule))
}

fn is_web_address(link: &str) -> bool {
    let scheme = link.split_once("://").map_or("", |(scheme, _)| scheme);
    ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)) && Url::parse(link).is_ok()
}
