//! Admins' sessions on the dashboard. They are not cached, so signing out takes effect at once.

use std::net::IpAddr;

use chrono::TimeDelta;
use uuid::Uuid;

use super::{
    PasswordChange, Scopes,
    admin::store_password,
    email::Spellings,
    hashing::{Line, Place},
    password,
};
use crate::{
    common::{
        clock, digest,
        error::{Result, UserErrorCode},
        token::Token,
    },
    domain::audit_log::{Action, Actor, Detail, NoDetail, Via},
    infra::{
        Infra,
        db::{
            Db, Tx,
            prelude::*,
            schema::{admin_sessions as sessions, admins},
            statement,
        },
        rate_limit::Limit,
    },
};

const LIFETIME: TimeDelta = TimeDelta::days(7);
/// A sign-in past this many sessions ends the login's oldest. Each may hold an uploaded file.
const MAX_PER_LOGIN: i64 = 20;

pub struct AdminSession {
    pub email: String,
    /// The login's scopes. They are read on every request, so a change takes effect at once.
    pub scopes: Scopes,
    pub token: Token,
}

impl AdminSession {
    /// Signs in. Both a success and a failure go into the audit log.
    pub async fn open(infra: &Infra, email: &str, password: String, from: IpAddr) -> Result<Self> {
        let spellings = Spellings::of(email);
        let place = Place::take(Line::Staff, from, &infra.stats)?;
        let attempt = authenticate(&infra.db, &spellings, password, place);
        let login = infra.limits.attempt(Limit::ADMIN_SIGN_IN, from, &spellings.normal, attempt);
        let Some(Authenticated { mut tx, email, scopes }) = login.await? else {
            log_failure(&infra.db, &spellings, from).await?;
            let message = "The email or the password is wrong.";
            return Err(UserErrorCode::InvalidCredentials.because(message).into());
        };
        let token = Token::new(hex::encode(rand::random::<[u8; 32]>()));
        let row = (
            sessions::token_hash.eq(&token.hash),
            sessions::email.eq(&email),
            sessions::expires_at.eq(clock::now() + LIFETIME),
        );
        diesel::insert_into(sessions::table).values(row).execute(&mut tx).await?;
        end_oldest_sessions(&mut tx, &email).await?;
        let session = Self { email, scopes, token };
        session.actor().log(&mut tx, Action::SignedIn, "", Detail::SignIn { from }).await?;
        tx.commit().await?;
        Ok(session)
    }

    pub fn actor(&self) -> Actor {
        Actor::new(Via::Dashboard, self.email.clone())
    }

    /// Finds the unexpired session whose cookie holds `secret`.
    pub async fn find(db: &Db, secret: &str) -> Result<Option<Self>> {
        let token = Token::new(secret.to_owned());
        let live = sessions::table
            .inner_join(admins::table)
            .filter(sessions::token_hash.eq(&token.hash).and(sessions::expires_at.gt(clock::now())))
            .select((admins::email, admins::scopes));
        let found = live.get_result(&mut db.conn().await?).await.optional()?;
        Ok(found.map(|(email, scopes)| Self { email, scopes, token }))
    }

    /// Changes this login's own password, and ends its other sessions.
    pub async fn change_password(
        &self,
        infra: &Infra,
        by: &Actor,
        change: PasswordChange,
        from: IpAddr,
    ) -> Result<()> {
        password::check("newPassword", &change.new)?;
        let wrong = || {
            UserErrorCode::InvalidCredentials
                .because("The password is wrong.")
                .at("currentPassword")
        };
        let email = Spellings::of(&self.email);
        let place = Place::take(Line::Staff, from, &infra.stats)?;
        let replace = async {
            let login = LoginRow::find(&infra.db, &email).await?.ok_or_else(wrong)?;
            let stored = login.password_hash.clone();
            let hash = place.run(move || change.new_hash(&stored)).await?.ok_or_else(wrong)?;
            let Authenticated { mut tx, .. } = login.lock(&infra.db).await?.ok_or_else(wrong)?;
            store_password(&mut tx, by, &self.email, hash, Some(&self.token.hash)).await?;
            tx.commit().await
        };
        infra.limits.attempt(Limit::ADMIN_SIGN_IN, from, &email.normal, replace).await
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

async fn end_oldest_sessions(tx: &mut Tx, email: &str) -> Result<()> {
    statement(
        "DELETE FROM admin_sessions WHERE token_hash IN (
             SELECT token_hash FROM admin_sessions WHERE email = $email
             ORDER BY expires_at DESC OFFSET $kept)",
    )
    .bind("email", email.to_owned())
    .bind("kept", MAX_PER_LOGIN)
    .execute(tx)
    .await?;
    Ok(())
}

/// Records a failed sign-in. An email that belongs to no login is left out of the record, as it may
/// be a password that was typed into the wrong field.
async fn log_failure(db: &Db, email: &Spellings, from: IpAddr) -> Result<()> {
    let login = LoginRow::find(db, email).await?.map(|login| login.email);
    let actor = Actor::new(Via::Dashboard, login.unwrap_or("unknown login".into()));
    actor.log(&mut *db.conn().await?, Action::SignInFailed, "", Detail::SignIn { from }).await
}

/// A login whose password has just been checked.
struct Authenticated {
    /// This transaction locks the login, so the password cannot change until it ends.
    tx: Tx,
    email: String,
    scopes: Scopes,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = admins)]
struct LoginRow {
    email: String,
    password_hash: String,
}

impl LoginRow {
    async fn find(db: &Db, email: &Spellings) -> Result<Option<Self>> {
        // A shop has few logins, so their spellings are compared here and need no index.
        let all = admins::table.order(admins::email).select(Self::as_select());
        let logins: Vec<Self> = all.load(&mut db.conn().await?).await?;
        Ok(email.pick(logins, |login| &login.email))
    }

    /// Locks the login, or returns `None` if its password has changed while it was being checked.
    async fn lock(self, db: &Db) -> Result<Option<Authenticated>> {
        let Self { email, password_hash } = self;
        let mut tx = db.begin().await?;
        let unchanged = admins::table.find(&email).filter(admins::password_hash.eq(password_hash));
        let scopes = unchanged.select(admins::scopes).for_no_key_update().get_result(&mut tx).await;
        Ok(scopes.optional()?.map(|scopes| Authenticated { tx, email, scopes }))
    }
}

/// Checks an email and a password, and returns `None` if either is wrong.
async fn authenticate(
    db: &Db,
    email: &Spellings,
    password: String,
    place: Place,
) -> Result<Option<Authenticated>> {
    let login = LoginRow::find(db, email).await?;
    let stored = login.as_ref().map(|login| login.password_hash.clone());
    let is_right = place.run(move || password::matches(&password, stored.as_deref())).await?;
    match login {
        Some(login) if is_right => login.lock(db).await,
        _ => Ok(None),
    }
}
