//! Checks a draw that was created before there were beacons, and so has no sealed list. It walks
//! down the published entries, works out each one's result, and compares that with what the shop
//! says. This module does no I/O.

use uuid::Uuid;

use super::{
    fault::{Fault, require},
    noted::Noted,
    published::{PublishedDraw, PublishedEntry},
    tally::Tally,
};
use crate::domain::seckill::draw::{
    Seed,
    rules::{Allotment, Entry, Placed, Ranker},
};

pub struct Walk {
    ranker: Ranker,
    tally: Tally,
    /// What is left of each item.
    allotments: Vec<Allotment>,
    /// How many entries the shop says that the draw has.
    announced_entries: u64,
    /// The rank of the previous entry, which the next one must exceed.
    last_rank: Option<[u8; 32]>,
}

impl Walk {
    pub fn begin(seed: &Seed, draw: &PublishedDraw, noted: &Noted) -> Result<Self, Fault> {
        // A shop must not escape its seal by passing the draw off as an old one.
        require!(
            noted.list_hash.is_none(),
            "You noted a list's hash, but the shop now shows a draw without a sealed list."
        );
        for (position, item) in draw.items.iter().enumerate() {
            let sku = &item.sku;
            let is_new = draw.items.iter().take(position).all(|earlier| earlier.sku != *sku);
            require!(is_new, "The item {sku} is listed twice.");
            require!(item.quantity > 0, "The item {sku} has {} units.", item.quantity);
        }
        Ok(Self {
            ranker: Ranker::new(seed, None),
            tally: Tally::new(&draw.items, noted.entry),
            allotments: draw.items.iter().map(|item| Allotment { left: item.quantity }).collect(),
            announced_entries: draw.entry_count,
            last_rank: None,
        })
    }

    pub fn check_entry(&mut self, published: &PublishedEntry) -> Result<(), Fault> {
        let PublishedEntry { entry_id, sku, quantity, won } = published;
        let number = self.tally.entries + 1;
        let name = format!("Entry {number} ({entry_id})");
        let id = Uuid::parse_str(&entry_id.0).unwrap_or_default();
        require!(id.to_string() == entry_id.0, "{name} has a malformed id.");
        let rank = Some(self.ranker.rank(id));
        require!(rank > self.last_rank, "{name} is out of rank order, or is listed twice.");
        require!(
            number <= self.announced_entries,
            "{name} is one more than the draw says that it has."
        );
        require!(*quantity > 0, "{name} asks for {quantity} units.");
        let mut items = (0..=u16::MAX).zip(&self.tally.items).zip(&mut self.allotments);
        let Some(((item, _), allotment)) = items.find(|((_, item), _)| item.sku == *sku) else {
            return Err(Fault(format!("{name} is for {sku}, which was not drawn.")));
        };
        let units_won = allotment.take(*quantity);
        require!(units_won == 0 || *won, "{name} wins by the rules, but is shown as losing.");
        require!(units_won > 0 || !won, "{name} loses by the rules, but is shown as winning.");

        self.last_rank = rank;
        self.tally.add(&Placed { entry: Entry { id, quantity: *quantity, item }, units_won });
        Ok(())
    }

    /// Checks that the list was complete, and that it had the user's own entry.
    pub fn finish(self) -> Result<Tally, Fault> {
        let Self { tally, announced_entries, .. } = self;
        require!(
            tally.entries == announced_entries,
            "The draw says that it has {announced_entries} entries, but lists {}.",
            tally.entries
        );
        match tally.missing_own_entry() {
            Some(id) => Err(Fault(format!("Your entry {id} is not in the draw."))),
            None => Ok(tally),
        }
    }
}
