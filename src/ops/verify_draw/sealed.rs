//! The checks of a draw that has a sealed list and a beacon's round. This module does no I/O.
//!
//! The list is what counts, since its hash is what people note. Whatever else the shop says of the
//! draw must agree with it.

use chrono::TimeDelta;

use super::{
    fault::{Fault, require},
    noted::Noted,
    published::{PublishedBeacon, PublishedDraw, PublishedEntry, PublishedSale, Untrusted},
    report::Seal,
    tally::Tally,
};
use crate::{
    common::drand::{Chain, Round},
    domain::seckill::draw::{
        Seed,
        list::{SealedList, winner_line},
        rules::{self, Placed, Ranker},
    },
};

/// Winners who wait for longer than this after the round may well have stopped looking.
const LONGEST_USUAL_WAIT: TimeDelta = TimeDelta::minutes(1);

/// Returns the draw's chain, if that is quicknet or the one that the user has named.
pub fn chain_of(beacon: &PublishedBeacon, named: Option<&Chain>) -> Result<Chain, Fault> {
    let hash = &beacon.chain_hash;
    let mut accepted = [Chain::quicknet()].into_iter().chain(named.cloned());
    accepted.find(|chain| chain.hash() == hash.0).ok_or_else(|| {
        Fault(format!(
            "The draw rests on the chain {hash}, which is not drand's quicknet. Whoever runs it \
             may know its rounds in advance. To accept it, name one of its relays with --beacon."
        ))
    })
}

/// Checks that the round is the one that follows from the sale's times.
pub fn check_round_number(
    sale: &PublishedSale,
    draw: &PublishedDraw,
    beacon: &PublishedBeacon,
    chain: &Chain,
) -> Result<(), Fault> {
    let seal = TimeDelta::seconds(draw.seal_seconds.unwrap_or_default().into());
    let round = chain.first_round_from(sale.starts_at.checked_add_signed(seal).unwrap_or_default());
    let taken = beacon.round;
    require!(taken == round, "The sale's times give round {round}, but the draw takes {taken}.");
    let due_at = chain.due_at(round);
    let shown = beacon.due_at;
    require!(shown == due_at, "Round {round} is due at {due_at}, but the shop says {shown}.");
    Ok(())
}

pub fn check_signature(
    beacon: &PublishedBeacon,
    signature: &str,
    chain: &Chain,
) -> Result<Round, Fault> {
    let round = (chain.verify(beacon.round, signature))
        .map_err(|error| Fault(format!("Round {} is not valid: {error}.", beacon.round)))?;
    require!(
        beacon.randomness.as_ref() == Some(&round.randomness),
        "The signature hashes to {}, but the shop shows other randomness.",
        round.randomness
    );
    Ok(round)
}

/// A sealed list that agrees with what the shop shows, and with what the user has noted.
pub struct CheckedList<'a> {
    list: SealedList,
    draw: &'a PublishedDraw,
}

/// The result that the rules give.
pub struct MadeDraw {
    pub tally: Tally,
    /// The text that the shop's file of winners must have.
    pub winners: String,
}

impl<'a> CheckedList<'a> {
    pub fn new(
        list: SealedList,
        sale_id: &str,
        draw: &'a PublishedDraw,
        beacon: &PublishedBeacon,
        noted: &Noted,
    ) -> Result<Self, Fault> {
        let SealedList { header, entries, hash } = &list;
        let noted_hash = noted.list_hash.as_ref().unwrap_or(hash);
        require!(noted_hash == hash, "The list hashes to {hash}, but you noted {noted_hash}.");
        require!(
            draw.list_hash.as_ref().is_some_and(|shown| shown.0 == *hash),
            "The list hashes to {hash}, but the shop shows another listHash."
        );
        require!(header.sale_id == sale_id, "The list belongs to another sale.");
        require!(header.commitment == draw.commitment.0, "The list names another commitment.");
        require!(
            header.chain_hash == beacon.chain_hash.0 && header.round == beacon.round,
            "The list names another round than the draw takes."
        );
        let listed_items = header.items.iter().map(|item| (&item.sku, item.quantity));
        require!(
            listed_items.eq(draw.items.iter().map(|item| (&item.sku.0, item.quantity))),
            "The list has other items than the shop shows."
        );
        require!(
            entries.len() as u64 == draw.entry_count,
            "The draw says that it has {} entries, but lists {}.",
            draw.entry_count,
            entries.len()
        );
        if let Some(own) = noted.entry {
            let is_listed = entries.binary_search_by_key(&own, |entry| entry.id).is_ok();
            require!(is_listed, "Your entry {own} is not in the draw.");
        }
        Ok(Self { list, draw })
    }

    pub fn hash(&self) -> &str {
        &self.list.hash
    }

    /// Makes the draw again, and compares its first entries with those that the API shows.
    pub fn make_draw(
        &self,
        seed: &Seed,
        round: &Round,
        first_shown: &[PublishedEntry],
        noted: &Noted,
    ) -> Result<MadeDraw, Fault> {
        let items = &self.list.header.items;
        let units: Vec<_> = items.iter().map(|item| item.quantity).collect();
        let ranker = Ranker::new(seed, Some(&round.randomness));
        let mut tally = Tally::new(&self.draw.items, noted.entry);
        let mut winners_by_item = vec![String::new(); items.len()];
        let mut shown = first_shown.iter();
        for placed in rules::outcome(&ranker, &self.list.entries, &units) {
            tally.add(&placed);
            // The reader has refused any entry for an item that the list lacks.
            let position = usize::from(placed.entry.item);
            let sku = &items[position].sku;
            if placed.units_won > 0 {
                winners_by_item[position] += &winner_line(placed.entry.id, placed.units_won, sku);
            }
            require!(
                shown.next().is_none_or(|shown| shown.is(&placed, sku)),
                "The entry of rank {} is not shown as the rules give it.",
                tally.entries
            );
        }
        require!(shown.next().is_none(), "The shop shows more entries than the list has.");
        Ok(MadeDraw { tally, winners: winners_by_item.concat() })
    }

    pub fn describe_seal(&self, round: Round, chain: &Chain) -> Seal {
        let due_at = chain.due_at(round.number);
        let was_in_time = self.draw.sealed_at.is_some_and(|sealed_at| sealed_at < due_at);
        Seal {
            list_hash: self.list.hash.clone(),
            chain: chain.clone(),
            round,
            was_late: self.draw.sealed_late || !was_in_time,
            were_orders_late: self
                .draw
                .orders_released_at
                .is_some_and(|at| at - due_at > LONGEST_USUAL_WAIT),
        }
    }
}

impl PublishedEntry {
    fn is(&self, Placed { entry, units_won }: &Placed, sku: &str) -> bool {
        self.entry_id.0 == entry.id.to_string()
            && self.sku.0 == sku
            && self.quantity == entry.quantity
            && self.won == (*units_won > 0)
    }
}

/// Compares the shop's file of winners with the text that the rules give.
pub fn check_winners(right: &str, published: &[u8]) -> Result<(), Fault> {
    let published = String::from_utf8_lossy(published);
    let mut right_lines = right.split_inclusive('\n');
    let mut published_lines = published.split_inclusive('\n');
    let quote = |line: Option<&str>| match line {
        Some(line) => format!("\"{}\"", Untrusted(line.trim_end_matches('\n').into())),
        None => "nobody".into(),
    };
    loop {
        let right = right_lines.next();
        let published = published_lines.next();
        require!(
            right == published,
            "The shop's winners are wrong: it names {} where the rules give {}.",
            quote(published),
            quote(right)
        );
        if right.is_none() {
            return Ok(());
        }
    }
}
