//! An entrant's place on the waitlist.
//!
//! Counting the rows ahead of a waiter would read up to a million for each ticket. The ranks never
//! change after the draw, so an instance loads their first eight bytes once, and searches those. Two
//! entries whose ranks began with the same eight bytes would only share a place.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::{Binary, Integer};

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::sale::Sale,
    infra::db::{Conn, prelude::*, statement},
};

/// This many ranks, over all sales, take 64 MB.
const MOST_RANKS_KEPT: u64 = 8_000_000;
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(600);
const HEX_DIGITS_KEPT: usize = 16;

#[derive(QueryableByName)]
struct PackedRanks {
    #[diesel(sql_type = Integer)]
    item: i32,
    /// The first eight bytes of each rank, one after another.
    #[diesel(sql_type = Binary)]
    bytes: Vec<u8>,
}

/// The ranks of a set of entries, each cut to its first eight bytes, and sorted for each item.
struct Ranks {
    by_item: HashMap<i32, Vec<u64>>,
}

impl Ranks {
    async fn of_all_entries(conn: &mut Conn, sale_id: SaleId) -> Result<Self> {
        let query = statement(
            "SELECT item, string_agg(substring(rank FOR 8), '') AS bytes FROM seckill_entries
             WHERE seckill_id = $sale_id GROUP BY item",
        )
        .bind("sale_id", sale_id);
        Ok(Self::unpack(query.load(conn).await?))
    }

    async fn of_leavers(conn: &mut Conn, sale_id: SaleId) -> Result<Self> {
        let query = statement(
            "SELECT item, string_agg(substring(rank FOR 8), '') AS bytes FROM seckill_entries
             WHERE seckill_id = $sale_id AND rejection = 'WITHDRAWN' GROUP BY item",
        )
        .bind("sale_id", sale_id);
        Ok(Self::unpack(query.load(conn).await?))
    }

    fn unpack(rows: Vec<PackedRanks>) -> Self {
        let mut by_item = HashMap::new();
        for PackedRanks { item, bytes } in rows {
            let (chunks, _) = bytes.as_chunks();
            let mut ranks: Vec<_> = chunks.iter().map(|rank| u64::from_be_bytes(*rank)).collect();
            ranks.sort_unstable();
            by_item.insert(item, ranks);
        }
        Self { by_item }
    }

    fn count(&self) -> u32 {
        self.by_item.values().map(|ranks| ranks.len() as u32).sum()
    }

    /// How many of an item's ranks come after this one.
    fn count_behind(&self, item: i32, rank: u64) -> i64 {
        let Some(ranks) = self.by_item.get(&item) else { return 0 };
        (ranks.len() - ranks.partition_point(|other| *other <= rank)) as i64
    }
}

/// The ranks of all entries, for the drawn sales that this instance was lately asked about.
pub struct RankCache(moka::sync::Cache<SaleId, Arc<Ranks>>);

impl RankCache {
    pub fn new() -> Self {
        let cache = moka::sync::Cache::builder()
            .max_capacity(MOST_RANKS_KEPT)
            .weigher(|_: &SaleId, ranks: &Arc<Ranks>| ranks.count())
            .eviction_policy(moka::policy::EvictionPolicy::lru())
            .time_to_idle(KEPT_WHILE_IDLE);
        Self(cache.build())
    }

    /// Loads what is needed to compute places in a sale that has been drawn. Entrants can still
    /// leave, so the leavers are read each time and not cached.
    pub async fn places(&self, conn: &mut Conn, sale_id: SaleId) -> Result<Places> {
        let entrants = match self.0.get(&sale_id) {
            Some(entrants) => entrants,
            None => {
                let entrants = Arc::new(Ranks::of_all_entries(conn, sale_id).await?);
                self.0.insert(sale_id, entrants.clone());
                entrants
            }
        };
        Ok(Places { entrants, leavers: Ranks::of_leavers(conn, sale_id).await? })
    }
}

/// All that is needed to tell the waiting entrants of one sale their places.
pub struct Places {
    entrants: Arc<Ranks>,
    leavers: Ranks,
}

impl Places {
    /// The place, from 1, of the waiter with this rank. It is `entrants_waiting` minus the waiters
    /// behind this one. Entrants are served in rank order, so those are all who rank later and have
    /// not left.
    pub fn of(&self, sale: &Sale, item: i32, rank: &str) -> Option<i32> {
        let rank = u64::from_str_radix(rank.get(..HEX_DIGITS_KEPT)?, 16).ok()?;
        let behind = self.entrants.count_behind(item, rank) - self.leavers.count_behind(item, rank);
        i32::try_from((sale.item(item)?.draw.entrants_waiting - behind).max(1)).ok()
    }
}
