//! The rules for changing a cart. They need no I/O, and are the same for guests and customers.

use serde::{Serialize, Serializer};

use super::line::{Contents, Line, MAX_LINES, MAX_QUANTITY, next_position};
use crate::{
    common::error::{Result, UserError, UserErrorCode, UserErrors, check_count},
    domain::catalog::{
        Product,
        stock::{seckills_only, shortage},
    },
    infra::{cache::Found, db::idempotency::IdempotencyKey},
};

/// What a shopper asks of their cart.
///
/// An idempotency key is stored with a hash of this value's JSON. If the serialised form changes,
/// retries of earlier requests are no longer recognised.
#[derive(Serialize)]
pub enum CartChange {
    Add(Vec<LineAddition>),
    Update(Vec<LineUpdate>),
    /// Removes the lines with these SKUs.
    Remove(Vec<String>),
    Clear,
}

/// Units to add to a SKU's line, which is created if the cart lacks it.
pub struct LineAddition {
    pub sku: String,
    pub quantity: i32,
}

/// Writes `[sku, quantity]`, the form that stored idempotency keys were hashed from.
impl Serialize for LineAddition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.sku, self.quantity).serialize(serializer)
    }
}

/// New values for a line. A field that is `None` stays as it is, and a quantity of 0 removes the
/// line.
#[derive(Serialize)]
pub struct LineUpdate {
    pub sku: String,
    pub quantity: Option<i32>,
    pub selected: Option<bool>,
}

impl CartChange {
    pub(super) fn check_size(&self) -> Result<(), UserError> {
        match self {
            Self::Add(lines) => check_count("lines", lines, MAX_LINES),
            Self::Update(lines) => check_count("lines", lines, MAX_LINES),
            Self::Remove(skus) => check_count("skus", skus, MAX_LINES),
            Self::Clear => Ok(()),
        }
    }

    /// The SKUs whose products must be loaded before the change can be applied.
    pub(super) fn skus_to_price(&self) -> Vec<&str> {
        match self {
            Self::Add(lines) => lines.iter().map(|line| line.sku.as_str()).collect(),
            Self::Update(lines) => lines.iter().map(|line| line.sku.as_str()).collect(),
            Self::Remove(_) | Self::Clear => Vec::new(),
        }
    }
}

/// A change, with all that is needed to apply it without further I/O.
pub(super) struct PreparedChange {
    pub change: CartChange,
    pub products: Found<Product>,
    pub expected_version: Option<i32>,
    pub key: Option<IdempotencyKey>,
}

impl PreparedChange {
    /// Returns the cart after the change, or `None` if it stays as it is. If any line is refused,
    /// the whole change is.
    pub fn apply(&self, cart: &Contents) -> Result<Option<Contents>> {
        if let Some(expected) = self.expected_version.filter(|expected| *expected != cart.version) {
            let message = format!("The cart is at version {}, not {expected}.", cart.version);
            let conflict = UserErrorCode::VersionConflict.because(message);
            return Err(conflict.at("expectedVersion").into());
        }
        let mut lines = cart.lines.clone();
        let mut user_errors = UserErrors::default();
        match &self.change {
            CartChange::Add(additions) => {
                for (index, addition) in additions.iter().enumerate() {
                    if let Err(error) = add(&mut lines, addition, self.product(&addition.sku)) {
                        user_errors.push(at_input_line(error, index, &addition.sku));
                    }
                }
            }
            CartChange::Update(updates) => {
                for (index, wanted) in updates.iter().enumerate() {
                    if let Err(error) = update(&mut lines, wanted, self.product(&wanted.sku)) {
                        user_errors.push(at_input_line(error, index, &wanted.sku));
                    }
                }
            }
            CartChange::Remove(skus) => {
                lines.retain(|line| skus.iter().all(|sku| **sku != *line.sku))
            }
            CartChange::Clear => lines.clear(),
        }
        user_errors.finish().map(|()| cart.with_lines(lines))
    }

    fn product(&self, sku: &str) -> Option<&Product> {
        self.products.get(sku).map(AsRef::as_ref)
    }
}

/// Points an error at one line of the input. An error that names no field is about the quantity.
fn at_input_line(error: UserError, index: usize, sku: &str) -> UserError {
    let field = format!("lines.{index}.{}", error.field.as_deref().unwrap_or("quantity"));
    error.at(field).for_sku(sku)
}

fn add(
    lines: &mut Vec<Line>,
    addition: &LineAddition,
    product: Option<&Product>,
) -> Result<(), UserError> {
    if addition.quantity < 1 {
        let message = format!("quantity must be 1 or more, not {}.", addition.quantity);
        return Err(UserErrorCode::InvalidInput.because(message));
    }
    let old = lines.iter().find(|line| *line.sku == addition.sku);
    let quantity = addition.quantity.saturating_add(old.map_or(0, |line| line.quantity));
    let product = check_can_order(product, quantity)?;
    if old.is_none() && lines.len() >= MAX_LINES {
        let message = format!("A cart holds at most {MAX_LINES} lines.");
        return Err(UserErrorCode::LimitExceeded.because(message).at("sku"));
    }
    let position = old.map_or_else(|| next_position(lines), |line| line.position);
    lines.retain(|line| line.sku != product.sku);
    let Product { sku, name, price, .. } = product.clone();
    lines.push(Line {
        sku,
        attributes: Vec::new(),
        name,
        price,
        quantity,
        selected: true,
        position,
    });
    Ok(())
}

fn update(
    lines: &mut Vec<Line>,
    wanted: &LineUpdate,
    product: Option<&Product>,
) -> Result<(), UserError> {
    let absent =
        || UserErrorCode::NotFound.because("The cart has no line with this SKU.").at("sku");
    let Some(line) = lines.iter_mut().find(|line| *line.sku == wanted.sku) else {
        // A call that removes a line must succeed when it is repeated.
        return if wanted.quantity == Some(0) { Ok(()) } else { Err(absent()) };
    };
    let quantity = wanted.quantity.unwrap_or(line.quantity);
    if quantity < 0 {
        let message = format!("quantity must be 0 or more, not {quantity}.");
        return Err(UserErrorCode::InvalidInput.because(message));
    }
    // Lowering a quantity is always allowed, even for a product that is no longer on sale.
    if quantity > line.quantity {
        check_can_order(product, quantity)?;
    }
    line.quantity = quantity;
    line.selected = wanted.selected.unwrap_or(line.selected);
    if let Some(product) = product {
        line.name = product.name.clone();
        line.price = product.price;
    }
    lines.retain(|line| line.quantity > 0);
    Ok(())
}

fn check_can_order(product: Option<&Product>, quantity: i32) -> Result<&Product, UserError> {
    let product = product.ok_or_else(|| {
        UserErrorCode::ProductUnavailable.because("This product is not on sale.").at("sku")
    })?;
    if product.sale_only {
        return Err(seckills_only(&product.name).at("sku"));
    }
    if quantity > MAX_QUANTITY {
        let message = format!("A line holds at most {MAX_QUANTITY} units.");
        return Err(UserErrorCode::LimitExceeded.because(message));
    }
    if quantity > product.available {
        return Err(shortage(&product.sku, &product.name, product.available));
    }
    Ok(product)
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeMap, sync::Arc};

    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::common::{ids::Sku, money::Amount};

    const STOCK: i32 = 8;

    /// Prepares an addition in a shop that sells A, B and C, but not D.
    fn adding(lines: Vec<(String, i32)>) -> PreparedChange {
        let product = |sku: &str| Product {
            sku: Sku::parse("sku", sku).unwrap(),
            name: String::new(),
            price: Amount(1),
            available: STOCK,
            sale_only: false,
            currency: "USD".parse().unwrap(),
            other_prices: Default::default(),
            listing: Default::default(),
            group: None,
            visible_from: None,
            tracks_stock: true,
            max_per_customer: None,
            limit_from: None,
        };
        let products = ["A", "B", "C"].map(|sku| (sku.to_owned(), Arc::new(product(sku))));
        let additions = lines.into_iter().map(|(sku, quantity)| LineAddition { sku, quantity });
        PreparedChange {
            change: CartChange::Add(additions.collect()),
            products: products.into_iter().collect(),
            expected_version: None,
            key: None,
        }
    }

    #[test]
    fn an_addition_keeps_the_json_that_stored_idempotency_keys_were_hashed_from() {
        let change = adding(vec![("A".into(), 2)]).change;
        assert_eq!(serde_json::to_string(&change).unwrap(), r#"{"Add":[["A",2]]}"#);
    }

    fn units(cart: &Contents) -> BTreeMap<String, i32> {
        cart.lines.iter().map(|line| (line.sku.to_string(), line.quantity)).collect()
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn adds_count_every_unit_or_none(calls in vec(vec(("[A-D]", 0..5), 1..3), 1..12)) {
            let mut cart = Contents::default();
            for lines in calls {
                let mut expected = units(&cart);
                for (sku, more) in &lines {
                    *expected.entry(sku.clone()).or_default() += more;
                }
                let allowed = lines.iter().all(|(sku, more)| sku != "D" && *more > 0)
                    && expected.values().all(|units| *units <= STOCK);

                let outcome = adding(lines).apply(&cart);

                prop_assert_eq!(outcome.is_ok(), allowed);
                if let Ok(Some(after)) = outcome {
                    prop_assert_eq!((units(&after), after.version), (expected, cart.version + 1));
                    prop_assert_eq!(after.lines.len(), units(&after).len());
                    let mut in_place = cart.lines.iter().zip(&after.lines);
                    prop_assert!(in_place.all(|(old, new)| old.sku == new.sku));
                    cart = after;
                }
            }
        }
    }
}
