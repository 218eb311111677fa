//! A drawn sale's entries in rank order.
//!
//! No rank exists before the beacon's round, and updating a million entries then would keep the
//! winners waiting for a minute. So the draw stores only each item's entry ids, in order and a
//! hundred to a row. A rank is computed whenever it is needed, and finds its row by an index.

use diesel::sql_types::{self, Array};
use uuid::Uuid;

use super::rules::Ranker;
use crate::{
    common::{
        error::{Error, Result},
        ids::SaleId,
    },
    domain::seckill::sale::{Sale, SaleRow},
    infra::db::{Conn, prelude::*, statement},
};

/// Postgres keeps a row of this size whole and uncompressed.
const IDS_PER_ROW: usize = 100;
const IDS_PER_STATEMENT: usize = 100 * IDS_PER_ROW;

impl SaleRow {
    /// Returns `None` until the draw is made.
    pub(in crate::domain::seckill) fn ranker(&self) -> Option<Ranker> {
        self.drawn_at?;
        let randomness = match self.beacon() {
            Some(beacon) => Some(beacon.randomness()?),
            None => None,
        };
        Some(Ranker::new(self.seed.as_ref()?, randomness.as_deref()))
    }

    pub(super) fn ranker_once_drawn(&self) -> Result<Ranker> {
        self.ranker().ok_or_else(|| Error::internal("a drawn sale lacks its seed or its round"))
    }
}

/// Stores the entries of one item, which are given in rank order.
pub async fn store(
    conn: &mut Conn,
    sale_id: SaleId,
    item: i32,
    ranker: &Ranker,
    entry_ids: &[Uuid],
) -> Result<()> {
    for (batch, ids) in entry_ids.chunks(IDS_PER_STATEMENT).enumerate() {
        statement(
            "INSERT INTO seckill_rankings (seckill_id, item, last_rank, first_place, entry_ids)
             SELECT $sale_id, $item, entry_rank($prefix, ids[cardinality(ids)]), $ids_before + first, ids
             FROM (SELECT $ids::uuid[] AS all_ids, $ids_per_row::integer AS size) AS given,
                  generate_series(1, cardinality(all_ids), size) AS first,
                  LATERAL (SELECT all_ids[first : first + size - 1] AS ids) AS slice",
        )
        .bind("sale_id", sale_id)
        .bind("item", item)
        .bind("prefix", ranker.prefix().to_owned())
        .bind("ids_before", (batch * IDS_PER_STATEMENT) as i32)
        .bind("ids", ids.to_vec())
        .bind("ids_per_row", IDS_PER_ROW as i32)
        .execute(conn)
        .await?;
    }
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct RankedId {
    /// The rank, as hex.
    pub rank: String,
    pub entry_id: Uuid,
}

/// The first `count` entries of these items that rank after `after_rank`, in rank order.
pub async fn after(
    conn: &mut Conn,
    sale: &Sale,
    items: Vec<i32>,
    after_rank: &str,
    count: usize,
) -> Result<Vec<RankedId>> {
    let ranker = sale.ranker_once_drawn()?;
    let rows: Vec<Vec<Uuid>> = statement(
        "SELECT entry_ids FROM unnest($items::integer[]) AS position, LATERAL (
             SELECT entry_ids FROM seckill_rankings
             WHERE seckill_id = $sale_id AND item = position AND last_rank > decode($after_rank, 'hex')
             ORDER BY last_rank LIMIT $rows
         ) AS ranking",
    )
    .bind("items", items)
    .bind("sale_id", sale.id)
    .bind("after_rank", after_rank.to_owned())
    // An item's first row may begin before `after_rank`.
    .bind("rows", count.div_ceil(IDS_PER_ROW) as i64 + 1)
    .returns::<Array<sql_types::Uuid>>()
    .load(conn)
    .await?;
    let with_rank = |entry_id| RankedId { rank: hex::encode(ranker.rank(entry_id)), entry_id };
    let mut ranked = Vec::from_iter(rows.into_iter().flatten().map(with_rank));
    ranked.retain(|entry| entry.rank.as_str() > after_rank);
    ranked.sort_unstable();
    ranked.truncate(count);
    Ok(ranked)
}
