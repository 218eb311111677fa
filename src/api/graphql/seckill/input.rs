//! The terms of a seckill, as an admin gives them.

use async_graphql::{InputObject, MaybeUndefined};

use crate::{
    api::graphql::scalars::{DateTime, Decimal},
    common::error::{Result, UserError, UserErrors},
    domain::seckill::{ItemTerms, Terms},
};

/// Give either `items`, or `sku`, `price` and `quantity` for a sale of one item.
#[derive(InputObject)]
pub struct SeckillInput {
    name: Option<String>,
    /// One to fifty, each with its own SKU.
    pub items: Option<Vec<SeckillItemInput>>,
    sku: Option<String>,
    price: Option<Decimal>,
    quantity: Option<i32>,
    /// For a draw, when entries close and the draw is made.
    starts_at: DateTime,
    ends_at: DateTime,
    /// Until then, the sale exists only for admins.
    visible_from: Option<DateTime>,
    /// Whether taking part needs a pass. Only then does each person hold one ticket.
    pass_required: Option<bool>,
    /// From when those with a pass may buy. Not for a draw.
    early_access_at: Option<DateTime>,
    /// Makes the sale a draw, whose entries open then.
    entries_open_at: Option<DateTime>,
    #[graphql(default = 1)]
    per_customer_limit: i32,
    /// How long a winner has to pay. The shop's order time limit when omitted.
    payment_window_seconds: Option<i32>,
    /// The same key returns the same sale, for 24 hours.
    pub idempotency_key: Option<String>,
}

#[derive(InputObject)]
pub struct SeckillItemInput {
    sku: String,
    price: Decimal,
    /// Set aside from the product's stock; what is unsold goes back at the end.
    quantity: i32,
}

/// What is left out stays as it is, and null clears. Once the sale has opened, to passes or to
/// entries too, only the name, endsAt and the payment window can change.
#[derive(InputObject)]
pub struct SeckillUpdateInput {
    name: MaybeUndefined<String>,
    /// Replaces the list.
    items: MaybeUndefined<Vec<SeckillItemInput>>,
    starts_at: MaybeUndefined<DateTime>,
    ends_at: MaybeUndefined<DateTime>,
    visible_from: MaybeUndefined<DateTime>,
    pass_required: MaybeUndefined<bool>,
    early_access_at: MaybeUndefined<DateTime>,
    entries_open_at: MaybeUndefined<DateTime>,
    /// Null is 1.
    per_customer_limit: MaybeUndefined<i32>,
    /// Null is the shop's order time limit. Orders that exist keep their deadlines.
    payment_window_seconds: MaybeUndefined<i32>,
}

fn item_terms(items: Vec<SeckillItemInput>) -> Vec<ItemTerms> {
    let item =
        |SeckillItemInput { sku, price, quantity }| ItemTerms { sku, price: price.0, quantity };
    items.into_iter().map(item).collect()
}

impl SeckillInput {
    pub fn into_terms(self) -> Result<Terms> {
        let items = match (self.items, self.sku, self.price, self.quantity) {
            (Some(items), None, None, None) => items,
            (None, Some(sku), Some(price), Some(quantity)) => {
                vec![SeckillItemInput { sku, price, quantity }]
            }
            _ => {
                let message = "Give either items, or all of sku, price and quantity.";
                return Err(UserError::invalid("items", message).into());
            }
        };
        Ok(Terms {
            name: self.name,
            items: item_terms(items),
            visible_from: self.visible_from.map(|time| time.0),
            early_access_at: self.early_access_at.map(|time| time.0),
            entries_open_at: self.entries_open_at.map(|time| time.0),
            starts_at: self.starts_at.0,
            ends_at: self.ends_at.0,
            pass_required: self.pass_required.unwrap_or(false),
            per_customer_limit: self.per_customer_limit,
            payment_window_seconds: self.payment_window_seconds,
        })
    }
}

impl SeckillUpdateInput {
    /// Refuses null for the terms that every sale must have.
    pub fn check_required_terms(&self) -> Result<()> {
        let mut errors = UserErrors::default();
        let mut refuse = |field: &str| {
            errors.push(UserError::invalid(field, format!("{field} cannot be cleared.")));
        };
        if self.items.is_null() {
            refuse("items");
        }
        if self.starts_at.is_null() {
            refuse("startsAt");
        }
        if self.ends_at.is_null() {
            refuse("endsAt");
        }
        errors.finish()
    }

    pub fn apply(self, terms: &mut Terms) {
        self.name.update_to(&mut terms.name);
        self.visible_from.map_value(|time| time.0).update_to(&mut terms.visible_from);
        self.early_access_at.map_value(|time| time.0).update_to(&mut terms.early_access_at);
        self.entries_open_at.map_value(|time| time.0).update_to(&mut terms.entries_open_at);
        self.payment_window_seconds.update_to(&mut terms.payment_window_seconds);
        if let Some(time) = self.starts_at.take() {
            terms.starts_at = time.0;
        }
        if let Some(time) = self.ends_at.take() {
            terms.ends_at = time.0;
        }
        if let Some(items) = self.items.take() {
            terms.items = item_terms(items);
        }
        if !self.pass_required.is_undefined() {
            terms.pass_required = self.pass_required.take().unwrap_or(false);
        }
        if !self.per_customer_limit.is_undefined() {
            terms.per_customer_limit = self.per_customer_limit.take().unwrap_or(1);
        }
    }
}
