//! Deletes rows that have served their purpose, and expires merge offers that nobody answered.
//! Orders, payments and their refunds are kept for ever.

use std::{sync::Arc, time::Duration};

use crate::{
    common::error::Result,
    domain::merge::Outcome,
    infra::{
        Infra,
        db::{prelude::*, statement},
        stats::Metric,
    },
};

pub const PRUNE_EVERY: Duration = Duration::from_secs(10 * 60);
const BATCH: i64 = 5_000;

const LAPSE_OFFERS: &str =
    "UPDATE cart_merges SET status = 'EXPIRED', version = version + 1 WHERE id IN (SELECT id FROM cart_merges
     WHERE status = 'OFFERED' AND created_at < now() - interval '7 days' LIMIT ? FOR UPDATE SKIP LOCKED)";

/// Each statement works on one batch, so that no statement holds many locks or runs for long.
const STEPS: &[&str] = &[
    "DELETE FROM idempotency_keys WHERE id IN (SELECT id FROM idempotency_keys
     WHERE created_at < now() - interval '24 hours' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM sessions WHERE token_hash IN (SELECT token_hash FROM sessions
     WHERE expires_at < now() LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM cart_merges WHERE id IN (SELECT id FROM cart_merges
     WHERE created_at < now() - interval '90 days' AND resend_at IS NULL LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM guest_checkouts WHERE customer_id IN (SELECT customer_id FROM guest_checkouts AS past
     WHERE created_at < now() - interval '7 days'
       AND NOT EXISTS (SELECT FROM orders WHERE customer_id = past.customer_id AND status = 'PENDING_PAYMENT')
     LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM admin_sessions WHERE token_hash IN (SELECT token_hash FROM admin_sessions
     WHERE expires_at < now() LIMIT ? FOR UPDATE SKIP LOCKED)",
    // A form cannot be sent once its session has ended, which is after a week.
    "DELETE FROM sent_forms WHERE id IN (SELECT id FROM sent_forms
     WHERE sent_at < now() - interval '8 days' LIMIT ? FOR UPDATE SKIP LOCKED)",
    // Anybody can cause these.
    "DELETE FROM audit_log WHERE id IN (SELECT id FROM audit_log
     WHERE action = 'SIGN_IN_FAILED' AND at < now() - interval '30 days' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM instances WHERE name IN (SELECT name FROM instances
     WHERE seen_at < now() - interval '1 hour' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM refunds WHERE id IN (SELECT id FROM refunds
     WHERE payment_id IS NULL AND created_at < now() - interval '30 days' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM disputes WHERE (provider, reference) IN (SELECT provider, reference FROM disputes
     WHERE payment_id IS NULL AND created_at < now() - interval '30 days' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM unclaimed_payments WHERE (provider, reference) IN (SELECT provider, reference
     FROM unclaimed_payments WHERE created_at < now() - interval '30 days' LIMIT ? FOR UPDATE SKIP LOCKED)",
    "DELETE FROM stats WHERE ctid = ANY (ARRAY(SELECT ctid FROM stats
     WHERE at < now() - interval '8 days' LIMIT ? FOR UPDATE SKIP LOCKED))",
];

pub async fn prune(infra: Arc<Infra>) -> Result<()> {
    let lapsed = run_to_end(&infra, LAPSE_OFFERS).await?;
    if lapsed > 0 {
        infra.stats.counter(Metric::Merge, Outcome::Expired).add(lapsed as u64);
    }
    for step in STEPS {
        run_to_end(&infra, step).await?;
    }
    Ok(())
}

/// Returns how many rows it changed.
async fn run_to_end(infra: &Infra, step: &'static str) -> Result<usize> {
    let mut total = 0;
    loop {
        let rows = statement(step).bind_next(BATCH).execute(&mut infra.db.conn().await?).await?;
        total += rows;
        if rows < BATCH as usize {
            return Ok(total);
        }
    }
}
