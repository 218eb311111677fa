//! Whose orders a caller may read and change.

use crate::{common::ids::CustomerId, domain::audit_log::Actor};

/// Who is asking. A customer can access only their own orders, and an admin can access all. An
/// order that the caller cannot access is treated as if it did not exist.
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

    /// Whether the caller may access this customer's orders.
    pub(super) fn reaches(&self, customer_id: CustomerId) -> bool {
        match self {
            Self::Customer(id) => *id == customer_id,
            Self::Admin(_) => true,
        }
    }
}
