//! An entrant's place on the waitlist.
//!
//! Counting the rows ahead of a waiter would read up to a million for each ticket. The ranks never
//! change after the draw, so an instance loads them once, eight bytes each, and searches those.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::{Binary, Integer};

use crate::{
    common::{error::Result, ids::SaleId},
    domain::seckill::Sale,
    infra::db::{Conn, Statement, prelude::*, statement},
};

/// Over all sales, which is 64 MB.
const MOST_RANKS_KEPT: u64 = 8_000_000;
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(600);

/// By item, the first eight bytes of some entries' ranks, in order. Two ranks that share them
/// would only share a place.
struct Ranks(HashMap<i32, Vec<u64>>);

impl Ranks {
    /// `query` gives each item, and its entries' eight bytes one after another.
    async fn load(conn: &mut Conn, query: Statement) -> Result<Self> {
        let rows: Vec<(i32, Vec<u8>)> = query.returns::<(Integer, Binary)>().load(conn).await?;
        let sorted = |(item, bytes): (i32, Vec<u8>)| {
            let mut ranks: Vec<_> =
                bytes.as_chunks().0.iter().map(|rank| u64::from_be_bytes(*rank)).collect();
            ranks.sort_unstable();
            (item, ranks)
        };
        Ok(Self(rows.into_iter().map(sorted).collect()))
    }

    /// How many of an item's ranks come after this one.
    fn behind(&self, item: i32, rank: u64) -> i64 {
        let ranks = self.0.get(&item).map_or(&[][..], Vec::as_slice);
        (ranks.len() - ranks.partition_point(|other| *other <= rank)) as i64
    }
}

pub(super) struct Places(moka::sync::Cache<SaleId, Arc<Ranks>>);

impl Places {
    pub fn new() -> Self {
        let size =
            |_: &SaleId, ranks: &Arc<Ranks>| ranks.0.values().map(|ranks| ranks.len() as u32).sum();
        let cache = moka::sync::Cache::builder().max_capacity(MOST_RANKS_KEPT).weigher(size);
        Self(
            cache
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .time_to_idle(KEPT_WHILE_IDLE)
                .build(),
        )
    }

    /// The sale must have been drawn.
    pub async fn waitlist(&self, conn: &mut Conn, sale: &Sale) -> Result<Waitlist> {
        let all = match self.0.get(&sale.id) {
            Some(all) => all,
            None => {
                let query = statement(
                    "SELECT item, string_agg(substring(rank FOR 8), '') FROM seckill_entries
                     WHERE seckill_id = ? GROUP BY item",
                )
                .bind_next(sale.id);
                let all = Arc::new(Ranks::load(conn, query).await?);
                self.0.insert(sale.id, all.clone());
                all
            }
        };
        let query = statement(
            "SELECT item, string_agg(substring(rank FOR 8), '') FROM seckill_entries
             WHERE seckill_id = ? AND rejection = 'WITHDRAWN' GROUP BY item",
        )
        .bind_next(sale.id);
        Ok(Waitlist { all, withdrawn: Ranks::load(conn, query).await? })
    }
}

pub(super) struct Waitlist {
    all: Arc<Ranks>,
    withdrawn: Ranks,
}

impl Waitlist {
    /// From 1. Everybody behind a waiter still waits too, unless they withdrew.
    pub fn place(&self, sale: &Sale, item: i32, rank: &str) -> Option<i32> {
        let rank = u64::from_str_radix(rank.get(..16)?, 16).ok()?;
        let behind = self.all.behind(item, rank) - self.withdrawn.behind(item, rank);
        i32::try_from((sale.item(item)?.entrants.waiting - behind).max(1)).ok()
    }
}
