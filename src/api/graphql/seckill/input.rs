//! The terms of a seckill, as an admin gives them.

use async_graphql::{InputObject, MaybeUndefined};

use crate::{
    api::graphql::{
        scalars::{DateTime, Decimal},
        shared::MoneyInput,
    },
    common::error::{Result, UserError, UserErrors},
    domain::seckill::{ItemTerms, Terms},
};

/// Give either `items`, or `sku`, `price` and `quantity` for a sale of one item.
#[derive(InputObject)]
pub struct SeckillInput {
    name: Option<String>,
    /// The items on sale: one to fifty, each with a different SKU.
    pub items: Option<Vec<SeckillItemInput>>,
    sku: Option<String>,
    price: Option<Decimal>,
    quantity: Option<i32>,
    /// When the sale starts. For a draw, this is when the list of entries is sealed.
    starts_at: DateTime,
    ends_at: DateTime,
    /// When shoppers can first see the sale. Until then, only admins can.
    visible_from: Option<DateTime>,
    /// Whether taking part needs a pass. Only a sale that needs passes limits each person, and not
    /// just each account, to one ticket.
    pass_required: Option<bool>,
    /// When shoppers with a pass may start to buy. Not allowed for a draw.
    early_access_at: Option<DateTime>,
    /// When entries open. Setting this makes the sale a draw, which needs the setting
    /// `RUSHCART_BEACON_URL`.
    entries_open_at: Option<DateTime>,
    /// When a draw's entries and withdrawals close, which is `startsAt` unless given. Staff can
    /// review the entries until `startsAt`.
    entries_close_at: Option<DateTime>,
    /// How long people have to note the sealed list's hash: from 3 to 86,400, and 10 unless given.
    /// The draw rests on the beacon's first round that is due at least this long after `startsAt`,
    /// and `endsAt` must be later than that round.
    seal_seconds: Option<i32>,
    #[graphql(default = 1)]
    per_customer_limit: i32,
    /// How long a winner has to pay. Defaults to the shop's time limit for paying an order.
    payment_window_seconds: Option<i32>,
    /// For 24 hours, a retry with the same key returns the same sale.
    pub idempotency_key: Option<String>,
}

#[derive(InputObject)]
pub struct SeckillItemInput {
    sku: String,
    /// In the shop's default currency.
    price: Decimal,
    /// The prices in up to 30 other currencies. If this is left out of an update, the sale's item
    /// with this SKU keeps those that it has.
    prices: Option<Vec<MoneyInput>>,
    /// Units to set aside from the product's stock. Unsold units go back when the sale ends.
    quantity: i32,
}

/// Changes to a sale. An omitted field stays as it is, and null clears a field. Once the sale has
/// opened, even if only for early access or draw entries, only `name`, `endsAt` and
/// `paymentWindowSeconds` can change, and a draw's `paymentWindowSeconds` can only grow. Until then,
/// a draw's round moves with `startsAt` and `sealSeconds`.
#[derive(InputObject)]
pub struct SeckillUpdateInput {
    name: MaybeUndefined<String>,
    /// Replaces all of the sale's items.
    items: MaybeUndefined<Vec<SeckillItemInput>>,
    starts_at: MaybeUndefined<DateTime>,
    ends_at: MaybeUndefined<DateTime>,
    visible_from: MaybeUndefined<DateTime>,
    pass_required: MaybeUndefined<bool>,
    early_access_at: MaybeUndefined<DateTime>,
    entries_open_at: MaybeUndefined<DateTime>,
    /// Null resets it to `startsAt`.
    entries_close_at: MaybeUndefined<DateTime>,
    /// Null resets it to 10.
    seal_seconds: MaybeUndefined<i32>,
    /// The most units that one customer may buy. Null resets it to 1.
    per_customer_limit: MaybeUndefined<i32>,
    /// How long a winner has to pay. Null resets it to the shop's time limit for paying an order.
    /// Existing orders keep their deadlines.
    payment_window_seconds: MaybeUndefined<i32>,
}

fn item_terms(items: Vec<SeckillItemInput>, stored: &[ItemTerms]) -> Vec<ItemTerms> {
    let item = |SeckillItemInput { sku, price, prices, quantity }| {
        let prices = match prices {
            Some(given) => given.into_iter().map(Into::into).collect(),
            None => {
                let same_item = stored.iter().find(|item| item.sku == sku);
                same_item.map(|item| item.prices.clone()).unwrap_or_default()
            }
        };
        ItemTerms { sku, price: price.0, prices, quantity }
    };
    items.into_iter().map(item).collect()
}

impl SeckillInput {
    pub fn into_terms(self) -> Result<Terms> {
        let items = match (self.items, self.sku, self.price, self.quantity) {
            (Some(items), None, None, None) => items,
            (None, Some(sku), Some(price), Some(quantity)) => {
                vec![SeckillItemInput { sku, price, prices: None, quantity }]
            }
            _ => {
                let message = "Give either items, or all of sku, price and quantity.";
                return Err(UserError::invalid("items", message).into());
            }
        };
        Ok(Terms {
            name: self.name,
            items: item_terms(items, &[]),
            visible_from: self.visible_from.map(|time| time.0),
            early_access_at: self.early_access_at.map(|time| time.0),
            entries_open_at: self.entries_open_at.map(|time| time.0),
            entries_close_at: self.entries_close_at.map(|time| time.0),
            seal_seconds: self.seal_seconds,
            starts_at: self.starts_at.0,
            ends_at: self.ends_at.0,
            pass_required: self.pass_required.unwrap_or(false),
            per_customer_limit: self.per_customer_limit,
            payment_window_seconds: self.payment_window_seconds,
            zone: None,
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
        self.entries_close_at.map_value(|time| time.0).update_to(&mut terms.entries_close_at);
        self.seal_seconds.update_to(&mut terms.seal_seconds);
        self.payment_window_seconds.update_to(&mut terms.payment_window_seconds);
        if let Some(time) = self.starts_at.take() {
            terms.starts_at = time.0;
        }
        if let Some(time) = self.ends_at.take() {
            terms.ends_at = time.0;
        }
        if let Some(items) = self.items.take() {
            terms.items = item_terms(items, &terms.items);
        }
        if !self.pass_required.is_undefined() {
            terms.pass_required = self.pass_required.take().unwrap_or(false);
        }
        if !self.per_customer_limit.is_undefined() {
            terms.per_customer_limit = self.per_customer_limit.take().unwrap_or(1);
        }
    }
}
