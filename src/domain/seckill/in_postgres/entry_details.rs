//! Replaces and reads what entrants gave for their orders.

use std::collections::HashMap;

use super::wins::{Win, WonBy};
use crate::{
    common::{
        error::Result,
        ids::{OrderId, SaleId},
    },
    domain::seckill::ticket::{Claim, EntryDetails},
    infra::db::{Conn, Json, Tx, prelude::*, schema::seckill_entries, statement},
};

/// What an entrant sent when they entered again.
pub struct Replacement {
    pub claim: Claim,
    pub details: Option<EntryDetails>,
}

/// Each customer may be in the list once. The entries are found as in `withdraw::delete_entries`.
pub async fn replace(tx: &mut Tx, sale_id: SaleId, changes: &[Replacement]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    statement(
        "UPDATE seckill_entries SET currency = new.currency, details = new.details
         FROM unnest($customer_ids::uuid[], $currencies::text[], $details::jsonb[]) AS new (customer, currency, details)
         WHERE seckill_entries.ctid = (SELECT ctid FROM seckill_entries
                                       WHERE (seckill_id, customer_id) = ($sale_id::uuid, customer))",
    )
    .bind("sale_id", sale_id)
    .bind_each("customer_ids", changes.iter().map(|change| change.claim.customer.id))
    .bind_each("currencies", changes.iter().map(|change| change.claim.currency))
    .bind_each("details", changes.iter().map(|change| change.details.clone().map(Json)))
    .execute(tx)
    .await?;
    Ok(())
}

#[derive(QueryableByName)]
#[diesel(table_name = seckill_entries)]
struct DetailsRow {
    claim_id: OrderId,
    details: Option<Json<EntryDetails>>,
}

/// The details of those wins that come from a draw and have any, by their claims' ids.
pub async fn of_wins(conn: &mut Conn, wins: &[Win]) -> Result<HashMap<OrderId, EntryDetails>> {
    let by_entry = Vec::from_iter(wins.iter().filter(|win| win.won_by == WonBy::Entry));
    if by_entry.is_empty() {
        return Ok(HashMap::new());
    }
    let rows: Vec<DetailsRow> = statement(
        "SELECT claim_id, details
         FROM unnest($sale_ids::uuid[], $customer_ids::uuid[]) AS asked (sale, customer), LATERAL (
             SELECT * FROM seckill_entries WHERE (seckill_id, customer_id) = (sale, customer) LIMIT 1
         ) AS entry",
    )
    .bind_each("sale_ids", by_entry.iter().map(|win| win.sale_id))
    .bind_each("customer_ids", by_entry.iter().map(|win| win.claim.customer.id))
    .load(conn)
    .await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.claim_id, row.details?.0))).collect())
}
