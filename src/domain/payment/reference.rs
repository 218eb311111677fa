//! A payment's reference, which is the provider's id for it.
//!
//! All events about one payment take turns under a lock on its reference, which works even before
//! the payment has a row. That lock is taken before the lock on the payment's order.

use std::collections::HashSet;

use diesel::sql_types::Text;

use crate::{
    common::error::{Result, UserError, check_text},
    infra::db::{Conn, Tx, prelude::*, statement},
};

pub const MAX_CHARS: usize = 255;

/// Checks a provider's id for a payment, a payment page, a refund or a dispute.
pub fn check(reference: &str) -> Result<(), UserError> {
    check_text("reference", reference, MAX_CHARS)
}

pub async fn lock(tx: &mut Tx, provider: &str, reference: &str) -> Result<()> {
    tx.lock_name(lock_name(provider, reference)).await
}

/// The name of the advisory lock on a reference. No two payments have the same.
pub fn lock_name(provider: &str, reference: &str) -> String {
    format!("payment {provider} {reference}")
}

/// Those of these references for which a refund or a dispute is waiting, with any provider.
pub async fn with_early_events(
    mut conn: &Conn,
    references: Vec<String>,
) -> Result<HashSet<String>> {
    let awaited = statement(
        "SELECT asked FROM unnest($references::text[]) AS asked, LATERAL (
             SELECT FROM refunds WHERE payment_reference = asked AND payment_id IS NULL
             UNION ALL SELECT FROM disputes WHERE payment_reference = asked AND payment_id IS NULL
             LIMIT 1
         ) AS early",
    )
    .bind("references", references)
    .returns::<Text>()
    .load::<String>(&mut conn);
    Ok(HashSet::from_iter(awaited.await?))
}
