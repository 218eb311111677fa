//! What a shopper sends with a checkout.

use rust_decimal::Decimal;
use serde::Serialize;

use crate::{
    common::{
        attribute::{self, Attribute, AttributeLimits},
        error::{Result, UserError, UserErrorCode, UserErrors},
        money::{Amount, Currency},
    },
    domain::order::Address,
};

pub struct Checkout {
    pub idempotency_key: String,
    pub expected_total: Option<Decimal>,
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

/// A [`Checkout`] that has been validated and normalized.
#[derive(Clone)]
pub struct ValidCheckout {
    pub idempotency_key: String,
    pub expected_total: Option<Amount>,
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

impl Checkout {
    /// Validates the input. `user_errors` holds any errors that the caller has already found, and
    /// they are returned together with those found here.
    pub(super) fn check(
        self,
        currency: Currency,
        mut user_errors: UserErrors,
    ) -> Result<ValidCheckout> {
        let Self { idempotency_key, expected_total, mut shipping_address, attributes } = self;
        let expected_total = expected_total
            .and_then(|total| user_errors.check(currency.total("expectedTotal", total)));
        if let Some(address) = &mut shipping_address {
            address.normalize("shippingAddress", &mut user_errors);
        }
        AttributeLimits::OF_ORDER.check("attributes", &attributes, &mut user_errors);
        user_errors.finish()?;
        Ok(ValidCheckout { idempotency_key, expected_total, shipping_address, attributes })
    }
}

impl ValidCheckout {
    /// The order's attributes: those of the cart, and the input's, which win on the same key.
    pub fn attributes_with(&self, of_cart: &[Attribute]) -> Result<Vec<Attribute>, UserError> {
        let kept = attribute::with_other_keys(of_cart, &self.attributes);
        let all = Vec::from_iter(kept.chain(&self.attributes).cloned());
        let most = AttributeLimits::OF_ORDER.count;
        if all.len() > most {
            let message = format!(
                "An order takes at most {most} attributes, and these make {} with the cart's.",
                all.len()
            );
            return Err(UserErrorCode::LimitExceeded.because(message).at("attributes"));
        }
        Ok(all)
    }

    /// The fields that must be the same in a retry with the same idempotency key. Stored keys hold
    /// a hash of this value as JSON, so its shape must not change.
    pub fn fields_to_fingerprint(&self) -> impl Serialize {
        (&self.expected_total, &self.shipping_address, &self.attributes)
    }
}

pub fn cart_empty() -> UserError {
    UserErrorCode::CartEmpty.because("The cart has no selected lines.")
}
