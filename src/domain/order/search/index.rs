//! Keeps the index of terms up to date, away from the transactions that place and change orders.
//!
//! Those only add the order's id to `unindexed_orders`, through triggers, and so does the migration
//! that made the index. A worker empties that queue, the latest entry first. A search takes one
//! batch itself, so staff find an order that was placed or corrected a moment ago.
//!
//! Whoever writes the index holds one lock, and reads the orders only once they have it. So terms
//! are never replaced by older ones, and an erased customer's never come back.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use diesel::sql_types::{BigInt, Bool, Uuid};
use tokio::time::{Instant, sleep};

use super::terms::Source;
use crate::{
    common::{error::Result, ids::OrderId},
    domain::order::Orders,
    infra::db::{Db, Locking, Tx, lock_names, prelude::*, schema::order_search, statement},
};

const LOCK_NAME: &str = "order search";
const BATCH_SIZE: i64 = 200;
/// The worker takes this many at once while nobody is ordering.
const QUIET_BATCH_SIZE: i64 = 1_000;
const PAUSE: Duration = Duration::from_secs(2);
/// From this many orders a second, the worker takes only one batch after each pause.
const RUSH_ORDERS_PER_SECOND: i64 = 100;

/// The worker.
pub async fn keep_up(service: Arc<Orders>) -> Result<()> {
    let db = &service.infra.db;
    loop {
        let rest = if has_queue(db).await? { take_turn(db).await? } else { PAUSE };
        sleep(rest).await;
    }
}

/// Indexes one batch, and returns how long to rest: not at all while nobody is ordering, and
/// otherwise for as long as the batch took. It leaves Postgres to a rush.
async fn take_turn(db: &Db) -> Result<Duration> {
    let began = Instant::now();
    let orders_per_second = count_latest_orders(db).await?;
    let size = if orders_per_second == 0 { QUIET_BATCH_SIZE } else { BATCH_SIZE };
    if !index_batch(db, size, Locking::Skip).await? {
        return Ok(PAUSE);
    }
    Ok(match orders_per_second {
        0 => Duration::ZERO,
        RUSH_ORDERS_PER_SECOND.. => PAUSE,
        _ => began.elapsed(),
    })
}

/// Indexes the latest changes. Returns whether every order is in the index now.
pub async fn catch_up(db: &Db) -> Result<bool> {
    let has_more = has_queue(db).await? && index_batch(db, BATCH_SIZE, Locking::Wait).await?;
    Ok(!has_more)
}

/// Takes these orders out of the index. `tx` must have erased their customer.
pub async fn forget(tx: &mut Tx, ids: &[OrderId]) -> Result<()> {
    tx.lock_name(LOCK_NAME.into()).await?;
    let theirs = order_search::table.filter(order_search::order_id.eq_any(ids));
    diesel::delete(theirs).execute(tx).await?;
    Ok(())
}

async fn has_queue(db: &Db) -> Result<bool> {
    // Unlike `EXISTS`, this uses the index, which passes over deleted rows quickly.
    let has_any = statement("SELECT max(position) IS NOT NULL FROM unindexed_orders");
    Ok(has_any.returns::<Bool>().get_result(&mut db.conn().await?).await?)
}

/// Counts the orders of the last second, up to those that make a rush.
async fn count_latest_orders(db: &Db) -> Result<i64> {
    let count = statement(
        "SELECT count(*) FROM (
             SELECT FROM orders WHERE created_at > now() - interval '1 second'
             ORDER BY created_at DESC LIMIT $limit
         ) AS latest",
    )
    .bind("limit", RUSH_ORDERS_PER_SECOND);
    Ok(count.returns::<BigInt>().get_result(&mut db.conn().await?).await?)
}

/// Returns whether the batch was full, and so may have left entries in the queue.
async fn index_batch(db: &Db, size: i64, locking: Locking) -> Result<bool> {
    let mut tx = db.begin().await?;
    if lock_names(&tx, BTreeSet::from([LOCK_NAME.to_owned()]), locking).await?.is_empty() {
        return Ok(false);
    }
    let ids: Vec<OrderId> = statement(
        "DELETE FROM unindexed_orders
         WHERE position = ANY (ARRAY(
             SELECT position FROM unindexed_orders ORDER BY position DESC LIMIT $size))
         RETURNING order_id",
    )
    .bind("size", size)
    .returns::<Uuid>()
    .load(&mut tx)
    .await?;
    let is_full = ids.len() as i64 == size;
    let sources = read_sources(&mut tx, ids).await?;
    write(&mut tx, &sources);
    tx.commit().await?;
    Ok(is_full)
}

#[derive(QueryableByName)]
struct SourceRow {
    #[diesel(sql_type = Uuid)]
    id: OrderId,
    #[diesel(embed)]
    source: Source,
    #[diesel(sql_type = BigInt)]
    hash: i64,
}

/// Leaves out the orders of erased customers.
async fn read_sources(tx: &mut Tx, ids: Vec<OrderId>) -> Result<Vec<SourceRow>> {
    let sources = statement(
        "SELECT orders.id, shipping_address ->> 'name' AS name, email, guest_email,
                shipping_address ->> 'postalCode' AS postcode, shipping_address ->> 'phone' AS phone,
                hashtextextended(concat(shipping_address, email, ' ', guest_email), 0) AS hash
         FROM orders JOIN customers ON customers.id = customer_id
         WHERE orders.id = ANY ($ids) AND (email IS NOT NULL OR subject IS NOT NULL)",
    )
    .bind("ids", ids);
    Ok(sources.load(tx).await?)
}

/// The terms are bound with spaces between them, because Postgres has no arrays of uneven arrays.
fn write(tx: &mut Tx, rows: &[SourceRow]) {
    let upsert = statement(
        "INSERT INTO order_search (order_id, terms, source_hash)
         SELECT id, array_to_tsvector(string_to_array(terms, ' ')), hash
         FROM unnest($ids::uuid[], $terms::text[], $hashes::bigint[]) AS new (id, terms, hash)
         ON CONFLICT (order_id) DO UPDATE SET terms = excluded.terms, source_hash = excluded.source_hash",
    )
    .bind_each("ids", rows.iter().map(|row| row.id))
    .bind_each("terms", rows.iter().map(|row| Vec::from_iter(row.source.terms()).join(" ")))
    .bind_each("hashes", rows.iter().map(|row| row.hash));
    tx.defer(upsert);
}
