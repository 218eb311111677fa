//! Admins' sessions on the dashboard. They are not cached, so signing out takes effect at once.

use std::net::IpAddr;

use chrono::TimeDelta;
use diesel::PgExpressionMethods;
use uuid::Uuid;

use super::Scopes;
use crate::{
    common::{clock, digest, error::Result, token::Token},
    domain::audit_log::{Action, Actor, Detail, NoDetail, Via},
    infra::db::{
        Db, Tx,
        prelude::*,
        schema::{admin_sessions as sessions, admins},
        statement,
    },
};

/// How the audit log names somebody who failed to sign in, and whose email belongs to no login.
pub(super) const UNKNOWN_LOGIN: &str = "unknown login";

const LIFETIME_BY_PASSWORD: TimeDelta = TimeDelta::days(7);
/// A provider does not tell Rushcart when it disables somebody, so it is asked again each day.
const LIFETIME_BY_PROVIDER: TimeDelta = TimeDelta::hours(12);
/// A sign-in past this many sessions ends the login's oldest. Each may hold an uploaded file.
const MAX_PER_LOGIN: i64 = 20;

pub struct AdminSession {
    pub email: String,
    /// The login's scopes. They are read on every request, so a change takes effect at once.
    pub scopes: Scopes,
    pub token: Token,
}

impl AdminSession {
    pub fn actor(&self) -> Actor {
        Actor::new(Via::Dashboard, self.email.clone())
    }

    /// Finds the unexpired session whose cookie holds `secret`, if it began through this `issuer`.
    /// `None` stands for a password.
    pub(super) async fn find(db: &Db, secret: &str, issuer: Option<&str>) -> Result<Option<Self>> {
        let token = Token::new(secret.to_owned());
        let live = sessions::table
            .inner_join(admins::table)
            .filter(sessions::token_hash.eq(&token.hash).and(sessions::expires_at.gt(clock::now())))
            .filter(sessions::issuer.is_not_distinct_from(issuer))
            .select((admins::email, admins::scopes));
        let found = live.get_result(&mut db.conn().await?).await.optional()?;
        Ok(found.map(|(email, scopes)| Self { email, scopes, token }))
    }

    /// Deletes the sessions that began with a password or through another provider, so that they do
    /// not work again if the shop gives this provider up.
    pub async fn end_all_but_from(db: &Db, issuer: &str) -> Result<()> {
        let others = sessions::table.filter(sessions::issuer.is_distinct_from(issuer));
        diesel::delete(others).execute(&mut db.conn().await?).await?;
        Ok(())
    }

    /// Signs out.
    pub async fn close(&self, db: &Db) -> Result<()> {
        let mut tx = db.begin().await?;
        if diesel::delete(sessions::table.find(&self.token.hash)).execute(&mut tx).await? > 0 {
            self.actor().log(&mut tx, Action::SignedOut, "", NoDetail).await?;
        }
        tx.commit().await
    }

    /// The CSRF token for this session's forms. It does not reveal the session's own token.
    pub fn form_token(&self) -> String {
        digest::text(&[b"form", self.token.secret.as_bytes()])
    }

    /// Whether `form_token` is this session's CSRF token. Hashes are compared, so that the time
    /// taken reveals nothing about the right token.
    pub fn has_form_token(&self, form_token: &str) -> bool {
        digest::bytes(&[form_token.as_bytes()]) == digest::bytes(&[self.form_token().as_bytes()])
    }

    /// Stores an uploaded file in Postgres for a later request, which may reach another instance.
    /// It replaces the session's previous upload.
    pub async fn store_upload(&self, db: &Db, id: Uuid, bytes: &[u8]) -> Result<()> {
        diesel::update(sessions::table.find(&self.token.hash))
            .set((sessions::upload_id.eq(id), sessions::upload.eq(bytes)))
            .execute(&mut db.conn().await?)
            .await?;
        Ok(())
    }

    pub async fn discard_upload(&self, db: &Db) -> Result<()> {
        diesel::update(sessions::table.find(&self.token.hash))
            .set((sessions::upload_id.eq(None::<Uuid>), sessions::upload.eq(None::<&[u8]>)))
            .execute(&mut db.conn().await?)
            .await?;
        Ok(())
    }

    /// Returns the file that was stored under `id`, unless it has been replaced or discarded.
    pub async fn upload(&self, db: &Db, id: Uuid) -> Result<Option<Vec<u8>>> {
        let kept = sessions::table.find(&self.token.hash).filter(sessions::upload_id.eq(id));
        let kept = kept.select(sessions::upload.assume_not_null());
        Ok(kept.get_result(&mut db.conn().await?).await.optional()?)
    }
}

/// Begins a session for a login that `tx` has locked, and commits. `issuer` is the provider that
/// has vouched for the admin, or `None` if they gave a password.
pub(super) async fn begin(
    mut tx: Tx,
    email: &str,
    scopes: Scopes,
    issuer: Option<&str>,
    from: IpAddr,
) -> Result<AdminSession> {
    let token = Token::new(hex::encode(rand::random::<[u8; 32]>()));
    let lifetime = if issuer.is_some() { LIFETIME_BY_PROVIDER } else { LIFETIME_BY_PASSWORD };
    let row = (
        sessions::token_hash.eq(&token.hash),
        sessions::email.eq(email),
        sessions::issuer.eq(issuer),
        sessions::expires_at.eq(clock::now() + lifetime),
    );
    // Room is made first, because the new session may expire sooner than the older ones.
    make_room_for_a_session(&mut tx, email).await?;
    diesel::insert_into(sessions::table).values(row).execute(&mut tx).await?;
    let session = AdminSession { email: email.to_owned(), scopes, token };
    session.actor().log(&mut tx, Action::SignedIn, "", Detail::SignIn { from }).await?;
    tx.commit().await?;
    Ok(session)
}

async fn make_room_for_a_session(tx: &mut Tx, email: &str) -> Result<()> {
    statement(
        "DELETE FROM admin_sessions WHERE token_hash IN (
             SELECT token_hash FROM admin_sessions WHERE email = $email
             ORDER BY expires_at DESC OFFSET $kept)",
    )
    .bind("email", email.to_owned())
    .bind("kept", MAX_PER_LOGIN - 1)
    .execute(tx)
    .await?;
    Ok(())
}
