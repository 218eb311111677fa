//! One item of a sale, and its counters.
//!
//! Each field has the name of its column in `seckill_items`, also as JSON, which is how items are
//! sent to Postgres.

use std::{cmp::Ordering, iter};

use serde::{Deserialize, Serialize};

use crate::{
    common::{
        ids::Sku,
        money::{Amount, Currency, Money, PriceList},
    },
    infra::db::{Json, prelude::*, schema::seckill_items},
};

/// One product of a sale, such as one size of a shoe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = seckill_items)]
pub struct Item {
    pub sku: Sku,
    /// The price in `currency`, which is the shop's default.
    pub price: Amount,
    pub currency: Currency,
    pub other_prices: Json<PriceList>,
    /// The units that were put on sale.
    pub total: i32,
    /// The units that were ever put into an order, whatever became of it.
    pub ordered: i64,
    /// The units that came back from orders that expired or were cancelled.
    pub returned: i64,
    /// The units that were paid for.
    pub sold: i64,
    #[diesel(embed)]
    #[serde(flatten)]
    pub draw: DrawTally,
}

/// An item's counters for the draw. In a first-come sale, every field stays zero or empty.
///
/// An entry's *rank* is the hash that `Ranker::rank` gives, as hex, and the lowest ranks win. The
/// empty string sorts before every rank.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = seckill_items)]
pub struct DrawTally {
    pub entry_count: i64,
    /// The item's `total` at the draw's `starts_at`. Stock that is added later does not count.
    pub units_drawn_for: i32,
    /// How many entrants won in the draw itself.
    pub winner_count: i64,
    pub last_winner_rank: String,
    /// The units that the last winner won, which may be fewer than they asked for.
    pub last_winner_units: i32,
    /// The units that were won, and are in no order yet.
    pub owed_to_winners: i64,
    /// The part of the item's `ordered` that is in entrants' orders.
    pub ordered_by_entrants: i64,
    /// How many entrants won nothing, and still wait for a unit.
    pub entrants_waiting: i64,
    /// The rank of the last entrant who was given an order. Orders are written in rank order.
    pub last_served_rank: String,
}

impl Item {
    pub(in crate::domain::seckill) fn new(
        sku: Sku,
        price: Money,
        other_prices: PriceList,
        total: i32,
    ) -> Self {
        Self {
            sku,
            price: price.amount,
            currency: price.currency,
            other_prices: Json(other_prices),
            total,
            ordered: 0,
            returned: 0,
            sold: 0,
            draw: DrawTally::default(),
        }
    }

    pub fn default_price(&self) -> Money {
        self.price.of(self.currency)
    }

    /// All the item's prices, the default currency's first.
    pub fn prices(&self) -> impl Iterator<Item = Money> + '_ {
        iter::once(self.default_price()).chain(self.other_prices.iter())
    }

    /// The price in a claim's currency, which is `None` for the shop's default.
    pub fn price_in(&self, currency: Option<Currency>) -> Option<Money> {
        self.other_prices.beside(self.default_price(), currency.unwrap_or(self.currency))
    }

    /// The units that are in no unpaid or paid order. This still includes the units of queued
    /// tickets.
    pub fn unordered(&self) -> i64 {
        i64::from(self.total) - self.ordered + self.returned
    }

    /// The unordered units that are not owed to the winners of a draw.
    pub fn available(&self) -> i64 {
        self.unordered() - self.draw.owed_to_winners
    }
}

impl DrawTally {
    /// The units that the entry with this rank won in the draw itself, or `None` if it did not win.
    pub fn units_won(&self, rank: &str, units_asked: i32) -> Option<i32> {
        match rank.cmp(self.last_winner_rank.as_str()) {
            Ordering::Less => Some(units_asked),
            Ordering::Equal => Some(self.last_winner_units),
            Ordering::Greater => None,
        }
    }
}
