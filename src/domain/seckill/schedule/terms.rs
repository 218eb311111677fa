//! What an admin decides about a sale.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use rust_decimal::Decimal;
use serde::Serialize;

use crate::{
    common::money::PriceInput,
    domain::seckill::sale::{Item, Sale},
};

/// The input for creating or editing a sale.
///
/// The hash of this struct's JSON is stored with the idempotency key of `seckillCreate`. A retry
/// after an upgrade matches it only if the fields keep their names and their order.
#[derive(Serialize)]
pub struct Terms {
    pub name: Option<String>,
    pub items: Vec<ItemTerms>,
    pub visible_from: Option<DateTime<Utc>>,
    pub early_access_at: Option<DateTime<Utc>>,
    /// Giving this time makes the sale a draw.
    pub entries_open_at: Option<DateTime<Utc>>,
    pub starts_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    pub pass_required: bool,
    pub per_customer_limit: i32,
    /// `None` means the shop's default time to pay.
    pub payment_window_seconds: Option<i32>,
    /// `None` means `starts_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries_close_at: Option<DateTime<Utc>>,
    /// `None` means the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal_seconds: Option<i32>,
    /// The zone in which the dashboard's form shows the times. `None` leaves it as it is.
    #[serde(skip)]
    pub zone: Option<Tz>,
}

#[derive(PartialEq, Serialize)]
pub struct ItemTerms {
    pub sku: String,
    #[serde(serialize_with = "without_trailing_zeros")]
    pub price: Decimal,
    /// The prices in other currencies than the shop's default.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_a_set")]
    pub prices: Vec<PriceInput>,
    pub quantity: i32,
}

/// Normalises the price, so that a retry that sends 5.0 instead of 5 has the same hash.
fn without_trailing_zeros<S: serde::Serializer>(
    price: &Decimal,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&price.normalize())
}

/// Normalises the prices likewise, and also their order and the case of their codes.
fn as_a_set<S: serde::Serializer>(prices: &[PriceInput], serializer: S) -> Result<S::Ok, S::Error> {
    let normalized = |price: &PriceInput| {
        format!("{} {}", price.amount.normalize(), price.currency_code.to_ascii_uppercase())
    };
    serializer.collect_seq(BTreeSet::from_iter(prices.iter().map(normalized)))
}

impl Terms {
    /// A first-come sale that is open to everybody, for one unit each.
    pub fn new(items: Vec<ItemTerms>, starts_at: DateTime<Utc>, ends_at: DateTime<Utc>) -> Self {
        Self {
            name: None,
            items,
            visible_from: None,
            early_access_at: None,
            entries_open_at: None,
            starts_at,
            ends_at,
            pass_required: false,
            per_customer_limit: 1,
            payment_window_seconds: None,
            entries_close_at: None,
            seal_seconds: None,
            zone: None,
        }
    }

    pub fn of(sale: &Sale) -> Self {
        let item_terms = |item: &Item| ItemTerms {
            sku: item.sku.to_string(),
            price: item.default_price().decimal(),
            prices: item.other_prices.inputs(),
            quantity: item.total,
        };
        Self {
            name: sale.name.clone(),
            items: sale.items.iter().map(item_terms).collect(),
            visible_from: sale.visible_from,
            early_access_at: sale.early_access_at,
            entries_open_at: sale.entries_open_at,
            starts_at: sale.starts_at,
            ends_at: sale.ends_at,
            pass_required: sale.pass_required,
            per_customer_limit: sale.per_customer_limit,
            payment_window_seconds: Some(sale.payment_window_seconds),
            entries_close_at: sale.entries_close_at,
            seal_seconds: sale.seal_seconds,
            zone: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_json_behind_stored_idempotency_keys_stays_the_same() {
        let item = ItemTerms {
            sku: "MUG".into(),
            price: Decimal::new(950, 2),
            prices: Vec::new(),
            quantity: 3,
        };
        let terms = Terms::new(vec![item], DateTime::UNIX_EPOCH, DateTime::UNIX_EPOCH);
        let stored = concat!(
            r#"{"name":null,"items":[{"sku":"MUG","price":"9.5","quantity":3}],"#,
            r#""visible_from":null,"early_access_at":null,"entries_open_at":null,"#,
            r#""starts_at":"1970-01-01T00:00:00Z","ends_at":"1970-01-01T00:00:00Z","#,
            r#""pass_required":false,"per_customer_limit":1,"payment_window_seconds":null}"#,
        );
        assert_eq!(serde_json::to_string(&terms).unwrap(), stored);
    }
}
