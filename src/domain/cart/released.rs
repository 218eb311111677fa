//! Reads the guest carts that Rushcart 0.1 stored in Redis. The next change to such a cart stores
//! it in the current form.
//!
//! The guest budget never counted these carts, and counts each from that change on.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Reads a cart's `head` field that lacks `ordered_version`. Guests could not check out in 0.1, so
/// no version of such a cart has been ordered.
pub(super) fn guest_cart_header<Header: DeserializeOwned>(
    json: &str,
) -> serde_json::Result<Header> {
    let mut header: Map<String, Value> = serde_json::from_str(json)?;
    header.entry("ordered_version").or_insert(0.into());
    serde_json::from_value(header.into())
}
