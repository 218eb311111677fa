//! Reads the queued messages about orders that earlier releases wrote.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::common::ids::CustomerId;

/// The default for `OrdersChanged::customers`, which Rushcart 0.1 did not write. An empty list is
/// safe: the upgrade closed every subscription, so subscribers have read their orders again since.
pub fn no_customers() -> Vec<CustomerId> {
    Vec::new()
}

/// Reads `CartsOrdered::versions`. Rushcart 0.2 sent a message for each guest, with only their id.
/// No cart has reached the version that stands in, so the guest's orders are looked up.
pub fn ordered_versions<'de, D: Deserializer<'de>>(
    stored: D,
) -> Result<BTreeMap<String, i32>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Versions(BTreeMap<String, i32>),
        GuestId(String),
    }
    Ok(match Stored::deserialize(stored)? {
        Stored::Versions(versions) => versions,
        Stored::GuestId(id) => BTreeMap::from([(id, i32::MAX)]),
    })
}
