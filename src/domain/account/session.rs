//! The sessions of password accounts: rows in Postgres, cached for half a minute.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Accounts, Customer, SignedIn};
use crate::{
    common::{clock, error::Result, token::Kind},
    infra::{
        cache::{CacheName, Entry, Policy, Source},
        db::{
            Conn,
            prelude::*,
            schema::{customers, sessions},
            statement,
        },
    },
};

const LIFETIME: TimeDelta = TimeDelta::days(30);

/// A sign-out's notification and its write-through can both be lost. This and the cache's TTL add
/// up to less than a minute, and the range keeps sockets from all asking at once.
const RECHECK_SECONDS: std::ops::RangeInclusive<u64> = 20..=28;

// A session's only change is its end, so two cache versions are enough.
const LIVE: i64 = 1;
const REVOKED: i64 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Session {
    customer: Arc<Customer>,
    expires_at: DateTime<Utc>,
}

pub struct NewSession {
    pub token: String,
    pub signed_in: SignedIn,
}

pub(super) struct Sessions;

impl Source for Sessions {
    type Value = Session;
    const POLICY: Policy =
        Policy { name: CacheName::Session, ttl: Duration::from_secs(30), may_lag: false };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, hashes: &[String]) -> Result<Vec<Entry<Session>>> {
        let rows: Vec<(String, DateTime<Utc>, Customer)> = sessions::table
            .inner_join(customers::table)
            .filter(sessions::token_hash.eq_any(hashes))
            .select((sessions::token_hash, sessions::expires_at, Customer::as_select()))
            .load(conn)
            .await?;
        let entry = |(hash, expires_at, customer)| {
            Entry::new(hash, LIVE, Some(Session { customer: Arc::new(customer), expires_at }))
        };
        Ok(rows.into_iter().map(entry).collect())
    }
}

impl Accounts {
    pub async fn sign_out(&self, signed_in: &SignedIn) -> Result<()> {
        let Some(hash) = &signed_in.session else { return Ok(()) };
        diesel::delete(sessions::table.find(hash))
            .execute(&mut self.infra.db.conn().await?)
            .await?;
        self.announce_end(std::slice::from_ref(hash)).await;
        Ok(())
    }

    /// Tells the cache and open sockets about sessions whose rows were deleted.
    pub async fn announce_end(&self, hashes: &[String]) {
        let ended: Vec<_> = hashes.iter().map(|hash| Entry::new(hash, REVOKED, None)).collect();
        self.sessions.put(&ended).await;
        for hash in hashes {
            self.infra.hub.notify(topic(hash));
        }
    }

    pub(super) async fn session(&self, token: &str) -> Result<Option<SignedIn>> {
        let Some(token) = self.infra.signer.verify(Kind::Session, token) else { return Ok(None) };
        let session = self.sessions.get(&token.hash).await?;
        Ok(session.filter(|session| session.expires_at > clock::now()).map(|session| SignedIn {
            customer: session.customer.clone(),
            expires_at: session.expires_at,
            session: Some(token.hash),
        }))
    }

    /// Completes when the session is revoked.
    pub(super) async fn revoked(&self, signed_in: &SignedIn) {
        let Some(hash) = &signed_in.session else { return std::future::pending().await };
        let mut signal = self.infra.hub.listen(topic(hash));
        // The future is boxed, so that an idle socket does not hold the memory for a lookup.
        while !matches!(Box::pin(self.sessions.get(hash)).await, Ok(None)) {
            signal.changed_within(Duration::from_secs(rand::random_range(RECHECK_SECONDS))).await;
        }
    }

    /// `None` if the password has changed since it was checked against `password_hash`. The lock
    /// makes a change that is under way either end this session or prevent it.
    pub(super) async fn open_session(
        &self,
        customer: Customer,
        password_hash: String,
    ) -> Result<Option<NewSession>> {
        let token = self.infra.signer.issue(Kind::Session);
        let (customer, expires_at) = (Arc::new(customer), clock::now().trunc_subsecs(0) + LIFETIME);
        let opened = statement(
            "INSERT INTO sessions (token_hash, customer_id, expires_at)
             SELECT ?, id, ? FROM customers WHERE id = ? AND password_hash = ? FOR SHARE",
        )
        .bind_next(token.hash.clone())
        .bind_next(expires_at)
        .bind_next(customer.id)
        .bind_next(password_hash)
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        if opened == 0 {
            return Ok(None);
        }
        let session = Session { customer: customer.clone(), expires_at };
        self.sessions.put(&[Entry::new(&token.hash, LIVE, Some(session))]).await;
        let signed_in = SignedIn { customer, expires_at, session: Some(token.hash) };
        Ok(Some(NewSession { token: token.secret, signed_in }))
    }
}

fn topic(token_hash: &str) -> String {
    format!("session:{token_hash}")
}
