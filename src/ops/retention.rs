//! Deletes rows that have served their purpose, and expires merge offers that nobody answered.
//! Orders, payments and their refunds are kept for ever.

use std::{sync::Arc, time::Duration};

use crate::{
    common::error::Result,
    domain::{event, merge::MergeOutcome},
    infra::{
        Infra,
        db::{prelude::*, statement},
        stats::Metric,
    },
};

pub const PRUNE_EVERY: Duration = Duration::from_secs(10 * 60);
const BATCH_SIZE: i64 = 5_000;

const EXPIRE_OFFERS: &str =
    "UPDATE cart_merges SET status = 'EXPIRED', version = version + 1 WHERE id IN (
         SELECT id FROM cart_merges
         WHERE status = 'OFFERED' AND created_at < now() - interval '7 days'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)";

/// Each statement deletes one batch of rows, so that none holds many locks or runs for long.
const DELETIONS: &[&str] = &[
    "DELETE FROM idempotency_keys WHERE id IN (
         SELECT id FROM idempotency_keys
         WHERE created_at < now() - interval '24 hours'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM sessions WHERE token_hash IN (
         SELECT token_hash FROM sessions
         WHERE expires_at < now()
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // A merge with a `resend_at` is unfinished, and stays however old it is.
    "DELETE FROM cart_merges WHERE id IN (
         SELECT id FROM cart_merges
         WHERE created_at < now() - interval '90 days' AND resend_at IS NULL
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM guest_checkouts WHERE customer_id IN (
         SELECT customer_id FROM guest_checkouts AS past
         WHERE created_at < now() - interval '7 days'
           AND NOT EXISTS (SELECT FROM orders WHERE customer_id = past.customer_id
                           AND status = 'PENDING_PAYMENT')
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // An entry stays as the record of its draw, but its address and attributes go. A winner's order
    // has its own copy.
    "UPDATE seckill_entries SET details = NULL WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM seckill_entries
         WHERE details IS NOT NULL AND seckill_id = ANY (ARRAY(
             SELECT id FROM seckills WHERE closed AND ends_at < now() - interval '30 days'))
         LIMIT $batch_size FOR UPDATE SKIP LOCKED))",
    "UPDATE seckill_disqualifications SET details = NULL WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM seckill_disqualifications
         WHERE details IS NOT NULL AND seckill_id = ANY (ARRAY(
             SELECT id FROM seckills WHERE closed AND ends_at < now() - interval '30 days'))
         LIMIT $batch_size FOR UPDATE SKIP LOCKED))",
    "DELETE FROM admin_sessions WHERE token_hash IN (
         SELECT token_hash FROM admin_sessions
         WHERE expires_at < now()
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // These rows detect a dashboard form that is submitted twice. A form expires with its session,
    // which lasts a week.
    "DELETE FROM sent_forms WHERE id IN (
         SELECT id FROM sent_forms
         WHERE sent_at < now() - interval '8 days'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // The audit log is kept for ever, but for two kinds of entry. Anybody can add failed sign-ins.
    "DELETE FROM audit_log WHERE id IN (
         SELECT id FROM audit_log
         WHERE action = 'SIGN_IN_FAILED' AND at < now() - interval '30 days'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // And one import can add an entry for each of a million products. Its own entry stays.
    "DELETE FROM audit_log WHERE id IN (
         SELECT id FROM audit_log
         WHERE detail ->> 'kind' = 'productImported' AND at < now() - interval '90 days'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // A transaction can queue an event for the webhook just as that is removed.
    "DELETE FROM webhook_deliveries WHERE event_id IN (
         SELECT event_id FROM webhook_deliveries
         WHERE NOT EXISTS (SELECT FROM event_webhook)
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM instances WHERE name IN (
         SELECT name FROM instances
         WHERE seen_at < now() - interval '1 hour'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    // Money that matches nothing goes only once it has been dismissed. An order's issues stay, so
    // that a repeated event cannot open one again.
    "DELETE FROM payment_issues WHERE id IN (
         SELECT id FROM payment_issues
         WHERE dismissed_at < now() - interval '30 days' AND order_id IS NULL
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM refunds WHERE id IN (
         SELECT id FROM refunds
         WHERE payment_id IS NULL AND created_at < now() - interval '30 days'
           AND NOT EXISTS (SELECT FROM payment_issues WHERE payment_reference = refunds.payment_reference)
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM disputes WHERE (provider, reference) IN (
         SELECT provider, reference FROM disputes
         WHERE payment_id IS NULL AND created_at < now() - interval '30 days'
           AND NOT EXISTS (SELECT FROM payment_issues WHERE payment_reference = disputes.payment_reference)
         LIMIT $batch_size FOR UPDATE SKIP LOCKED)",
    "DELETE FROM stats WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM stats
         WHERE at < now() - interval '8 days'
         LIMIT $batch_size FOR UPDATE SKIP LOCKED))",
];

pub async fn prune(infra: Arc<Infra>) -> Result<()> {
    let expired_offers = run_in_batches(&infra, EXPIRE_OFFERS).await?;
    if expired_offers > 0 {
        infra.stats.counter(Metric::Merge, MergeOutcome::Expired).add(expired_offers as u64);
    }
    for sql in DELETIONS {
        run_in_batches(&infra, sql).await?;
    }
    event::prune(&infra.db).await
}

/// Repeats a statement until a batch is not full, and returns how many rows it changed in all.
async fn run_in_batches(infra: &Infra, sql: &'static str) -> Result<usize> {
    let mut total = 0;
    loop {
        let rows = statement(sql)
            .bind("batch_size", BATCH_SIZE)
            .execute(&mut infra.db.conn().await?)
            .await?;
        total += rows;
        if rows < BATCH_SIZE as usize {
            return Ok(total);
        }
    }
}
