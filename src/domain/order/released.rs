//! Reads the queued messages about orders that earlier releases wrote.

use crate::common::ids::CustomerId;

/// An `OrdersChanged` of Rushcart 0.1 names no customers. None needs waking, since whoever follows
/// a customer's orders has read them afresh since the upgrade.
pub fn no_customers() -> Vec<CustomerId> {
    Vec::new()
}
