//! What a shopper sends with a checkout.

use rust_decimal::Decimal;
use serde::Serialize;

use crate::{
    common::{
        attribute::{self, Attribute, AttributeLimits},
        error::{Result, UserError, UserErrorCode, UserErrors},
        money::{Amount, Currency, Money},
    },
    domain::order::Address,
};

pub struct Checkout {
    pub idempotency_key: String,
    pub expected_total: Option<Decimal>,
    pub expected_currency_code: Option<String>,
    pub expected_version: Option<i32>,
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

/// A [`Checkout`] that has been validated and normalized.
#[derive(Clone)]
pub struct ValidCheckout {
    pub idempotency_key: String,
    pub expected: Expected,
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

/// What the shopper saw, as far as they have said.
#[derive(Clone, Copy)]
pub struct Expected {
    total: Option<Decimal>,
    currency: Option<Currency>,
    pub cart_version: Option<i32>,
}

impl Expected {
    pub fn check(self, total: Money) -> Result<(), UserError> {
        let field = if self.currency.is_some_and(|expected| expected != total.currency) {
            "expectedCurrencyCode"
        } else if self.total.is_some_and(|expected| expected != total.decimal()) {
            "expectedTotal"
        } else {
            return Ok(());
        };
        Err(UserErrorCode::TotalChanged.because(format!("The total is now {total}.")).at(field))
    }

    fn to_fingerprint(self, default_currency: Currency) -> ExpectedInKey {
        let Self { total, currency, cart_version } = self;
        let in_default = total.map(|total| default_currency.total("expectedTotal", total));
        match (currency, cart_version, in_default.transpose()) {
            (None, None, Ok(minor_units)) => ExpectedInKey::InDefaultCurrency(minor_units),
            _ => {
                let total = total.map(|total| total.normalize().to_string());
                ExpectedInKey::Other { total, currency, cart_version }
            }
        }
    }
}

/// An [`Expected`] as an idempotency key's fingerprint has it.
#[derive(Serialize)]
#[serde(untagged)]
enum ExpectedInKey {
    InDefaultCurrency(Option<Amount>),
    Other {
        total: Option<String>,
        currency: Option<Currency>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cart_version: Option<i32>,
    },
}

impl Checkout {
    /// Whether only the cart can tell if `expected_total` is an amount: the input names no
    /// currency, and it is no amount of the default one.
    pub(super) fn needs_carts_currency(&self, default_currency: Currency) -> bool {
        let is_no_amount = |total| default_currency.total("expectedTotal", total).is_err();
        self.expected_currency_code.is_none() && self.expected_total.is_some_and(is_no_amount)
    }

    /// Validates the input, with its total in `currency` unless it names another. `user_errors`
    /// holds any errors that the caller has already found, and they are returned together with
    /// those found here.
    pub(super) fn check(
        self,
        currency: Currency,
        mut user_errors: UserErrors,
    ) -> Result<ValidCheckout> {
        let Self { idempotency_key, mut shipping_address, attributes, .. } = self;
        let named =
            self.expected_currency_code.map(|code| Currency::parse("expectedCurrencyCode", &code));
        let named = user_errors.check(named.transpose());
        if let (Some(total), Some(named)) = (self.expected_total, named) {
            user_errors.check(named.unwrap_or(currency).total("expectedTotal", total));
        }
        let expected = Expected {
            total: self.expected_total,
            currency: named.flatten(),
            cart_version: self.expected_version,
        };
        if let Some(address) = &mut shipping_address {
            address.normalize("shippingAddress", &mut user_errors);
        }
        AttributeLimits::OF_ORDER.check("attributes", &attributes, &mut user_errors);
        user_errors.finish()?;
        Ok(ValidCheckout { idempotency_key, expected, shipping_address, attributes })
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
    pub fn fields_to_fingerprint(&self, default_currency: Currency) -> impl Serialize {
        (self.expected.to_fingerprint(default_currency), &self.shipping_address, &self.attributes)
    }
}

pub fn cart_empty() -> UserError {
    UserErrorCode::CartEmpty.because("The cart has no selected lines.")
}
