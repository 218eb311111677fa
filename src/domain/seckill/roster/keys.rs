//! Finds the keys of tickets. Each query follows an index, so a page never reads all of a sale's
//! entries.

use diesel::sql_types;
use uuid::Uuid;

use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::{
        sale::Sale,
        ticket::{TicketKey, TicketStatus},
    },
    infra::db::{Conn, prelude::*, schema::seckill_entries, statement},
};

/// A part of a sale's tickets that one query lists. Groups can overlap.
#[derive(Clone, Copy)]
pub enum Group {
    Wins,
    /// The entries that have neither an order nor a rejection.
    UnservedEntries,
    /// The winners of a draw whose orders have not been written yet.
    OwedEntries,
    RejectedEntries,
    Disqualifications,
    /// The waiters who have neither an order nor a rejection.
    UnservedWaiters,
    RejectedWaiters,
}

impl Group {
    /// The groups that can hold a ticket of this status now, or of any status for `None`.
    pub fn that_can_have(sale: &Sale, status: Option<TicketStatus>) -> Vec<Self> {
        use Group::*;
        use TicketStatus::*;
        let wants = |wanted| status.is_none_or(|status| status == wanted);
        let owes_winners = sale.items.iter().any(|item| item.draw.owed_to_winners > 0);
        let of_unserved_entry = match (sale.has_ended_for_good(), sale.awaits_draw()) {
            (true, _) => Rejected,
            (false, true) => Entered,
            (false, false) => Waitlisted,
        };
        let of_unserved_waiter = if sale.has_ended(clock::now()) { Rejected } else { Waitlisted };
        let groups = [
            (Wins, wants(Confirmed)),
            (UnservedEntries, wants(of_unserved_entry)),
            (OwedEntries, status == Some(Queued) && owes_winners),
            (RejectedEntries, wants(Rejected)),
            (Disqualifications, wants(Rejected)),
            (UnservedWaiters, wants(of_unserved_waiter)),
            (RejectedWaiters, wants(Rejected)),
        ];
        groups.into_iter().filter_map(|(group, is_needed)| is_needed.then_some(group)).collect()
    }

    /// The group's first `limit` keys after a claim's id.
    pub async fn keys_after(
        self,
        conn: &mut Conn,
        sale: &Sale,
        after: OrderId,
        limit: i64,
    ) -> Result<Vec<TicketKey>> {
        let claim_ids: Vec<OrderId> = statement(self.query())
            .bind("sale_id", sale.id)
            .bind("after", after)
            .bind("limit", limit)
            .returns::<sql_types::Uuid>()
            .load(conn)
            .await?;
        Ok(claim_ids.into_iter().map(|claim_id| TicketKey { sale_id: sale.id, claim_id }).collect())
    }

    /// `OFFSET 0` forces one lookup for each row. With statistics that are out of date, a join
    /// might compare each row with all of the sale's wins.
    fn query(self) -> &'static str {
        match self {
            Self::Wins => {
                "SELECT order_id FROM seckill_wins WHERE seckill_id = $sale_id AND order_id > $after
                 ORDER BY order_id LIMIT $limit"
            }
            Self::UnservedEntries => {
                "SELECT claim_id FROM seckill_entries WHERE seckill_id = $sale_id AND claim_id > $after
                   AND rejection IS NULL AND NOT EXISTS (SELECT FROM seckill_wins WHERE order_id = claim_id OFFSET 0)
                 ORDER BY claim_id LIMIT $limit"
            }
            Self::OwedEntries => {
                "SELECT claim_id
                 FROM seckill_items JOIN seckill_rankings USING (seckill_id, item),
                      unnest(entry_ids) WITH ORDINALITY AS ranked (id, turn),
                      LATERAL (SELECT claim_id FROM seckill_entries WHERE entry_id = ranked.id LIMIT 1) AS entry
                 WHERE seckill_id = $sale_id AND last_rank > decode(last_served_rank, 'hex')
                   AND first_place <= winner_count AND first_place + turn - 1 <= winner_count
                   AND claim_id > $after
                 ORDER BY claim_id LIMIT $limit"
            }
            Self::RejectedEntries => {
                "SELECT claim_id FROM seckill_entries WHERE seckill_id = $sale_id AND claim_id > $after
                   AND rejection IS NOT NULL
                 ORDER BY claim_id LIMIT $limit"
            }
            Self::Disqualifications => {
                "SELECT claim_id FROM seckill_disqualifications WHERE seckill_id = $sale_id AND claim_id > $after
                 ORDER BY claim_id LIMIT $limit"
            }
            Self::UnservedWaiters => {
                "SELECT claim_id FROM seckill_waiters AS waiter WHERE seckill_id = $sale_id AND claim_id > $after
                   AND NOT EXISTS (SELECT FROM seckill_wins WHERE order_id = claim_id OFFSET 0)
                   AND NOT EXISTS (SELECT FROM seckill_rejections
                                   WHERE (seckill_id, claim_id) = (waiter.seckill_id, waiter.claim_id) OFFSET 0)
                 ORDER BY claim_id LIMIT $limit"
            }
            Self::RejectedWaiters => {
                "SELECT claim_id FROM seckill_rejections WHERE seckill_id = $sale_id AND claim_id > $after
                 ORDER BY claim_id LIMIT $limit"
            }
        }
    }
}

/// The most tickets that a sale's list can have. A ticket counts once for each table that it is in.
pub async fn count(conn: &mut Conn, sale_id: SaleId) -> Result<i64> {
    let count = statement(
        "SELECT (SELECT count(*) FROM seckill_wins WHERE seckill_id = $sale_id)
              + (SELECT count(*) FROM seckill_entries WHERE seckill_id = $sale_id)
              + (SELECT count(*) FROM seckill_disqualifications WHERE seckill_id = $sale_id)
              + (SELECT count(*) FROM seckill_waiters WHERE seckill_id = $sale_id)
              + (SELECT count(*) FROM seckill_rejections WHERE seckill_id = $sale_id)",
    )
    .bind("sale_id", sale_id);
    Ok(count.returns::<sql_types::BigInt>().get_result(conn).await?)
}

#[derive(QueryableByName)]
#[diesel(table_name = seckill_entries)]
struct KeyRow {
    seckill_id: SaleId,
    claim_id: OrderId,
}

impl From<KeyRow> for TicketKey {
    fn from(row: KeyRow) -> Self {
        Self { sale_id: row.seckill_id, claim_id: row.claim_id }
    }
}

/// The keys of all of these customers' tickets, in all sales.
pub async fn of_customers(conn: &mut Conn, customers: Vec<CustomerId>) -> Result<Vec<TicketKey>> {
    let rows: Vec<KeyRow> = statement(
        "SELECT seckill_id, claim_id FROM seckill_entries WHERE customer_id = ANY ($customer_ids)
         UNION SELECT seckill_id, claim_id FROM seckill_disqualifications WHERE customer_id = ANY ($customer_ids)
         UNION SELECT seckill_id, order_id FROM seckill_wins WHERE customer_id = ANY ($customer_ids)
         UNION SELECT seckill_id, claim_id FROM seckill_waiters WHERE customer_id = ANY ($customer_ids)",
    )
    .bind("customer_ids", customers)
    .load(conn)
    .await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// The keys of entries that the draw has ranked, each found by a lookup of its own.
pub async fn of_ranked_entries(conn: &mut Conn, ids: Vec<Uuid>) -> Result<Vec<TicketKey>> {
    let rows: Vec<KeyRow> = statement(
        "SELECT seckill_id, claim_id FROM unnest($entry_ids::uuid[]) AS asked,
             LATERAL (SELECT * FROM seckill_entries WHERE entry_id = asked LIMIT 1) AS entry",
    )
    .bind("entry_ids", ids)
    .load(conn)
    .await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// The key of the entry that the draw publishes under this id.
pub async fn of_entry(conn: &mut Conn, sale_id: SaleId, id: Uuid) -> Result<Option<TicketKey>> {
    let mut rows: Vec<KeyRow> = statement(
        "SELECT seckill_id, claim_id FROM seckill_entries WHERE seckill_id = $sale_id AND entry_id = $id
         UNION ALL
         SELECT seckill_id, claim_id FROM seckill_disqualifications WHERE seckill_id = $sale_id AND entry_id = $id",
    )
    .bind("sale_id", sale_id)
    .bind("id", id)
    .load(conn)
    .await?;
    Ok(rows.pop().map(Into::into))
}
