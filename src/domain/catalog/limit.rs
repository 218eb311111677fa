//! The rule of `maxPerCustomer`, for carts, checkouts and late payments. It does no I/O.
//!
//! A limit counts the units of its product's whole group, or of the product alone if it has none. It
//! neither counts nor refuses an order from before its `limit_from`.

use chrono::{DateTime, Utc};

use super::{Product, ProductRow};
use crate::common::error::{UserError, UserErrorCode};

/// Some units of one product.
#[derive(Clone, Copy)]
pub struct Units<'a> {
    pub sku: &'a str,
    pub group: Option<&'a str>,
    pub quantity: i32,
}

/// The most units that one customer may have, as one product states it.
pub struct PurchaseLimit<'a> {
    sku: &'a str,
    name: &'a str,
    group: Option<&'a str>,
    max: i32,
}

/// Carts go by the cached product and orders by its locked row. Both have the fields of a limit.
macro_rules! with_limit {
    ($product:ty) => {
        impl $product {
            /// The limit on an order that is placed `at` this time.
            pub fn limit(&self, at: DateTime<Utc>) -> Option<PurchaseLimit<'_>> {
                let Self { sku, name, group, .. } = self;
                let max = self.max_per_customer.filter(|_| self.limit_from <= Some(at))?;
                Some(PurchaseLimit { sku, name, group: group.as_deref(), max })
            }

            pub fn units(&self, quantity: i32) -> Units<'_> {
                Units { sku: &self.sku, group: self.group.as_deref(), quantity }
            }
        }
    };
}

with_limit!(Product);
with_limit!(ProductRow);

impl PurchaseLimit<'_> {
    /// Checks that a customer who has `ordered` may have `wanted` too. Both may include units that
    /// the limit does not count. A refusal says how many of this SKU fit beside all the others.
    pub fn check(&self, wanted: &[Units<'_>], ordered: &[Units<'_>]) -> Result<(), UserError> {
        let Self { sku, name, max, .. } = *self;
        let ordered = self.count(ordered.iter());
        let of_others = self.count(wanted.iter().filter(|units| units.sku != sku));
        let room = max.saturating_sub(ordered).saturating_sub(of_others).max(0);
        if self.count(wanted.iter().filter(|units| units.sku == sku)) <= room {
            return Ok(());
        }
        let scope = if self.group.is_some() { ", in all its variants together" } else { "" };
        let mut message = format!("{name} is limited to {max} per customer{scope}.");
        if ordered > 0 {
            message += &format!(" You have ordered {ordered} already.");
        }
        Err(UserErrorCode::LimitExceeded.because(message).for_sku(sku).with_available(room))
    }

    /// The refusal for a guest, who could otherwise order as any number of people.
    pub fn needs_account(&self) -> UserError {
        let Self { sku, name, max, .. } = *self;
        let message = format!("{name} is limited to {max} per customer. Sign in to order it.");
        UserErrorCode::NotEligible.because(message).for_sku(sku)
    }

    fn count<'a>(&self, all: impl Iterator<Item = &'a Units<'a>>) -> i32 {
        let counted = all.filter(|units| {
            units.sku == self.sku || (self.group.is_some() && units.group == self.group)
        });
        counted.map(|units| units.quantity).fold(0, i32::saturating_add)
    }
}
