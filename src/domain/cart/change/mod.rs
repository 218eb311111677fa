//! The rules for changing a cart. They need no I/O, and are the same for guests and customers.
//!
//! `input` is what a shopper asks for, and `draft` carries it out on a copy of the cart.

mod draft;
mod input;
#[cfg(test)]
mod tests;

use self::draft::Draft;
pub use self::input::{CartChange, LineAddition, LineName, LineUpdate};
use super::Contents;
use crate::{
    common::{error::Result, money::Currency},
    domain::catalog::Product,
    infra::{cache::Found, db::idempotency::IdempotencyKey},
};

/// A change, with all that is needed to apply it without further I/O.
pub(super) struct PreparedChange {
    pub change: CartChange,
    pub products: Found<Product>,
    pub shop_currency: Currency,
    pub expected_version: Option<i32>,
    pub key: Option<IdempotencyKey>,
}

impl PreparedChange {
    /// Returns the cart after the change, or `None` if it stays as it is. If any line is refused,
    /// the whole change is.
    pub fn apply(&self, cart: &Contents) -> Result<Option<Contents>> {
        cart.check_version(self.expected_version)?;
        let mut draft = Draft::new(cart, &self.products);
        match &self.change {
            CartChange::Add(additions) => draft.add_all(additions)?,
            CartChange::Update(updates) => draft.update_all(updates)?,
            CartChange::Remove { skus, ids } => draft.remove(skus, ids),
            CartChange::Clear => draft.lines.clear(),
            CartChange::SetAttributes(attributes) => draft.set_attributes(attributes)?,
            CartChange::SetCurrency(currency) => {
                draft.set_currency((*currency != self.shop_currency).then_some(*currency));
            }
            CartChange::SetDiscountCode(code) => draft.choices.discount_code.clone_from(code),
        }
        Ok(draft.finish())
    }
}
