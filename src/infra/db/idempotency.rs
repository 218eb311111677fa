//! Idempotency keys: a retried request takes effect once.
//!
//! A key is stored in the transaction that does the work, so a refused request does not use it up.
//! Callers must look a key up while holding a lock that a concurrent retry would need too.

use std::{collections::HashMap, time::Duration};

use serde::Serialize;

use super::{Conn, Statement, Tx, prelude::*, schema::idempotency_keys, statement};
use crate::common::{
    digest,
    error::{Result, UserError, UserErrorCode, check_text},
    ids::{OrderId, SaleId},
};

pub const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_CHARS: usize = 255;

#[derive(Debug, Clone, Queryable, Selectable)]
#[diesel(table_name = idempotency_keys)]
pub struct IdempotencyKey {
    /// A hash of the caller, the mutation and the key that the caller sent.
    pub id: String,
    /// A hash of the request's input.
    pub fingerprint: String,
    /// The order that the first request placed, if it placed one.
    pub order_id: Option<OrderId>,
    /// The sale that the first request created, if it created one.
    pub seckill_id: Option<SaleId>,
}

impl IdempotencyKey {
    /// Validates and hashes a client's key. `field` is the argument's name, for error messages.
    /// `scope` is `[caller, mutation]`, within which the key must be unique.
    pub fn new(field: &str, key: &str, scope: [&str; 2], input: &impl Serialize) -> Result<Self> {
        check_text(field, key, MAX_CHARS)?;
        let [caller, mutation] = scope.map(str::as_bytes);
        Ok(Self {
            id: digest::text(&[caller, mutation, key.as_bytes()]),
            fingerprint: digest::text(&[&serde_json::to_vec(input)?]),
            order_id: None,
            seckill_id: None,
        })
    }

    /// Refuses a key whose first use had other input.
    pub fn check_same_input(&self, first_fingerprint: &str) -> Result<(), UserError> {
        if self.fingerprint == first_fingerprint { Ok(()) } else { Err(reused()) }
    }

    /// Waits until no other request with this key is running, for work that has no row to lock.
    pub async fn lock(&self, tx: &mut Tx) -> Result<()> {
        tx.lock_name(self.id.clone()).await
    }

    /// Returns true if an earlier request has used this key. Otherwise it stores the key, which is
    /// used up if `tx` commits.
    pub async fn check_for_repeat(self, tx: &mut Tx) -> Result<bool> {
        self.lock(tx).await?;
        if self.first_use(tx).await?.is_some() {
            return Ok(true);
        }
        store(tx, self).await?;
        Ok(false)
    }

    /// The record of this key's first use, if this is a retry.
    pub async fn first_use(&self, conn: &Conn) -> Result<Option<Self>> {
        Ok(UsedKeys::among(conn, [self]).await?.first_use(self)?.cloned())
    }
}

/// The error for a key that is reused with different input.
pub fn reused() -> UserError {
    UserErrorCode::IdempotencyKeyReused
        .because("This idempotency key was already used with other input.")
}

/// The keys of a batch of requests that are already used, either by an earlier transaction or by an
/// earlier request in the batch.
pub struct UsedKeys {
    by_id: HashMap<String, IdempotencyKey>,
    unsaved: Vec<IdempotencyKey>,
}

impl UsedKeys {
    /// Looks up which of `keys` an earlier transaction has used.
    pub async fn among(
        conn: &Conn,
        keys: impl IntoIterator<Item = &IdempotencyKey>,
    ) -> Result<Self> {
        let ids = keys.into_iter().map(|key| key.id.clone()).collect();
        let by_id = find(conn, ids).await?.into_iter().map(|key| (key.id.clone(), key)).collect();
        Ok(Self { by_id, unsaved: Vec::new() })
    }

    pub fn contains(&self, key: &IdempotencyKey) -> bool {
        self.by_id.contains_key(&key.id)
    }

    /// The record of this key's first use, if this is a retry.
    pub fn first_use(&self, key: &IdempotencyKey) -> Result<Option<&IdempotencyKey>, UserError> {
        let Some(first) = self.by_id.get(&key.id) else { return Ok(None) };
        key.check_same_input(&first.fingerprint)?;
        Ok(Some(first))
    }

    pub fn add(&mut self, key: IdempotencyKey) {
        self.by_id.insert(key.id.clone(), key.clone());
        self.unsaved.push(key);
    }

    /// Stores the keys that were added. `tx` must hold a lock that any other use of them would
    /// need.
    pub fn save(&self, tx: &mut Tx) {
        if !self.unsaved.is_empty() {
            tx.defer(insert(&self.unsaved));
        }
    }
}

pub async fn find(mut conn: &Conn, ids: Vec<String>) -> Result<Vec<IdempotencyKey>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let rows = idempotency_keys::table.filter(idempotency_keys::id.eq_any(ids));
    Ok(rows.select(IdempotencyKey::as_select()).load(&mut conn).await?)
}

/// Stores a key at once, and fails with [`reused`] if it is stored already.
pub async fn store(conn: &mut Conn, key: IdempotencyKey) -> Result<()> {
    // A true retry would have waited for the caller's lock and then found the key. So a conflict
    // means that a request with different input, and thus a different lock, has used the key.
    if insert(&[key]).execute(conn).await? == 1 { Ok(()) } else { Err(reused().into()) }
}

fn insert(keys: &[IdempotencyKey]) -> Statement {
    statement(
        "INSERT INTO idempotency_keys (id, fingerprint, order_id, seckill_id)
         SELECT * FROM unnest($ids::text[], $fingerprints::text[], $order_ids::uuid[],
                              $seckill_ids::uuid[])
         ON CONFLICT DO NOTHING",
    )
    .bind_each("ids", keys.iter().map(|key| key.id.clone()))
    .bind_each("fingerprints", keys.iter().map(|key| key.fingerprint.clone()))
    .bind_each("order_ids", keys.iter().map(|key| key.order_id))
    .bind_each("seckill_ids", keys.iter().map(|key| key.seckill_id))
}

pub async fn delete_for_orders(conn: &mut Conn, orders: &[OrderId]) -> Result<()> {
    let theirs = idempotency_keys::table.filter(idempotency_keys::order_id.eq_any(orders));
    diesel::delete(theirs).execute(conn).await?;
    Ok(())
}
