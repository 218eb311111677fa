//! Adds up a draw's entries as they are taken in rank order, and finds the user's own.

use uuid::Uuid;

use super::published::{PublishedItem, Untrusted};
use crate::domain::seckill::draw::rules::Placed;

pub struct Tally {
    pub items: Vec<ItemResult>,
    pub entries: u64,
    pub own_result: Option<OwnResult>,
    /// The id of the user's own entry, if they gave one.
    own_id: Option<Uuid>,
}

pub struct ItemResult {
    pub sku: Untrusted,
    pub units: i32,
    pub entries: u64,
    pub winners: u64,
}

/// What came of the user's own entry.
pub struct OwnResult {
    /// Its place among all entries, counted from 1.
    pub rank: u64,
    pub sku: Untrusted,
    pub units_won: i32,
    /// Its place among the entries for the same item that did not win, counted from 1.
    pub waitlist_position: u64,
}

impl Tally {
    pub fn new(items: &[PublishedItem], own_id: Option<Uuid>) -> Self {
        let result = |item: &PublishedItem| ItemResult {
            sku: item.sku.clone(),
            units: item.quantity,
            entries: 0,
            winners: 0,
        };
        Self { items: items.iter().map(result).collect(), entries: 0, own_result: None, own_id }
    }

    pub fn add(&mut self, &Placed { entry, units_won }: &Placed) {
        let Some(item) = self.items.get_mut(usize::from(entry.item)) else { return };
        self.entries += 1;
        item.entries += 1;
        item.winners += u64::from(units_won > 0);
        if self.own_id == Some(entry.id) {
            self.own_result = Some(OwnResult {
                rank: self.entries,
                sku: item.sku.clone(),
                units_won,
                waitlist_position: item.entries - item.winners,
            });
        }
    }

    /// The id of the user's own entry, if they gave one and it has not been added.
    pub fn missing_own_entry(&self) -> Option<Uuid> {
        self.own_id.filter(|_| self.own_result.is_none())
    }
}
