//! Reads the queued messages about orders that earlier releases wrote.

use crate::common::ids::CustomerId;

/// The default for `OrdersChanged::customers`, which Rushcart 0.1 did not write. An empty list is
/// safe: the upgrade closed every subscription, so subscribers have read their orders again since.
pub fn no_customers() -> Vec<CustomerId> {
    Vec::new()
}
