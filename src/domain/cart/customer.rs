//! Customers' carts. Each is a row in Postgres, and is read through the cache.
//!
//! A change locks the row ([`lock`]), writes it ([`CustomerCarts::save`]), commits, and then
//! updates the cache ([`CustomerCarts::publish`]). A `CartsChanged` message commits with the
//! change, and its consumer repairs the cache entry in case the instance died before that last
//! step.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    contents::{Choices, Contents},
    line::Line,
};
use crate::{
    common::{error::Result, ids::CustomerId},
    domain::account::{Customer, customer::ensure_rows},
    infra::{
        Infra,
        cache::{Cache, CacheEntry, CacheName, KeyVersion, Policy, Source},
        db::{Conn, Json, Locking, Tx, prelude::*, schema::carts, statement},
        queue::{Message, Queue},
    },
};

/// Carts, by the ids of their customers.
pub type CartsById = HashMap<CustomerId, Arc<Contents>>;

#[derive(Queryable, Selectable)]
#[diesel(table_name = carts)]
struct CartRow {
    customer_id: CustomerId,
    version: i32,
    lines: Json<Vec<Line>>,
    choices: Json<Choices>,
    changed_at: Option<DateTime<Utc>>,
}

fn by_id(rows: Vec<CartRow>) -> CartsById {
    let entry = |CartRow { customer_id, version, lines, choices, changed_at }| {
        let contents = Contents { version, lines: lines.0, choices: choices.0, changed_at };
        (customer_id, Arc::new(contents))
    };
    rows.into_iter().map(entry).collect()
}

fn cache_entry(id: &CustomerId, cart: Arc<Contents>) -> CacheEntry<Contents> {
    CacheEntry { key: id.to_string(), version: cart.version.into(), value: Some(cart) }
}

/// Loads carts into the cache, by their customers' ids. A customer without a row has an empty cart.
struct CartSource;

impl Source for CartSource {
    type Value = Contents;
    const POLICY: Policy =
        Policy { name: CacheName::Cart, ttl: Duration::from_secs(300), may_lag: false };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<CacheEntry<Contents>>> {
        let ids: Vec<CustomerId> = keys.iter().filter_map(|key| key.parse().ok()).collect();
        let mut found = read(conn, &ids).await?;
        Ok(ids.iter().map(|id| cache_entry(id, found.remove(id).unwrap_or_default())).collect())
    }
}

/// Asks a worker to refresh these carts' cache entries if they are out of date.
#[derive(Clone, Serialize, Deserialize)]
struct CartsChanged {
    /// Each customer's id, with the version that their cart has reached.
    versions: Vec<(CustomerId, i32)>,
}

impl Message for CartsChanged {
    const QUEUE: Queue = Queue::CartChanges;
}

pub struct CustomerCarts {
    infra: Arc<Infra>,
    cache: Arc<Cache<CartSource>>,
}

impl CustomerCarts {
    pub(super) fn new(infra: &Arc<Infra>) -> Arc<Self> {
        Arc::new(Self { infra: infra.clone(), cache: Cache::new(&infra.caches, CartSource) })
    }

    pub(super) fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::repair_cache);
    }

    /// Reads the cart from the cache, for display only. Code that changes a cart uses [`lock`].
    pub async fn get(&self, id: CustomerId) -> Result<Arc<Contents>> {
        Ok(self.cache.get(&id.to_string()).await?.unwrap_or_default())
    }

    /// Writes carts that `tx` has locked. Pass them to [`Self::publish`] after the commit.
    pub fn save(&self, tx: &mut Tx, changed: &CartsById) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let update = statement(
            "UPDATE carts
             SET version = new.version, lines = new.lines, choices = new.choices,
                 changed_at = new.changed_at, idle_since = NULL
             FROM unnest($customer_ids::uuid[], $versions::integer[], $lines::jsonb[],
                         $choices::jsonb[], $changed_ats::timestamptz[])
                 AS new (customer_id, version, lines, choices, changed_at)
             WHERE carts.customer_id = new.customer_id",
        )
        .bind_each("customer_ids", changed.keys().copied())
        .bind_each("versions", changed.values().map(|cart| cart.version))
        .bind_each("lines", changed.values().map(|cart| Json(cart.lines.clone())))
        .bind_each("choices", changed.values().map(|cart| Json(cart.choices.clone())))
        .bind_each("changed_ats", changed.values().map(|cart| cart.changed_at));
        tx.defer(update);
        let versions = changed.iter().map(|(id, cart)| (*id, cart.version)).collect();
        self.infra.outbox.send(tx, &CartsChanged { versions })
    }

    /// Writes committed carts to the cache, and notifies those who watch them.
    pub async fn publish(&self, changed: &CartsById) {
        let entries: Vec<_> =
            changed.iter().map(|(id, cart)| cache_entry(id, cart.clone())).collect();
        self.cache.put(&entries).await;
        changed.keys().for_each(|id| self.infra.hub.notify(topic(*id)));
    }

    pub async fn publish_one(&self, id: CustomerId, cart: &Arc<Contents>) {
        self.publish(&CartsById::from([(id, cart.clone())])).await;
    }

    /// Refreshes a cart's cache entry from Postgres. It is for a caller who knows of a change that
    /// another task has committed, but may not have published yet.
    pub async fn refresh(&self, id: CustomerId) {
        if let Err(error) = self.cache.refresh(&[id.to_string()]).await {
            tracing::debug!(%error, "a cached cart may lag");
        }
    }

    /// Removes a deleted cart from the cache. If the customer comes back, their new cart starts at
    /// version 0, and the cache would keep the old entry because its version is higher.
    pub async fn forget(&self, id: CustomerId) -> Result<()> {
        self.cache.evict(&id.to_string()).await?;
        self.infra.hub.notify(topic(id));
        Ok(())
    }

    /// Compares these customers' cache entries with Postgres, for `rushcart audit`.
    pub async fn wrong_entries(&self, ids: &[String]) -> Result<Vec<KeyVersion>> {
        self.cache.find_wrong(ids).await
    }

    async fn repair_cache(self: Arc<Self>, messages: Vec<CartsChanged>) -> Result<()> {
        let mut newest = HashMap::new();
        for (id, version) in messages.into_iter().flat_map(|message| message.versions) {
            let known = newest.entry(id).or_insert(version);
            *known = version.max(*known);
        }
        let wanted = newest
            .iter()
            .map(|(id, version)| KeyVersion { key: id.to_string(), version: i64::from(*version) })
            .collect();
        self.cache.catch_up(wanted).await?;
        newest.keys().for_each(|id| self.infra.hub.notify(topic(*id)));
        Ok(())
    }
}

/// Gives each of these customers a cart if they have none, so that [`lock`] has a row to lock. A
/// customer who has been erased gets none. It takes one round trip.
pub async fn create_missing(conn: &Conn, customers: &[&Customer]) -> Result<()> {
    // `NOT EXISTS` skips existing carts, because `ON CONFLICT` alone would wait for any transaction
    // that is changing one. The lock on the customer waits for an erasure that is under way, which
    // would otherwise fail the foreign key.
    let insert = statement(
        "INSERT INTO carts (customer_id)
         SELECT id FROM customers
         WHERE id = ANY ($ids) AND NOT EXISTS (SELECT FROM carts WHERE customer_id = customers.id)
         ORDER BY id FOR KEY SHARE OF customers
         ON CONFLICT DO NOTHING",
    )
    .bind_each("ids", customers.iter().map(|customer| customer.id));
    let mut for_carts = conn;
    let (ensured, inserted) =
        tokio::join!(biased; ensure_rows(conn, customers), insert.execute(&mut for_carts));
    ensured?;
    inserted?;
    Ok(())
}

/// Reads those of these customers' carts that exist, without locking them.
pub async fn read(conn: &mut Conn, ids: &[CustomerId]) -> Result<CartsById> {
    let rows = carts::table.filter(carts::customer_id.eq_any(ids)).select(CartRow::as_select());
    Ok(by_id(rows.load(conn).await?))
}

/// Locks and reads those of these customers' carts that exist. To avoid deadlocks, a transaction
/// locks its carts before any other row.
pub async fn lock(mut conn: &Conn, ids: Vec<CustomerId>, locking: Locking) -> Result<CartsById> {
    let rows = carts::table.filter(carts::customer_id.eq_any(ids)).order(carts::customer_id);
    let rows = rows.select(CartRow::as_select()).for_no_key_update();
    Ok(by_id(match locking {
        Locking::Wait => rows.load(&mut conn).await?,
        Locking::Skip => rows.skip_locked().load(&mut conn).await?,
    }))
}

/// Locks and reads one cart. A customer without one has an empty cart, and nothing is locked.
pub async fn lock_one(tx: &mut Tx, id: CustomerId) -> Result<Arc<Contents>> {
    Ok(lock(tx, vec![id], Locking::Wait).await?.remove(&id).unwrap_or_default())
}

pub async fn delete(tx: &mut Tx, id: CustomerId) -> Result<()> {
    diesel::delete(carts::table.find(id)).execute(tx).await?;
    Ok(())
}

pub(super) fn topic(id: CustomerId) -> String {
    format!("cart:{id}")
}
