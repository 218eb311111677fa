//! A sale, and the rules that follow from its fields alone. Nothing in this folder does I/O.

mod draw;
mod item;
mod seed;
mod state;

use std::ops::{Deref, DerefMut};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::{
    draw::Beacon,
    item::{DrawTally, Item},
    seed::Seed,
    state::{Phase, STATE_IN_SQL, SaleState},
};
use crate::{
    common::{
        error::{Error, UserError, UserErrorCode},
        ids::SaleId,
    },
    infra::db::{prelude::*, schema::seckills},
};

const NO_SUCH_SALE_MESSAGE: &str = "There is no seckill with this id.";
/// The error of a query or a subscription whose sale does not exist. A mutation gets [`not_found`].
pub const NO_SUCH_SALE: Error = Error::NotFound(NO_SUCH_SALE_MESSAGE);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub(super) row: SaleRow,
    /// There is at least one. Claims name an item by its position, so the list is fixed once the
    /// sale opens.
    pub items: Vec<Item>,
    /// The hash of a draw's seed.
    pub(super) commitment: Option<String>,
}

/// A sale's row in `seckills`: everything except its items.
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
pub struct SaleRow {
    pub id: SaleId,
    pub name: Option<String>,
    /// Before this time, only admins can see the sale.
    pub visible_from: Option<DateTime<Utc>>,
    /// From this time until `starts_at`, only buyers with a valid pass are admitted.
    pub early_access_at: Option<DateTime<Utc>>,
    /// When entries open. A sale is a draw if this is set, and is then sealed at `starts_at`.
    pub entries_open_at: Option<DateTime<Utc>>,
    /// Set only if entries close before `starts_at`, to leave time for staff to review them.
    pub(super) entries_close_at: Option<DateTime<Utc>>,
    pub starts_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    pub pass_required: bool,
    pub per_customer_limit: i32,
    pub payment_window_seconds: i32,
    /// Every draw has a seed, but a sale that comes from the cache lacks it until it is public.
    pub(super) seed: Option<Seed>,
    /// The least time from `starts_at` to the beacon's round. It is set if there is a beacon.
    pub seal_seconds: Option<i32>,
    // These four are read through `beacon()`.
    pub(super) beacon_chain: Option<String>,
    pub(super) beacon_round: Option<i64>,
    pub(super) beacon_due_at: Option<DateTime<Utc>>,
    pub(super) beacon_signature: Option<String>,
    /// When the list of entries was published, and its hex SHA-256.
    pub sealed_at: Option<DateTime<Utc>>,
    pub list_hash: Option<String>,
    /// Whether the round was due at the seal, or a relay already served it.
    pub sealed_late: bool,
    pub drawn_at: Option<DateTime<Utc>>,
    /// When the winners began to get their orders: at the draw, or when the sale was resumed after it.
    pub orders_released_at: Option<DateTime<Utc>>,
    pub paused: bool,
    /// How many of a draw's entries staff have disqualified. They are in no item's `entry_count`.
    pub disqualified_count: i64,
    /// Whether an admin has ended the sale, whatever the clock says.
    pub stopped: bool,
    /// Whether the sale has ended, all its tickets are decided, and its unsold units have gone back
    /// to their products.
    pub closed: bool,
    /// Whether the event `seckill.started` has been sent.
    pub(super) start_announced: bool,
    /// When every unit was first in an order, paid or not.
    pub sold_out_at: Option<DateTime<Utc>>,
    /// The id of the sale's current copy in Redis. Admissions from any other copy get no order.
    pub epoch: Uuid,
    /// Grows with each change to the row or to the sale's items.
    pub version: i64,
}

impl Sale {
    pub(super) fn new(row: SaleRow, items: Vec<Item>) -> Self {
        Self { commitment: row.seed.as_ref().map(Seed::commitment), row, items }
    }

    pub fn first_item(&self) -> &Item {
        &self.items[0]
    }

    /// The sale's name, or its first SKU if it has no name.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.first_item().sku)
    }

    pub fn item(&self, position: i32) -> Option<&Item> {
        self.items.get(usize::try_from(position).ok()?)
    }

    pub(super) fn item_mut(&mut self, position: i32) -> Option<&mut Item> {
        self.items.get_mut(usize::try_from(position).ok()?)
    }

    /// The position of the item with this SKU. The SKU may be left out where there is only one item.
    pub(super) fn position_of(&self, sku: Option<&str>) -> Option<i32> {
        let position = match sku {
            Some(sku) => self.items.iter().position(|item| *item.sku == *sku)?,
            None if self.items.len() == 1 => 0,
            None => return None,
        };
        i32::try_from(position).ok()
    }

    /// Whether the opening time has passed, or somebody has already taken part. Redis admits by its
    /// own clock, so a sale can have orders while Postgres's clock is still before `opens_at`.
    pub(super) fn has_opened(&self, now: DateTime<Utc>) -> bool {
        self.opens_at() <= now
            || self.items.iter().any(|item| item.ordered > 0 || item.draw.entry_count > 0)
    }

    /// The units of all items together.
    pub fn total(&self) -> i32 {
        self.items.iter().map(|item| item.total).sum()
    }
}

impl SaleRow {
    pub fn is_hidden(&self, now: DateTime<Utc>) -> bool {
        self.visible_from.is_some_and(|from| now < from)
    }

    /// When anybody can first take part: with a pass, by entering the draw, or at the start.
    pub fn opens_at(&self) -> DateTime<Utc> {
        self.early_access_at.or(self.entries_open_at).unwrap_or(self.starts_at)
    }

    pub fn has_started(&self, now: DateTime<Utc>) -> bool {
        self.starts_at <= now && !self.awaits_draw()
    }

    pub fn has_ended(&self, now: DateTime<Utc>) -> bool {
        self.has_ended_for_good() || self.ends_at <= now
    }

    /// Whether the sale was stopped or closed. Unlike passing `ends_at`, this is final: a
    /// transaction that began just before `ends_at` may still give somebody an order.
    pub(super) fn has_ended_for_good(&self) -> bool {
        self.stopped || self.closed
    }

    pub(super) fn phase(&self, now: DateTime<Utc>) -> Phase {
        Phase {
            has_started: self.has_started(now),
            has_ended: self.has_ended(now),
            is_paused: self.paused,
        }
    }
}

impl Deref for Sale {
    type Target = SaleRow;

    fn deref(&self) -> &SaleRow {
        &self.row
    }
}

impl DerefMut for Sale {
    fn deref_mut(&mut self) -> &mut SaleRow {
        &mut self.row
    }
}

pub fn not_found() -> UserError {
    UserErrorCode::NotFound.because(NO_SUCH_SALE_MESSAGE).at("id")
}

/// The error for a SKU that [`Sale::position_of`] does not find.
pub fn unknown_item(sku: Option<&str>) -> UserError {
    match sku {
        Some(sku) => UserErrorCode::NotFound
            .because("The sale has no item with this SKU.")
            .at("sku")
            .for_sku(sku),
        None => UserError::invalid("sku", "The sale has several items. Name one by its sku."),
    }
}
