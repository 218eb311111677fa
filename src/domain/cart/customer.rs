//! Customers' carts: a row in Postgres, written through to the cache.
//!
//! Each commit also sends a message, whose consumer repairs the cache entry if the write-through
//! was lost.

use std::{collections::HashMap, sync::Arc, time::Duration};

use diesel::sql_types::Uuid;
use serde::{Deserialize, Serialize};

use super::{Contents, Line, writer::CartWrite};
use crate::{
    common::{error::Result, ids::CustomerId},
    domain::account::{Customer, customer::ensure_rows},
    infra::{
        Infra,
        cache::{Cache, CacheName, Entry, Policy, Source},
        db::{Conn, Json, Locking, Tx, prelude::*, schema::carts, statement},
        group_commit::GroupCommit,
        queue::{Message, Queue},
    },
};

/// Carts by customer.
pub type CartsById = HashMap<CustomerId, Arc<Contents>>;

#[derive(Queryable, Selectable)]
#[diesel(table_name = carts)]
struct Row {
    customer_id: CustomerId,
    version: i32,
    lines: Json<Vec<Line>>,
}

fn by_id(rows: Vec<Row>) -> CartsById {
    let contents = |row: Row| {
        (row.customer_id, Arc::new(Contents { version: row.version, lines: row.lines.0 }))
    };
    rows.into_iter().map(contents).collect()
}

fn entry(id: &CustomerId, cart: Arc<Contents>) -> Entry<Contents> {
    Entry { key: id.to_string(), version: cart.version.into(), value: Some(cart) }
}

struct Rows;

impl Source for Rows {
    type Value = Contents;
    const POLICY: Policy =
        Policy { name: CacheName::Cart, ttl: Duration::from_secs(300), may_lag: false };

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<Entry<Contents>>> {
        let ids: Vec<CustomerId> = keys.iter().filter_map(|key| key.parse().ok()).collect();
        let rows = carts::table.filter(carts::customer_id.eq_any(&ids)).select(Row::as_select());
        let mut found = by_id(rows.load(conn).await?);
        Ok(ids.iter().map(|id| entry(id, found.remove(id).unwrap_or_default())).collect())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct CartsChanged {
    versions: Vec<(CustomerId, i32)>,
}

impl Message for CartsChanged {
    const QUEUE: Queue = Queue::CartChanges;
}

pub struct CustomerCarts {
    infra: Arc<Infra>,
    cache: Arc<Cache<Rows>>,
    pub(super) writes: GroupCommit<CartWrite>,
}

impl CustomerCarts {
    pub(super) fn new(infra: &Arc<Infra>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            infra: infra.clone(),
            cache: Cache::new(&infra.caches, Rows),
            writes: GroupCommit::new(&infra.db, &infra.tasks, this),
        })
    }

    pub(super) fn start(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::repair);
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
            "UPDATE carts SET version = new.version, lines = new.lines
             FROM unnest(?::uuid[], ?::integer[], ?::jsonb[]) AS new (customer_id, version, lines)
             WHERE carts.customer_id = new.customer_id",
        )
        .bind_next_each(changed.keys().copied())
        .bind_next_each(changed.values().map(|cart| cart.version))
        .bind_next_each(changed.values().map(|cart| Json(cart.lines.clone())));
        tx.defer(update);
        let versions = changed.iter().map(|(id, cart)| (*id, cart.version)).collect();
        self.infra.outbox.send(tx, &CartsChanged { versions })
    }

    pub async fn publish(&self, changed: &CartsById) {
        let entries: Vec<_> = changed.iter().map(|(id, cart)| entry(id, cart.clone())).collect();
        self.cache.put(&entries).await;
        changed.keys().for_each(|id| self.infra.hub.notify(topic(*id)));
    }

    pub async fn publish_one(&self, id: CustomerId, cart: &Arc<Contents>) {
        self.publish(&CartsById::from([(id, cart.clone())])).await;
    }

    /// Publishes the stored cart, for a caller who has seen a change that another task is still to publish.
    pub async fn catch_up(&self, id: CustomerId) {
        if let Err(error) = self.cache.refresh(&[id.to_string()]).await {
            tracing::debug!(%error, "a cached cart may lag");
        }
    }

    /// For a cart whose row is gone. If its customer comes back, their versions start again.
    pub async fn forget(&self, id: CustomerId) -> Result<()> {
        self.cache.evict(&id.to_string()).await?;
        self.infra.hub.notify(topic(id));
        Ok(())
    }

    pub async fn wrong_entries(&self, ids: &[String]) -> Result<Vec<(String, i64)>> {
        self.cache.wrong_entries(ids).await
    }

    async fn repair(self: Arc<Self>, messages: Vec<CartsChanged>) -> Result<()> {
        let mut newest = HashMap::new();
        for (id, version) in messages.into_iter().flat_map(|message| message.versions) {
            let known = newest.entry(id).or_insert(version);
            *known = version.max(*known);
        }
        let versions = newest.iter().map(|(id, version)| (id.to_string(), i64::from(*version)));
        self.cache.repair(versions.collect()).await?;
        newest.keys().for_each(|id| self.infra.hub.notify(topic(*id)));
        Ok(())
    }
}

/// Gives each of these customers a row and a cart, so that there is something to lock. Returns those
/// who have none, because they were erased just now.
pub async fn ensure(conn: &mut Conn, customers: &[&Customer]) -> Result<Vec<CustomerId>> {
    ensure_rows(conn, customers).await?;
    // ON CONFLICT alone would wait for whoever is changing a cart that exists.
    Ok(statement(
        "WITH cartless AS (
             SELECT id FROM unnest(?::uuid[]) AS new (id)
             WHERE NOT EXISTS (SELECT FROM carts WHERE customer_id = id)
         ), present AS (
             SELECT id FROM customers JOIN cartless USING (id) ORDER BY id FOR KEY SHARE OF customers
         ), created AS (
             INSERT INTO carts (customer_id) SELECT id FROM present ON CONFLICT DO NOTHING
         )
         SELECT id FROM cartless EXCEPT SELECT id FROM present",
    )
    .bind_next_each(customers.iter().map(|customer| customer.id))
    .returns::<Uuid>()
    .load(conn)
    .await?)
}

/// Locks the carts that exist. A cart is locked before any other row.
pub async fn lock(tx: &mut Tx, ids: Vec<CustomerId>, locking: Locking) -> Result<CartsById> {
    let rows = carts::table.filter(carts::customer_id.eq_any(ids)).order(carts::customer_id);
    let rows = rows.select(Row::as_select()).for_no_key_update();
    Ok(by_id(match locking {
        Locking::Wait => rows.load(tx).await?,
        Locking::Skip => rows.skip_locked().load(tx).await?,
    }))
}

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
