//! A payment's reference, which is the provider's id for it.
//!
//! Every event about a payment takes an advisory lock on the payment's reference, so that they run
//! one at a time even before the payment has a row. Take this lock before locking the order.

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

/// The name of the advisory lock on a reference. It is unique to the payment.
pub fn lock_name(provider: &str, reference: &str) -> String {
    format!("payment {provider} {reference}")
}

/// Returns those payment references for which a refund or a dispute has arrived before the payment
/// itself. References are matched across all providers.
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
