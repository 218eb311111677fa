//! API keys, by which a shop's own servers call the admin fields.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Manager, Scopes, admin::not_found_among};
use crate::{
    common::{
        error::{Result, UserError, check_text},
        token::Token,
    },
    domain::audit_log::{Action, Actor, Detail, NoDetail, Via},
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{Conn, Db, prelude::*, schema::api_keys},
    },
};

pub(super) const PREFIX: &str = "rck_";
const RANDOM_BYTES: usize = 32;
const MAX_NAME_CHARS: usize = 100;

#[derive(Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = api_keys)]
pub struct ApiKey {
    pub(super) key_hash: String,
    pub name: String,
    pub created_at: DateTime<Utc>,
    pub scopes: Scopes,
}

impl ApiKey {
    pub fn actor(&self) -> Actor {
        Actor::new(Via::ApiKey, self.name.clone())
    }
}

/// Loads keys into the cache, by their hashes.
pub(super) struct ApiKeySource;

impl Source for ApiKeySource {
    type Value = ApiKey;
    /// The TTL is short, because the command line changes keys without telling Redis.
    const POLICY: Policy =
        Policy { name: CacheName::ApiKey, ttl: Duration::from_secs(2), may_lag: false };

    async fn load(conn: &mut Conn, hashes: &[String]) -> Result<Vec<CacheEntry<ApiKey>>> {
        let keys = api_keys::table.filter(api_keys::key_hash.eq_any(hashes));
        let keys = keys.select(ApiKey::as_select()).load(conn).await?;
        // A key never changes, so its entry needs only one version.
        let entry = |key: ApiKey| CacheEntry::new(key.key_hash.clone(), 0, Some(key));
        Ok(keys.into_iter().map(entry).collect())
    }
}

/// Creates a key and returns its secret. Only a hash is stored, so it cannot be shown again.
pub async fn create(db: &Db, by: &Manager, name: &str, scopes: Scopes) -> Result<String> {
    check_text("name", name, MAX_NAME_CHARS)?;
    let random: [u8; RANDOM_BYTES] = rand::random();
    let key = Token::new(format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(random)));
    let mut tx = db.begin().await?;
    by.scopes.require_all(scopes)?;
    let row = (
        api_keys::key_hash.eq(key.hash),
        api_keys::name.eq(name),
        api_keys::scopes.eq(scopes.names()),
    );
    let created = diesel::insert_into(api_keys::table)
        .values(row)
        .on_conflict_do_nothing()
        .execute(&mut tx)
        .await?;
    if created == 0 {
        let message = format!("There is already a key named {name}.");
        return Err(UserError::invalid("name", message).into());
    }
    let detail = Detail::ScopesGranted { scopes: scopes.names() };
    by.actor.log(&mut tx, Action::KeyCreated, name, detail).await?;
    tx.commit().await?;
    Ok(key.secret)
}

/// Lists every key, oldest first.
pub async fn list(db: &Db) -> Result<Vec<ApiKey>> {
    let keys = api_keys::table.order(api_keys::created_at).select(ApiKey::as_select());
    Ok(keys.load(&mut db.conn().await?).await?)
}

/// Deletes a key. It stops working once its cache entry expires. The manager must have all of its
/// scopes, or they could stop work that they have no say in, and take over the key's name.
pub async fn revoke(db: &Db, by: &Manager, name: &str) -> Result<()> {
    check_text("name", name, MAX_NAME_CHARS)?;
    let key = api_keys::table.filter(api_keys::name.eq(name));
    let mut tx = db.begin().await?;
    let deleted = diesel::delete(key).returning(api_keys::scopes).get_result::<Scopes>(&mut tx);
    let Some(scopes) = deleted.await.optional()? else {
        let names = api_keys::table.order(api_keys::name).select(api_keys::name);
        let names = names.load(&mut tx).await?;
        return Err(not_found_among(&format!("key named {name}"), "keys", names).into());
    };
    by.scopes.require_all(scopes)?;
    by.actor.log(&mut tx, Action::KeyRevoked, name, NoDetail).await?;
    tx.commit().await
}

/// The hash under which a key is stored, or `None` for text that does not have the shape of a key.
pub(super) fn hash_of(key: &str) -> Option<String> {
    let random = BASE64_URL_SAFE_NO_PAD.decode(key.strip_prefix(PREFIX)?).ok()?;
    (random.len() == RANDOM_BYTES).then(|| Token::new(key.into()).hash)
}
