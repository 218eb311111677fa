//! Whose orders a caller may read and change.

use crate::{common::ids::CustomerId, domain::audit_log::Actor};

/// The orders that a caller does not reach are treated as if they did not exist.
#[derive(Clone)]
pub enum Access {
    Customer(CustomerId),
    Admin(Actor),
}

impl Access {
    pub(super) fn admin(&self) -> Option<&Actor> {
        match self {
            Self::Customer(_) => None,
            Self::Admin(actor) => Some(actor),
        }
    }

    /// Whether the caller reaches the orders of this customer.
    pub(super) fn reaches(&self, customer_id: CustomerId) -> bool {
        match self {
            Self::Customer(id) => *id == customer_id,
            Self::Admin(_) => true,
        }
    }
}
