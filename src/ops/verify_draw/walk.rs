//! Walks down a draw's published entries, works out each one's result by the rules, and compares it
//! with what the shop says. This module does no I/O.

use super::{
    noted::Noted,
    published::{PublishedDraw, PublishedEntry, Untrusted},
};
use crate::domain::seckill::draw::{Seed, rules::Allotment};

/// A sentence about the first thing that contradicts the rules. The walk stops there, because
/// nothing after it would prove anything.
pub type Fault = String;

/// What the entries that have been checked so far add up to.
pub struct CheckedEntries {
    pub seed: Seed,
    pub items: Vec<ItemResult>,
    pub entries_checked: u64,
    pub own_result: Option<OwnResult>,
    /// How many entries the shop says that the draw has.
    announced_entries: u64,
    /// The id of the user's own entry, if they gave one.
    own_id: Option<String>,
    /// The rank hash of the previous entry, which the next one must exceed.
    last_rank: String,
}

pub struct ItemResult {
    pub sku: Untrusted,
    pub units: i32,
    pub entries: u64,
    pub winners: u64,
    allotment: Allotment,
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

impl CheckedEntries {
    /// Checks the seed against the commitments, and checks the list of items.
    pub fn begin(seed: Seed, draw: &PublishedDraw, noted: &Noted) -> Result<Self, Fault> {
        let hash = seed.commitment();
        if hash != draw.commitment.0 {
            return Err(format!(
                "The seed hashes to {hash}, but the commitment is {}.",
                draw.commitment
            ));
        }
        if let Some(noted) = noted.commitment.as_ref().filter(|noted| **noted != hash) {
            return Err(format!(
                "The seed hashes to {hash}, but you noted the commitment {noted}."
            ));
        }
        let mut items = Vec::<ItemResult>::new();
        for item in &draw.items {
            let sku = item.sku.clone();
            let units = item.quantity;
            if items.iter().any(|earlier| earlier.sku == sku) {
                return Err(format!("The item {sku} is listed twice."));
            }
            if units < 1 {
                return Err(format!("The item {sku} has {units} units."));
            }
            let allotment = Allotment { left: units };
            items.push(ItemResult { sku, units, entries: 0, winners: 0, allotment });
        }
        Ok(Self {
            seed,
            items,
            entries_checked: 0,
            own_result: None,
            announced_entries: draw.entry_count,
            own_id: noted.entry.map(|id| id.to_string()),
            last_rank: String::new(),
        })
    }

    pub fn check_entry(&mut self, entry: &PublishedEntry) -> Result<(), Fault> {
        let PublishedEntry { entry_id, sku, quantity, won } = entry;
        self.entries_checked += 1;
        let fault = |what: &str| format!("Entry {} ({entry_id}) {what}.", self.entries_checked);
        let rank = self.seed.rank(&entry_id.0);
        if rank <= self.last_rank {
            return Err(fault("is out of rank order, or is listed twice"));
        }
        if self.entries_checked > self.announced_entries {
            return Err(fault("is one more than the draw says that it has"));
        }
        if *quantity < 1 {
            return Err(fault(&format!("asks for {quantity} units")));
        }
        let item = self.items.iter_mut().find(|item| item.sku == *sku);
        let item = item.ok_or_else(|| fault(&format!("is for {sku}, which was not drawn")))?;
        let units_won = item.allotment.take(*quantity);
        let wins_by_the_rules = units_won > 0;
        if wins_by_the_rules && !won {
            return Err(fault("wins by the rules, but is shown as losing"));
        }
        if !wins_by_the_rules && *won {
            return Err(fault("loses by the rules, but is shown as winning"));
        }

        self.last_rank = rank;
        item.entries += 1;
        item.winners += u64::from(*won);
        if self.own_id.as_ref() == Some(&entry_id.0) {
            self.own_result = Some(OwnResult {
                rank: self.entries_checked,
                sku: sku.clone(),
                units_won,
                waitlist_position: item.entries - item.winners,
            });
        }
        Ok(())
    }

    /// Checks that the list was complete, and that it had the user's own entry.
    pub fn finish(self) -> Result<Self, Fault> {
        let Self { entries_checked, announced_entries, .. } = self;
        if entries_checked != announced_entries {
            return Err(format!(
                "The draw says that it has {announced_entries} entries, but lists {entries_checked}."
            ));
        }
        match (&self.own_id, &self.own_result) {
            (Some(id), None) => Err(format!("Your entry {id} is not in the draw.")),
            _ => Ok(self),
        }
    }
}
