//! A sale's terms one by one, for telling which of them an admin has changed.
//!
//! The audit log stores these values, so they are a stored format.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        ids::Sku,
        money::{Amount, PriceList},
    },
    domain::{
        audit_log::Diff,
        seckill::sale::{Item, Sale},
    },
};

/// One term of a sale, with its value. It converts into its name in the API, such as `startsAt`.
#[derive(Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Term {
    Name(Option<String>),
    StartsAt(DateTime<Utc>),
    EndsAt(DateTime<Utc>),
    VisibleFrom(Option<DateTime<Utc>>),
    EarlyAccessAt(Option<DateTime<Utc>>),
    EntriesOpenAt(Option<DateTime<Utc>>),
    EntriesCloseAt(Option<DateTime<Utc>>),
    SealSeconds(Option<i32>),
    PassRequired(bool),
    PerCustomerLimit(i32),
    PaymentWindowSeconds(i32),
    Items(Vec<OfferedItem>),
    TimeZone(Option<String>),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OfferedItem {
    pub sku: Sku,
    pub price: Amount,
    #[serde(default, skip_serializing_if = "PriceList::is_empty")]
    pub other_prices: PriceList,
    pub quantity: i32,
}

impl Term {
    /// Returns every term that a `Sale` holds, in the order in which errors and the audit log list
    /// them.
    pub fn all_of(sale: &Sale) -> Vec<Self> {
        let offered = |item: &Item| OfferedItem {
            sku: item.sku.clone(),
            price: item.price,
            other_prices: item.other_prices.0.clone(),
            quantity: item.total,
        };
        vec![
            Self::Name(sale.name.clone()),
            Self::StartsAt(sale.starts_at),
            Self::EndsAt(sale.ends_at),
            Self::VisibleFrom(sale.visible_from),
            Self::EarlyAccessAt(sale.early_access_at),
            Self::EntriesOpenAt(sale.entries_open_at),
            Self::EntriesCloseAt(sale.entries_close_at),
            Self::SealSeconds(sale.seal_seconds),
            Self::PassRequired(sale.pass_required),
            Self::PerCustomerLimit(sale.per_customer_limit),
            Self::PaymentWindowSeconds(sale.payment_window_seconds),
            Self::Items(sale.items.iter().map(offered).collect()),
        ]
    }

    pub fn changes_between(old: &Sale, new: &Sale) -> Vec<Diff<Self>> {
        let pairs = Self::all_of(old).into_iter().zip(Self::all_of(new));
        pairs.filter_map(|(old, new)| Diff::between(&old, &new)).collect()
    }

    pub fn change_of_zone(old: Option<Tz>, new: Tz) -> Option<Diff<Self>> {
        let term = |zone: Option<Tz>| Self::TimeZone(zone.map(|zone| zone.name().into()));
        Diff::between(&term(old), &term(Some(new)))
    }

    /// Whether this term may change after the sale has opened. The others are fixed, because
    /// customers relied on them when they took part.
    pub fn may_change_once_open(&self) -> bool {
        matches!(
            self,
            Self::Name(_) | Self::EndsAt(_) | Self::PaymentWindowSeconds(_) | Self::TimeZone(_)
        )
    }
}
