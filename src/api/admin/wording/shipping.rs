//! Says how an order's shipping stands.

use crate::{
    api::admin::format::Grouped,
    domain::order::{FulfillmentStatus, Order, Standing},
};

impl Order {
    /// The text of the order's badge. An order that is unpaid, or of which nothing is known, has none.
    pub(in crate::api::admin) fn shipping_in_words(&self) -> Option<&'static str> {
        match self.fulfillment_status {
            FulfillmentStatus::Due if self.due_in_doubt => Some("Check before shipping"),
            FulfillmentStatus::Due if self.parcels.is_empty() => Some("To ship"),
            FulfillmentStatus::Due => Some("Partly shipped"),
            FulfillmentStatus::Fulfilled => Some("Shipped"),
            FulfillmentStatus::NotDue => match self.standing() {
                Standing::Unpaid => None,
                Standing::PaidBeforeUpgrade if self.can_take_a_parcel() => None,
                _ => Some("Nothing to ship"),
            },
        }
    }

    /// Says how much is due, or why nothing is.
    pub(in crate::api::admin) fn what_is_due(&self) -> String {
        match (self.standing(), self.units_due()) {
            (Standing::Unpaid, _) => "nothing is due before payment".into(),
            (Standing::MoneyBack, _) => "nothing is due, as the money has gone back".into(),
            (Standing::Erased, _) => "nothing is due, as the customer is erased".into(),
            (Standing::PaidBeforeUpgrade, _) => "paid before Rushcart recorded parcels".into(),
            (Standing::Paid, 0) => "every unit is sent or refunded".into(),
            (Standing::Paid, due) => format!("{} to ship", due.of("unit")),
        }
    }
}
