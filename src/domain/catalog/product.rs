//! A product as Postgres stores it, and as shoppers see it.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{bloom::Bloom, listing::Listing};
use crate::{
    common::{
        clock,
        error::Result,
        ids::Sku,
        money::{Amount, Currency, Money, PriceList},
    },
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{Conn, Json, prelude::*, schema::products},
    },
};

/// The most units that a product can have.
pub const MAX_UNITS: i32 = 1_000_000_000;

/// Who is looking. Until its `visible_from`, a product or a sale exists only for admins.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Public,
    Admin,
}

/// A product as shoppers see it, and as the cache holds it. The cache holds hidden products too,
/// so that each appears at its time on every instance, with no entry to refresh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub sku: Sku,
    pub name: String,
    /// The price in `currency`, which is the shop's default.
    pub price: Amount,
    pub currency: Currency,
    #[serde(default, skip_serializing_if = "PriceList::is_empty")]
    pub other_prices: PriceList,
    pub available: i32,
    pub sale_only: bool,
    pub listing: Listing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visible_from: Option<DateTime<Utc>>,
    pub tracks_stock: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_per_customer: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_from: Option<DateTime<Utc>>,
}

impl Product {
    pub(super) fn is_shown_to(&self, audience: Audience) -> bool {
        audience == Audience::Admin || !is_still_to_come(self.visible_from)
    }

    pub fn price_in(&self, currency: Currency) -> Option<Money> {
        self.other_prices.beside(self.price.of(self.currency), currency)
    }
}

#[derive(Debug, Clone, PartialEq, Queryable, Selectable)]
#[diesel(table_name = products)]
pub struct ProductRow {
    pub sku: Sku,
    pub name: String,
    /// The price in `currency`, which is the shop's default.
    pub price: Amount,
    pub currency: Currency,
    pub other_prices: Json<PriceList>,
    pub listing: Json<Listing>,
    /// The sizes and colours of one article share a group.
    #[diesel(column_name = product_group)]
    pub group: Option<String>,
    /// Until this time, the product exists only for admins.
    pub visible_from: Option<DateTime<Utc>>,
    /// A product that does not track its stock is never out of it, whatever `on_hand` says.
    pub tracks_stock: bool,
    /// The most units of its whole group that a customer may have ordered since `limit_from`.
    pub max_per_customer: Option<i32>,
    pub limit_from: Option<DateTime<Utc>>,
    /// When the product got its limit, which is `limit_from` unless an admin has chosen a time.
    pub limited_at: Option<DateTime<Utc>>,
    pub active: bool,
    /// A deleted product keeps its row, so that unpaid orders can still give its units back.
    pub deleted: bool,
    /// Whether the product is sold only in seckills, and never through a cart.
    pub sale_only: bool,
    /// The units that have not been sold, reserved or not. It is never less than `reserved`.
    pub on_hand: i32,
    /// Units that unpaid orders hold, or that are reserved for a seckill.
    pub reserved: i32,
    /// Units that are reserved or paid for, but that the last count did not find. Nothing is
    /// available while there are any.
    pub shortfall: i32,
    /// This grows with every change, and keeps an older cache entry from replacing a newer one.
    pub version: i64,
}

impl ProductRow {
    /// A product with nothing but what every product must have.
    pub(super) fn new(sku: Sku, name: String, price: Money) -> Self {
        Self {
            sku,
            name,
            price: price.amount,
            currency: price.currency,
            other_prices: Json(PriceList::default()),
            listing: Json(Listing::default()),
            group: None,
            visible_from: None,
            tracks_stock: true,
            max_per_customer: None,
            limit_from: None,
            limited_at: None,
            active: true,
            deleted: false,
            sale_only: false,
            on_hand: 0,
            reserved: 0,
            shortfall: 0,
            version: 0,
        }
    }

    /// Whether the product is on sale, or will be once it is no longer hidden.
    pub fn is_active(&self) -> bool {
        self.active && !self.deleted
    }

    pub fn is_hidden(&self) -> bool {
        is_still_to_come(self.visible_from)
    }

    /// Whether the product is still hidden when something with this `visible_from` is shown.
    pub fn appears_after(&self, visible_from: Option<DateTime<Utc>>) -> bool {
        self.is_hidden() && visible_from < self.visible_from
    }

    pub fn is_on_sale(&self) -> bool {
        self.is_active() && !self.is_hidden()
    }

    /// Whether the product can be ordered from a cart, and not only won in a seckill.
    pub fn is_on_open_sale(&self) -> bool {
        self.is_on_sale() && !self.sale_only
    }

    pub fn price_in(&self, currency: Currency) -> Option<Money> {
        self.other_prices.beside(self.price.of(self.currency), currency)
    }

    pub fn available(&self) -> i32 {
        if self.tracks_stock { self.unreserved() } else { MAX_UNITS }
    }

    /// The stored units that nothing holds, whether or not the product tracks them now.
    pub fn unreserved(&self) -> i32 {
        self.on_hand - self.reserved
    }

    /// The units that physically exist for unpaid and future orders. It is negative if there are
    /// not even enough for the paid ones.
    pub(super) fn real_units(&self) -> i32 {
        self.on_hand - self.shortfall
    }

    /// Sets [`Self::real_units`]. Reservations are kept, so those that `units` does not cover
    /// become the shortfall.
    pub(super) fn set_real_units(&mut self, units: i32) {
        self.on_hand = units.max(self.reserved);
        self.shortfall = self.on_hand.saturating_sub(units);
    }

    pub fn product(&self) -> Product {
        Product {
            sku: self.sku.clone(),
            name: self.name.clone(),
            price: self.price,
            currency: self.currency,
            other_prices: self.other_prices.0.clone(),
            available: self.available(),
            sale_only: self.sale_only,
            listing: self.listing.0.clone(),
            group: self.group.clone(),
            visible_from: self.visible_from,
            tracks_stock: self.tracks_stock,
            max_per_customer: self.max_per_customer,
            limit_from: self.limit_from,
        }
    }

    pub(super) fn cache_entry(&self) -> CacheEntry<Product> {
        CacheEntry::new(&self.sku, self.version, self.is_active().then(|| self.product()))
    }
}

fn is_still_to_come(time: Option<DateTime<Utc>>) -> bool {
    time.is_some_and(|time| clock::now() < time)
}

/// Loads products into the cache, by SKU.
pub(super) struct ProductSource {
    pub bloom: Arc<Bloom>,
}

impl Source for ProductSource {
    type Value = Product;
    const POLICY: Policy =
        Policy { name: CacheName::Product, ttl: Duration::from_secs(600), may_lag: true };

    async fn load(conn: &mut Conn, skus: &[String]) -> Result<Vec<CacheEntry<Product>>> {
        let rows = products::table.filter(products::sku.eq_any(skus));
        let rows = rows.select(ProductRow::as_select()).load(conn).await?;
        Ok(rows.iter().map(ProductRow::cache_entry).collect())
    }

    async fn filter(&self, skus: Vec<String>) -> Vec<String> {
        self.bloom.filter(skus).await
    }
}
