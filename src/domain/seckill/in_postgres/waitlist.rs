//! Waitlists in Postgres. The live waitlist is in Redis, and a rebuild restores it from these rows.
//!
//! A *claim* is a buyer's request for units of one item, and a *ticket* is how the API shows a claim.
//! A claim's id becomes the id of its order, and so is an `OrderId`.
//!
//! A join and a rejection are separate rows that are only ever inserted, so their messages may
//! arrive in any order and any number of times.

use std::collections::HashSet;

use diesel::sql_types::{self, BigInt, Bool, Nullable, Text};
use futures_util::FutureExt;
use uuid::Uuid;

use super::ClaimRow;
use crate::{
    common::{
        error::{Error, Result},
        ids::{OrderId, SaleId},
    },
    domain::{
        account::customer::ensure_rows,
        seckill::ticket::{Claim, RejectionCode, TicketId, Waiter},
    },
    infra::db::{Conn, Tx, prelude::*, statement},
};

/// The record that a claim must never get an order.
pub struct RejectedClaim {
    pub sale_id: SaleId,
    pub claim_id: OrderId,
    pub code: RejectionCode,
}

impl RejectedClaim {
    /// Logs the error that kept a claim from being stored, and returns its rejection. A retry would
    /// fail the same way, and leave the ticket queued for ever.
    pub fn of_unwritable(sale_id: SaleId, claim: &Claim, error: &Error) -> Self {
        tracing::error!(sale = %sale_id, customer = %claim.customer.id, %error, "a ticket cannot be written");
        Self { sale_id, claim_id: claim.id, code: RejectionCode::Interrupted }
    }
}

/// Stores these waiters. Returns a rejection for each whose own data cannot be stored, to pass to
/// [`reject`]. Any other fault fails the call.
pub async fn record_joins(tx: &mut Tx, waiters: &[Waiter]) -> Result<Vec<RejectedClaim>> {
    let stand_in = |waiter: &Waiter| Waiter { claim: waiter.claim.stand_in(), ..*waiter };
    let failures =
        tx.isolate_failures(&(), waiters, stand_in, |(), tx, part| insert(tx, part).boxed());
    let mut rejections = Vec::new();
    for (index, error) in failures.await? {
        if let Some(waiter) = waiters.get(index) {
            rejections.push(RejectedClaim::of_unwritable(waiter.sale_id, &waiter.claim, &error));
        }
    }
    Ok(rejections)
}

async fn insert(tx: &mut Tx, waiters: &[Waiter]) -> Result<()> {
    ensure_rows(tx, &Vec::from_iter(waiters.iter().map(|waiter| &waiter.claim.customer))).await?;
    statement(
        "INSERT INTO seckill_waiters (seckill_id, claim_id, customer_id, item, person, currency, position)
         SELECT * FROM unnest($sale_ids::uuid[], $claim_ids::uuid[], $customer_ids::uuid[],
                              $items::integer[], $people::text[], $currencies::text[], $positions::bigint[])
         ON CONFLICT DO NOTHING",
    )
    .bind_each("sale_ids", waiters.iter().map(|waiter| waiter.sale_id))
    .bind_each("claim_ids", waiters.iter().map(|waiter| waiter.claim.id))
    .bind_each("customer_ids", waiters.iter().map(|waiter| waiter.claim.customer.id))
    .bind_each("items", waiters.iter().map(|waiter| waiter.claim.item))
    .bind_each("people", waiters.iter().map(|waiter| waiter.claim.person.clone()))
    .bind_each("currencies", waiters.iter().map(|waiter| waiter.claim.currency))
    .bind_each("positions", waiters.iter().map(|waiter| waiter.position))
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn reject(tx: &mut Tx, rejections: &[RejectedClaim]) -> Result<()> {
    if rejections.is_empty() {
        return Ok(());
    }
    statement(
        "INSERT INTO seckill_rejections (seckill_id, claim_id, code)
         SELECT * FROM unnest($sale_ids::uuid[], $claim_ids::uuid[], $codes::text[]) ON CONFLICT DO NOTHING",
    )
    .bind_each("sale_ids", rejections.iter().map(|rejection| rejection.sale_id))
    .bind_each("claim_ids", rejections.iter().map(|rejection| rejection.claim_id))
    .bind_each("codes", rejections.iter().map(|rejection| <&str>::from(rejection.code)))
    .execute(tx)
    .await?;
    Ok(())
}

/// Returns the claim ids of the given tickets that have been rejected.
pub async fn rejected_among(conn: &mut Conn, tickets: &[TicketId]) -> Result<HashSet<OrderId>> {
    let rejected: Vec<OrderId> = statement(
        "SELECT claim_id FROM seckill_rejections
         JOIN unnest($sale_ids::uuid[], $claim_ids::uuid[]) AS asked (seckill_id, claim_id)
             USING (seckill_id, claim_id)",
    )
    .bind_each("sale_ids", tickets.iter().map(|ticket| ticket.sale_id))
    .bind_each("claim_ids", tickets.iter().map(|ticket| ticket.claim_id))
    .returns::<sql_types::Uuid>()
    .load(conn)
    .await?;
    Ok(rejected.into_iter().collect())
}

#[derive(QueryableByName)]
struct WaiterRow {
    #[diesel(embed)]
    claim: ClaimRow,
    #[diesel(sql_type = BigInt)]
    position: i64,
}

/// Loads the waiters who have neither been rejected nor won. That includes any whom Redis has
/// admitted but who have no order yet. If a customer joined twice, only the later join counts: they
/// must have left in between, even if Postgres has not recorded that yet.
pub async fn waiting(conn: &mut Conn, sale_id: SaleId) -> Result<Vec<Waiter>> {
    let rows: Vec<WaiterRow> = statement(
        "SELECT claim_id, item, 1 AS quantity, person, currency, customer_id, email, issuer, subject, position
         FROM (
             SELECT DISTINCT ON (customer_id) * FROM seckill_waiters WHERE seckill_id = $sale_id
             ORDER BY customer_id, position DESC
         ) AS waiter JOIN customers ON id = customer_id
         WHERE NOT EXISTS (SELECT FROM seckill_rejections AS rejection
                           WHERE (rejection.seckill_id, rejection.claim_id) = (waiter.seckill_id, waiter.claim_id))
           AND NOT EXISTS (SELECT FROM seckill_wins AS win
                           WHERE (win.seckill_id, win.customer_id) = (waiter.seckill_id, waiter.customer_id))",
    )
    .bind("sale_id", sale_id)
    .load(conn)
    .await?;
    let waiter =
        |row: WaiterRow| Waiter { sale_id, claim: row.claim.into(), position: row.position };
    Ok(rows.into_iter().map(waiter).collect())
}

/// The position of the last customer who joined, or 0 if nobody has.
pub async fn last_position(conn: &mut Conn, sale_id: SaleId) -> Result<i64> {
    let last = statement(
        "SELECT coalesce(max(position), 0) FROM seckill_waiters WHERE seckill_id = $sale_id",
    )
    .bind("sale_id", sale_id);
    Ok(last.returns::<BigInt>().get_result(conn).await?)
}

/// What Postgres knows of a claim that has no order.
#[derive(QueryableByName)]
struct LostClaim {
    #[diesel(sql_type = sql_types::Uuid)]
    sale_epoch: Uuid,
    #[diesel(sql_type = Bool)]
    is_sale_closed: bool,
    #[diesel(sql_type = Nullable<Text>)]
    rejection: Option<RejectionCode>,
    #[diesel(sql_type = Bool)]
    had_joined: bool,
}

/// Works out the rejection code of a ticket that is not in Redis and has no order. `epoch_in_redis`
/// is the epoch that the sale had in Redis when the ticket was not found there. If the sale is still
/// open and has another epoch by now, this returns `None`. The caller must then ask Redis again,
/// because a rebuild may restore the ticket.
pub async fn rejection_code(
    conn: &mut Conn,
    ticket: TicketId,
    epoch_in_redis: Option<Uuid>,
) -> Result<Option<RejectionCode>> {
    let found: Option<LostClaim> = statement(
        "SELECT epoch AS sale_epoch, closed AS is_sale_closed, code AS rejection,
                position IS NOT NULL AS had_joined
         FROM (SELECT id AS seckill_id, $claim_id::uuid AS claim_id, epoch, closed
               FROM seckills WHERE id = $sale_id) AS sale
         LEFT JOIN seckill_rejections USING (seckill_id, claim_id)
         LEFT JOIN seckill_waiters USING (seckill_id, claim_id)",
    )
    .bind("claim_id", ticket.claim_id)
    .bind("sale_id", ticket.sale_id)
    .get_result(conn)
    .await
    .optional()?;
    let Some(claim) = found else { return Ok(Some(RejectionCode::Interrupted)) };
    if !claim.is_sale_closed && epoch_in_redis.is_some_and(|epoch| epoch != claim.sale_epoch) {
        return Ok(None);
    }
    Ok(Some(match claim.rejection {
        Some(code) => code,
        None if claim.is_sale_closed && claim.had_joined => RejectionCode::Ended,
        None => RejectionCode::Interrupted,
    }))
}
