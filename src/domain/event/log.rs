//! The log: the kept events in one fixed order, which a reader follows with a cursor.
//!
//! Transactions do not commit in the order in which they write. If a writer numbered its own event,
//! a reader could pass that number before the commit, and never see the event. So a writer only
//! adds its event to `unnumbered_events`. Whoever reads or prunes the log first takes its lock, and
//! gives the next positions to the events that have committed by then.
//!
//! Writers never take that lock, and the log waits for no transaction, however long it runs. Nothing
//! depends on transaction ids, which all databases of a server share and a dump does not keep.
//!
//! A position is the time of the numbering in microseconds, or more if that is needed to pass the
//! last position. So the positions that follow a restored backup are beyond every cursor that was
//! given out before, and a position also tells when its event may be pruned.

use diesel::sql_types::BigInt;

use super::{Events, event_type::EventType, kept::KeptEvent};
use crate::{
    common::error::{Error, Result},
    infra::db::{
        Db, Tx,
        page::{Page, PageRequest, encode_cursor},
        prelude::*,
        schema::event_log,
        statement,
    },
};

pub const KEPT_DAYS: i32 = 30;
/// How many events one transaction numbers or prunes, which bounds how long it holds the lock.
const BATCH_SIZE: i64 = 2_000;

/// The positions between which the log is complete.
#[derive(Queryable, Selectable)]
#[diesel(table_name = event_log)]
struct Ends {
    pruned_through: i64,
    last_position: i64,
}

#[derive(QueryableByName)]
struct Entry {
    #[diesel(sql_type = BigInt)]
    position: i64,
    #[diesel(embed)]
    event: KeptEvent,
}

impl Events {
    /// Reads the events after a cursor, oldest first, of these `types` or else of all. Every page
    /// has a cursor to go on from. Fails if events after the cursor have been pruned.
    pub async fn follow(
        &self,
        types: Option<Vec<EventType>>,
        request: PageRequest<i64>,
    ) -> Result<Page<KeptEvent>> {
        let mut tx = self.infra.db.begin().await?;
        lock(&mut tx).await?;
        let has_unnumbered = number_batch(&mut tx).await? == BATCH_SIZE;
        let ends: Ends = event_log::table.select(Ends::as_select()).get_result(&mut tx).await?;
        let after = request.after.unwrap_or(ends.pruned_through);
        if after < ends.pruned_through {
            return Err(Error::BadRequest(format!(
                "Events after this cursor were deleted, since they are kept for {KEPT_DAYS} days. \
                 Leave out after to start at the oldest that is kept."
            )));
        }
        let names = types.map(|types| Vec::from_iter(types.into_iter().map(EventType::name)));
        let entries: Vec<Entry> = statement(
            "SELECT position, events.* FROM (
                 SELECT position, event_id FROM event_positions
                 WHERE position > $after AND coalesce(event_type = ANY ($types::text[]), true)
                 ORDER BY position LIMIT $limit
             ) AS page JOIN events ON id = event_id
             ORDER BY position",
        )
        .bind("after", after)
        .bind("types", names)
        .bind("limit", request.limit())
        .load(&mut tx)
        .await?;
        // A position must be durable before a reader holds it.
        tx.commit().await?;

        let page = request.page(entries, |entry| entry.position)?;
        // The last page's cursor also passes the events of other types. They are then not searched
        // again, and pruning them does not make the cursor too old.
        let reached = if page.has_next {
            page.items.last().map_or(after, |entry| entry.position)
        } else {
            after.max(ends.last_position)
        };
        Ok(Page {
            items: page.items.into_iter().map(|entry| entry.event).collect(),
            has_next: page.has_next || has_unnumbered,
            end_cursor: Some(encode_cursor(&reached)?),
        })
    }
}

/// Numbers the events that no reader has asked for, and deletes those that are old enough.
pub async fn prune(db: &Db) -> Result<()> {
    loop {
        let mut tx = db.begin().await?;
        lock(&mut tx).await?;
        let numbered = number_batch(&mut tx).await?;
        let deleted = delete_batch(&mut tx).await?;
        tx.commit().await?;
        if numbered < BATCH_SIZE && deleted < BATCH_SIZE {
            return Ok(());
        }
    }
}

/// Waits until nobody numbers or prunes events, and keeps it so until `tx` ends.
pub(super) async fn lock(tx: &mut Tx) -> Result<()> {
    tx.lock_name("event log".into()).await
}

/// Gives positions to events that have committed, and returns how many. They are taken in the order
/// in which they were written, which for the events of one order is that of their commits.
async fn number_batch(tx: &mut Tx) -> Result<i64> {
    let number = statement(
        "WITH taken AS (
             DELETE FROM unnumbered_events
             WHERE id = ANY (ARRAY(SELECT id FROM unnumbered_events ORDER BY id LIMIT $batch_size))
             RETURNING id, event_id, event_type
         ), numbered AS (
             INSERT INTO event_positions (position, event_id, event_type)
             SELECT greatest(last_position, (extract(epoch FROM now()) * 1e6)::bigint)
                        + row_number() OVER (ORDER BY id),
                    event_id, event_type
             FROM taken, event_log
             RETURNING position
         ), noted AS (
             UPDATE event_log SET last_position = (SELECT max(position) FROM numbered)
             WHERE EXISTS (TABLE numbered)
         )
         SELECT count(*) FROM numbered",
    )
    .bind("batch_size", BATCH_SIZE);
    Ok(number.returns::<BigInt>().get_result(tx).await?)
}

/// Deletes the oldest events that are due, and returns how many. An event stays for as long as it
/// waits for RabbitMQ or for the webhook.
async fn delete_batch(tx: &mut Tx) -> Result<i64> {
    let delete = statement(
        "WITH due AS (
             SELECT position, event_id FROM event_positions AS entry
             WHERE position < (extract(epoch FROM now() - make_interval(days => $days)) * 1e6)::bigint
               AND NOT EXISTS (SELECT FROM webhook_deliveries WHERE event_id = entry.event_id)
               AND NOT EXISTS (SELECT FROM outbox WHERE event_id = entry.event_id)
             ORDER BY position LIMIT $batch_size
         ), positions AS (
             DELETE FROM event_positions WHERE position = ANY (ARRAY(SELECT position FROM due))
         ), bodies AS (
             DELETE FROM events WHERE id = ANY (ARRAY(SELECT event_id FROM due))
         ), noted AS (
             UPDATE event_log
             SET pruned_through = greatest(pruned_through, (SELECT max(position) FROM due))
             WHERE EXISTS (TABLE due)
         )
         SELECT count(*) FROM due",
    )
    .bind("days", KEPT_DAYS)
    .bind("batch_size", BATCH_SIZE);
    Ok(delete.returns::<BigInt>().get_result(tx).await?)
}
