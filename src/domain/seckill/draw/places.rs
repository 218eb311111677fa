//! An entrant's place on the waitlist.
//!
//! Counting the rows ahead of a waiter would read up to a million for each ticket. The ranking says
//! where an entry stood after the draw, so only those who have left since need to be counted.

use std::collections::HashMap;

use diesel::sql_types::{Binary, Integer};

use crate::{
    common::error::Result,
    domain::seckill::sale::Sale,
    infra::db::{Conn, prelude::*, statement},
};

const HEX_DIGITS_KEPT: usize = 16;

#[derive(QueryableByName)]
struct PackedRanks {
    #[diesel(sql_type = Integer)]
    item: i32,
    /// The first eight bytes of each rank, one after another.
    #[diesel(sql_type = Binary)]
    bytes: Vec<u8>,
}

/// The entrants who have left a drawn sale's waitlist.
pub struct Leavers {
    /// Their ranks, each cut to its first eight bytes, and sorted.
    ranks_by_item: HashMap<i32, Vec<u64>>,
}

impl Leavers {
    pub async fn of(conn: &mut Conn, sale: &Sale) -> Result<Self> {
        let rows: Vec<PackedRanks> = statement(
            "SELECT item, string_agg(substring(entry_rank($prefix, entry_id) FOR 8), '') AS bytes
             FROM seckill_entries WHERE seckill_id = $sale_id AND rejection = 'WITHDRAWN' GROUP BY item",
        )
        .bind("prefix", sale.ranker_once_drawn()?.prefix().to_owned())
        .bind("sale_id", sale.id)
        .load(conn)
        .await?;
        let mut ranks_by_item = HashMap::new();
        for PackedRanks { item, bytes } in rows {
            let (chunks, _) = bytes.as_chunks();
            let mut ranks: Vec<_> = chunks.iter().map(|rank| u64::from_be_bytes(*rank)).collect();
            ranks.sort_unstable();
            ranks_by_item.insert(item, ranks);
        }
        Ok(Self { ranks_by_item })
    }

    /// The position, from 1, of the waiter who has this rank and this place in the item's ranking.
    /// It is `entrants_waiting` minus the waiters behind this one. Entrants are served in rank
    /// order, so those are all who rank later and have not left.
    pub fn position_of_waiter(
        &self,
        sale: &Sale,
        item: i32,
        rank: &str,
        place: i32,
    ) -> Option<i32> {
        let rank = u64::from_str_radix(rank.get(..HEX_DIGITS_KEPT)?, 16).ok()?;
        let leavers = self.ranks_by_item.get(&item).map_or(&[][..], Vec::as_slice);
        let leavers_behind = leavers.len() - leavers.partition_point(|other| *other <= rank);
        let tally = &sale.item(item)?.draw;
        let waiters_behind = tally.entry_count - i64::from(place) - leavers_behind as i64;
        i32::try_from((tally.entrants_waiting - waiters_behind).max(1)).ok()
    }
}
