//! The sessions of password accounts: rows in Postgres, cached for half a minute.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Accounts, Customer, SignedIn};
use crate::{
    common::{clock, error::Result, ids::CustomerId, token::TokenKind},
    infra::{
        cache::{Cache, CacheEntry, CacheName, Policy, Source},
        db::{
            Conn,
            prelude::*,
            schema::{customers, sessions},
            statement,
        },
    },
};

const LIFETIME: TimeDelta = TimeDelta::days(30);
/// A sign-in past this many sessions ends the account's oldest.
const MAX_PER_CUSTOMER: i64 = 100;

/// How often an open socket checks its session, in case both the notification of a sign-out and its
/// write to the cache were lost. With the cache's TTL this adds up to less than a minute. It is a
/// range so that sockets do not all ask at once.
const RECHECK_SECONDS: std::ops::RangeInclusive<u64> = 20..=28;

// A session's only change is its end, so two cache versions are enough.
const LIVE_VERSION: i64 = 1;
const REVOKED_VERSION: i64 = 2;

/// What the cache holds of a session.
#[derive(Serialize, Deserialize)]
pub(super) struct Session {
    customer: Arc<Customer>,
    expires_at: DateTime<Utc>,
}

pub struct NewSession {
    pub token: String,
    pub signed_in: SignedIn,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = sessions)]
struct SessionRow {
    token_hash: String,
    expires_at: DateTime<Utc>,
    #[diesel(embed)]
    customer: Customer,
}

/// Loads sessions into the cache, by the hashes of their tokens.
pub(super) struct SessionSource;

impl Source for SessionSource {
    type Value = Session;
    const POLICY: Policy =
        Policy { name: CacheName::Session, ttl: Duration::from_secs(30), may_lag: false };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, hashes: &[String]) -> Result<Vec<CacheEntry<Session>>> {
        let rows: Vec<SessionRow> = sessions::table
            .inner_join(customers::table)
            .filter(sessions::token_hash.eq_any(hashes))
            .select(SessionRow::as_select())
            .load(conn)
            .await?;
        let entry = |row: SessionRow| {
            let session = Session { customer: Arc::new(row.customer), expires_at: row.expires_at };
            CacheEntry::new(row.token_hash, LIVE_VERSION, Some(session))
        };
        Ok(rows.into_iter().map(entry).collect())
    }
}

impl Accounts {
    pub async fn sign_out(&self, signed_in: &SignedIn) -> Result<()> {
        let Some(hash) = &signed_in.session_hash else { return Ok(()) };
        diesel::delete(sessions::table.find(hash))
            .execute(&mut self.infra.db.conn().await?)
            .await?;
        self.announce_ended_sessions(std::slice::from_ref(hash)).await;
        Ok(())
    }

    /// Tells the cache and open sockets about sessions whose rows were deleted.
    pub async fn announce_ended_sessions(&self, hashes: &[String]) {
        let ended: Vec<_> =
            hashes.iter().map(|hash| CacheEntry::new(hash, REVOKED_VERSION, None)).collect();
        self.sessions.put(&ended).await;
        for hash in hashes {
            self.infra.hub.notify(topic(hash));
        }
    }

    /// Returns `None` for a token that is made up, expired or revoked.
    pub(super) async fn find_session(&self, token: &str) -> Result<Option<SignedIn>> {
        let Some(token) = self.infra.signer.verify(TokenKind::Session, token) else {
            return Ok(None);
        };
        let session = self.sessions.get(&token.hash).await?;
        Ok(session.filter(|session| session.expires_at > clock::now()).map(|session| SignedIn {
            customer: session.customer.clone(),
            expires_at: session.expires_at,
            session_hash: Some(token.hash),
        }))
    }

    /// Completes when the session is revoked.
    pub(super) async fn revoked(&self, signed_in: &SignedIn) {
        let Some(hash) = &signed_in.session_hash else { return std::future::pending().await };
        self.until_gone(&self.sessions, hash, topic(hash)).await;
    }

    /// Completes when `cache` has no value for `key`. Its deletion is announced on `topic`.
    pub(super) async fn until_gone<S: Source>(
        &self,
        cache: &Arc<Cache<S>>,
        key: &str,
        topic: String,
    ) {
        let mut signal = self.infra.hub.listen_as_one_of_many(topic.into());
        // The future is boxed, so that an idle socket does not hold the memory for a lookup.
        while !matches!(Box::pin(cache.get(key)).await, Ok(None)) {
            signal.changed_within(Duration::from_secs(rand::random_range(RECHECK_SECONDS))).await;
        }
    }

    /// Opens a session for a customer whose password was checked against `password_hash`. Returns
    /// `None` if the password has changed since.
    ///
    /// The customer's row is locked, so a change of password that is under way either commits first
    /// and prevents this session, or commits afterwards and ends it.
    pub(super) async fn open_session(
        &self,
        customer: Customer,
        password_hash: String,
    ) -> Result<Option<NewSession>> {
        let token = self.infra.signer.issue(TokenKind::Session);
        let customer = Arc::new(customer);
        let expires_at = clock::now().trunc_subsecs(0) + LIFETIME;
        let opened = statement(
            "INSERT INTO sessions (token_hash, customer_id, expires_at)
             SELECT $token_hash, id, $expires_at FROM customers
             WHERE id = $customer_id AND password_hash = $password_hash FOR SHARE",
        )
        .bind("token_hash", token.hash.clone())
        .bind("expires_at", expires_at)
        .bind("customer_id", customer.id)
        .bind("password_hash", password_hash)
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        if opened == 0 {
            return Ok(None);
        }
        self.end_oldest_sessions(customer.id).await?;
        let session = Session { customer: customer.clone(), expires_at };
        self.sessions.put(&[CacheEntry::new(&token.hash, LIVE_VERSION, Some(session))]).await;
        let signed_in = SignedIn { customer, expires_at, session_hash: Some(token.hash) };
        Ok(Some(NewSession { token: token.secret, signed_in }))
    }

    async fn end_oldest_sessions(&self, customer_id: CustomerId) -> Result<()> {
        let ended: Vec<String> = statement(
            "DELETE FROM sessions WHERE token_hash IN (
                 SELECT token_hash FROM sessions WHERE customer_id = $customer_id
                 ORDER BY expires_at DESC OFFSET $kept)
             RETURNING token_hash",
        )
        .bind("customer_id", customer_id)
        .bind("kept", MAX_PER_CUSTOMER)
        .returns::<diesel::sql_types::Text>()
        .load(&mut self.infra.db.conn().await?)
        .await?;
        if !ended.is_empty() {
            self.announce_ended_sessions(&ended).await;
        }
        Ok(())
    }
}

fn topic(token_hash: &str) -> String {
    format!("session:{token_hash}")
}
