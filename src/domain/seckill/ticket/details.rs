//! What an entrant gives for the order that they may win. It is personal data.
//!
//! Its JSON is stored in Postgres, so its names must not change.

use serde::{Deserialize, Serialize};

use crate::{
    common::{
        attribute::{Attribute, AttributeLimits},
        error::{Result, UserErrors},
    },
    domain::order::Address,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntryDetails {
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

impl EntryDetails {
    /// Validates and normalizes the input. Returns `None` if there is nothing to store.
    pub fn check(mut self) -> Result<Option<Self>> {
        let mut user_errors = UserErrors::default();
        if let Some(address) = &mut self.shipping_address {
            address.normalize("shippingAddress", &mut user_errors);
        }
        // A draw can have a million entries, so each may hold far less than an order.
        AttributeLimits::OF_LINE.check("attributes", &self.attributes, &mut user_errors);
        user_errors.finish()?;
        Ok((self != Self::default()).then_some(self))
    }
}
