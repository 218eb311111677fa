//! A sale, its items, and the rules that follow from their fields alone. No I/O.

use std::ops::{Deref, DerefMut};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    draw::{EntryTally, Seed},
    row::Cached,
};
use crate::{
    common::{
        error::{UserError, UserErrorCode},
        ids::{SaleId, Sku},
        money::Amount,
    },
    infra::db::{prelude::*, schema::seckills},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Cached", into = "Cached")]
pub struct Sale {
    pub head: Head,
    /// Never empty. Claims name an item by its position, so the list is fixed once the sale opens.
    pub items: Vec<Item>,
    /// Set for a draw: the hash of its seed.
    pub(super) commitment: Option<String>,
}

/// All of a sale but its items. The migrations explain the flags.
#[derive(
    Debug,
    Clone,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    Queryable,
    Selectable,
    Insertable,
    diesel::AsChangeset,
)]
#[diesel(table_name = seckills, treat_none_as_null = true)]
// A cache entry that Rushcart 0.1 wrote lacks the newer fields.
#[serde(default)]
pub struct Head {
    pub id: SaleId,
    pub name: Option<String>,
    pub visible_from: Option<DateTime<Utc>>,
    pub early_access_at: Option<DateTime<Utc>>,
    /// Set for a draw.
    pub entries_open_at: Option<DateTime<Utc>>,
    pub starts_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    pub pass_required: bool,
    pub per_customer_limit: i32,
    pub payment_window_seconds: i32,
    /// Until the draw, a sale that was read from the cache lacks it.
    pub(super) seed: Option<Seed>,
    pub drawn_at: Option<DateTime<Utc>>,
    pub paused: bool,
    pub stopped: bool,
    pub closed: bool,
    pub(super) start_announced: bool,
    pub sold_out_at: Option<DateTime<Utc>>,
    pub epoch: Uuid,
    pub version: i64,
}

/// One product of a sale, such as one size of a shoe. Its counters are in units, and only grow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub sku: Sku,
    pub price: Amount,
    pub total: i32,
    /// Put into orders.
    pub ordered: i64,
    /// Given back by orders that expired or were cancelled.
    pub returned: i64,
    /// Paid for.
    pub sold: i64,
    pub entrants: EntryTally,
}

impl Item {
    pub(super) fn new(sku: Sku, price: Amount, total: i32) -> Self {
        Self {
            sku,
            price,
            total,
            ordered: 0,
            returned: 0,
            sold: 0,
            entrants: EntryTally::default(),
        }
    }

    /// Units that no order holds or has bought. Queued tickets are still to be served from them.
    pub fn unordered(&self) -> i64 {
        i64::from(self.total) - self.ordered + self.returned
    }

    /// The same, less what the winners of a draw are owed.
    pub fn available(&self) -> i64 {
        self.unordered() - self.entrants.owed
    }
}

impl Sale {
    pub(super) fn new(head: Head, items: Vec<Item>) -> Self {
        Self { commitment: head.seed.as_ref().map(Seed::commitment), head, items }
    }

    pub fn first_item(&self) -> &Item {
        &self.items[0]
    }

    pub fn item(&self, position: i32) -> Option<&Item> {
        self.items.get(usize::try_from(position).ok()?)
    }

    pub(super) fn item_mut(&mut self, position: i32) -> Option<&mut Item> {
        self.items.get_mut(usize::try_from(position).ok()?)
    }

    /// The position of the item with this SKU, which may be left out where there is only one.
    pub(super) fn find_item(&self, sku: Option<&str>) -> Result<i32, UserError> {
        let fits = |item: &Item| sku.map_or(self.items.len() == 1, |sku| *item.sku == *sku);
        let found = (0..).zip(&self.items).find(|(_, item)| fits(item));
        found.map(|(position, _)| position).ok_or_else(|| unknown_item(sku))
    }

    /// Redis admits by its own clock, so a sale can have orders before its time by Postgres's.
    pub(super) fn has_opened(&self, now: DateTime<Utc>) -> bool {
        self.opens_at() <= now
            || self.items.iter().any(|item| item.ordered > 0 || item.entrants.count > 0)
    }

    pub fn total(&self) -> i32 {
        self.items.iter().map(|item| item.total).sum()
    }
}

impl Head {
    pub fn is_hidden(&self, now: DateTime<Utc>) -> bool {
        self.visible_from.is_some_and(|from| now < from)
    }

    /// When anybody can first take part: with a pass, by entering the draw, or at the start.
    pub fn opens_at(&self) -> DateTime<Utc> {
        self.early_access_at.or(self.entries_open_at).unwrap_or(self.starts_at)
    }

    pub fn is_draw(&self) -> bool {
        self.entries_open_at.is_some()
    }

    pub fn awaits_draw(&self) -> bool {
        self.is_draw() && self.drawn_at.is_none()
    }

    pub fn has_started(&self, now: DateTime<Utc>) -> bool {
        self.starts_at <= now && !self.awaits_draw()
    }

    pub fn has_ended(&self, now: DateTime<Utc>) -> bool {
        self.has_ended_for_good() || self.ends_at <= now
    }

    /// Whether the row itself says that it has ended. The clock alone cannot say so, as a
    /// transaction that began just before the end may still give somebody an order.
    pub(super) fn has_ended_for_good(&self) -> bool {
        self.stopped || self.closed
    }
}

impl Deref for Sale {
    type Target = Head;

    fn deref(&self) -> &Head {
        &self.head
    }
}

impl DerefMut for Sale {
    fn deref_mut(&mut self) -> &mut Head {
        &mut self.head
    }
}

pub(super) fn not_found() -> UserError {
    UserErrorCode::NotFound.because("There is no seckill with this id.").at("id")
}

pub(super) fn unknown_item(sku: Option<&str>) -> UserError {
    match sku {
        Some(sku) => UserErrorCode::NotFound
            .because("The sale has no item with this SKU.")
            .at("sku")
            .for_sku(sku),
        None => UserError::invalid("sku", "The sale has several items. Name one by its sku."),
    }
}
