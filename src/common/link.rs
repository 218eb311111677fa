//! Checks web addresses: the links that a storefront will put into an `href` or a `src` as they
//! are, and the URLs of settings.

use std::fmt::Display;

use url::Url;

use super::error::{UserError, check_text};

const MAX_CHARS: usize = 2_048;

/// Accepts an `http` or `https` address, or a path on the storefront's own site.
pub fn check_link(field: impl Display, link: &str) -> Result<(), UserError> {
    check_text(&field, link, MAX_CHARS)?;
    // Browsers read `//` as the start of another site's address.
    let is_path = link.starts_with('/') && !link.starts_with("//");
    if !is_path && !is_web_address(link) {
        let rule = "must be an http or https address, or a path that starts with one slash";
        return Err(UserError::breaks_rule(field, rule));
    }
    check_encoding(field, link)
}

/// Accepts only an `http` or `https` address.
pub fn check_web_address(field: impl Display, link: &str) -> Result<(), UserError> {
    check_text(&field, link, MAX_CHARS)?;
    if !is_web_address(link) {
        return Err(UserError::breaks_rule(field, "must be an http or https address"));
    }
    check_encoding(field, link)
}

/// Parses an `http` or `https` URL.
pub fn parse_web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn is_web_address(link: &str) -> bool {
    let scheme = link.split_once("://").map_or("", |(scheme, _)| scheme);
    ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)) && Url::parse(link).is_ok()
}

/// Browsers read a backslash as a slash, and the other signs can end an HTML attribute.
fn check_encoding(field: impl Display, link: &str) -> Result<(), UserError> {
    if link.contains(|sign: char| sign.is_whitespace() || "\\\"<>".contains(sign)) {
        let rule = "must have its spaces, backslashes, quotes and angle brackets percent-encoded";
        return Err(UserError::breaks_rule(field, rule));
    }
    Ok(())
}
