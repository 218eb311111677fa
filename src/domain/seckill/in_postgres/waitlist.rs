//! Waitlists in Postgres. Redis serves waiters; these rows let a rebuild put them back in order.
//!
//! A join and a rejection are separate rows that are only ever inserted, so their messages may
//! arrive in any order and any number of times.

use std::collections::HashSet;

use diesel::sql_types::{BigInt, Bool, Integer, Nullable, Text, Uuid};

use super::{RejectionCode, claim::Claim};
use crate::{
    common::{
        error::Result,
        ids::{OrderId, SaleId},
    },
    domain::account::{Customer, customer::ensure_rows},
    infra::db::{Conn, Tx, prelude::*, statement},
};

pub(super) struct Waiter {
    pub sale_id: SaleId,
    pub claim: Claim,
    pub position: i64,
}

pub(super) async fn insert(tx: &mut Tx, waiters: &[Waiter]) -> Result<()> {
    ensure_rows(tx, &Vec::from_iter(waiters.iter().map(|waiter| &waiter.claim.customer))).await?;
    statement(
        "INSERT INTO seckill_waiters (seckill_id, claim_id, customer_id, item, person, position)
         SELECT * FROM unnest(?::uuid[], ?::uuid[], ?::uuid[], ?::integer[], ?::text[], ?::bigint[])
         ON CONFLICT DO NOTHING",
    )
    .bind_next_each(waiters.iter().map(|waiter| waiter.sale_id))
    .bind_next_each(waiters.iter().map(|waiter| waiter.claim.id))
    .bind_next_each(waiters.iter().map(|waiter| waiter.claim.customer.id))
    .bind_next_each(waiters.iter().map(|waiter| waiter.claim.item))
    .bind_next_each(waiters.iter().map(|waiter| waiter.claim.person.clone()))
    .bind_next_each(waiters.iter().map(|waiter| waiter.position))
    .execute(tx)
    .await?;
    Ok(())
}

/// Makes sure that these claims never get an order.
pub(super) async fn reject(
    tx: &mut Tx,
    claims: Vec<(SaleId, OrderId, RejectionCode)>,
) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    statement(
        "INSERT INTO seckill_rejections (seckill_id, claim_id, code)
         SELECT * FROM unnest(?::uuid[], ?::uuid[], ?::text[]) ON CONFLICT DO NOTHING",
    )
    .bind_next_each(claims.iter().map(|(sale, ..)| *sale))
    .bind_next_each(claims.iter().map(|(_, claim, _)| *claim))
    .bind_next_each(claims.iter().map(|(.., code)| <&str>::from(code)))
    .execute(tx)
    .await?;
    Ok(())
}

/// Those of these claims that have been rejected.
pub(super) async fn rejected(
    conn: &mut Conn,
    claims: Vec<(SaleId, OrderId)>,
) -> Result<HashSet<OrderId>> {
    let rejected = statement(
        "SELECT claim_id FROM seckill_rejections
         JOIN unnest(?::uuid[], ?::uuid[]) AS asked (seckill_id, claim_id) USING (seckill_id, claim_id)",
    )
    .bind_next_each(claims.iter().map(|(sale, _)| *sale))
    .bind_next_each(claims.iter().map(|(_, claim)| *claim))
    .returns::<Uuid>();
    Ok(rejected.load(conn).await?.into_iter().collect())
}

/// Those who still wait, also if they had been admitted and have no order yet. Somebody who joined
/// twice had left in between, even if that has not been recorded yet, so the later join counts.
pub(super) async fn waiting(conn: &mut Conn, sale_id: SaleId) -> Result<Vec<Waiter>> {
    let rows: Vec<(OrderId, Customer, i32, Option<String>, i64)> = statement(
        "SELECT claim_id, id, email, issuer, subject, item, person, position
         FROM (
             SELECT DISTINCT ON (customer_id) * FROM seckill_waiters WHERE seckill_id = ?
             ORDER BY customer_id, position DESC
         ) AS waiter JOIN customers ON id = customer_id
         WHERE NOT EXISTS (SELECT FROM seckill_rejections AS rejection
                           WHERE (rejection.seckill_id, rejection.claim_id) = (waiter.seckill_id, waiter.claim_id))
           AND NOT EXISTS (SELECT FROM seckill_wins AS win
                           WHERE (win.seckill_id, win.customer_id) = (waiter.seckill_id, waiter.customer_id))",
    )
    .bind_next(sale_id)
    .returns::<(Uuid, (Uuid, Nullable<Text>, Nullable<Text>, Nullable<Text>), Integer, Nullable<Text>, BigInt)>()
    .load(conn)
    .await?;
    let waiter = |(id, customer, item, person, position)| Waiter {
        sale_id,
        claim: Claim { id, customer, quantity: 1, key_hash: None, person, item },
        position,
    };
    Ok(rows.into_iter().map(waiter).collect())
}

pub(super) async fn last_position(conn: &mut Conn, sale_id: SaleId) -> Result<i64> {
    let last =
        statement("SELECT coalesce(max(position), 0) FROM seckill_waiters WHERE seckill_id = ?")
            .bind_next(sale_id);
    Ok(last.returns::<BigInt>().get_result(conn).await?)
}

/// Why a claim that has neither a ticket in Redis nor an order was rejected. It is `None` if the
/// sale has left `epoch`, the one that Redis showed, since the next epoch may know the claim.
pub(super) async fn rejection_code(
    conn: &mut Conn,
    sale_id: SaleId,
    claim_id: OrderId,
    epoch: Option<uuid::Uuid>,
) -> Result<Option<RejectionCode>> {
    let found: Option<(bool, Option<RejectionCode>, bool)> = statement(
        "SELECT closed OR epoch = coalesce(?, epoch), code, closed AND position IS NOT NULL
         FROM (SELECT id AS seckill_id, ?::uuid AS claim_id, epoch, closed FROM seckills WHERE id = ?) AS sale
         LEFT JOIN seckill_rejections USING (seckill_id, claim_id)
         LEFT JOIN seckill_waiters USING (seckill_id, claim_id)",
    )
    .bind_next(epoch)
    .bind_next(claim_id)
    .bind_next(sale_id)
    .returns::<(Bool, Nullable<Text>, Bool)>()
    .get_result(conn)
    .await
    .optional()?;
    Ok(match found {
        Some((false, ..)) => None,
        Some((_, Some(code), _)) => Some(code),
        Some((_, None, true)) => Some(RejectionCode::Ended),
        Some((_, None, false)) | None => Some(RejectionCode::Interrupted),
    })
}
