//! What staff do with their own passwords: signing in to the dashboard, and changing them. A shop
//! with single sign-on refuses both.

use std::net::IpAddr;

use super::{
    Accounts, AdminSession, PasswordChange, Scopes,
    admin::store_password,
    admin_session::{self, UNKNOWN_LOGIN},
    email::Spellings,
    hashing::{Line, Place},
    password,
};
use crate::{
    common::error::{Error, Result, UserErrorCode},
    domain::audit_log::{Action, Actor, Detail, Via},
    infra::{
        db::{Db, Tx, prelude::*, schema::admins},
        rate_limit::Limit,
    },
};

impl Accounts {
    pub fn require_admin_passwords(&self) -> Result<()> {
        if self.single_sign_on.is_none() {
            return Ok(());
        }
        Err(Error::Forbidden("Staff sign in through the identity provider, and not by password."))
    }

    /// Signs in. Both a success and a failure go into the audit log.
    pub async fn sign_admin_in(
        &self,
        email: &str,
        password: String,
        from: IpAddr,
    ) -> Result<AdminSession> {
        self.require_admin_passwords()?;
        let infra = &self.infra;
        let spellings = Spellings::of(email);
        let place = Place::take(Line::Staff, from, &infra.stats)?;
        let attempt = authenticate(&infra.db, &spellings, password, place);
        let login = infra.limits.attempt(Limit::ADMIN_SIGN_IN, from, &spellings.normal, attempt);
        let Some(Authenticated { tx, email, scopes }) = login.await? else {
            log_failure(&infra.db, &spellings, from).await?;
            let message = "The email or the password is wrong.";
            return Err(UserErrorCode::InvalidCredentials.because(message).into());
        };
        admin_session::begin(tx, &email, scopes, None, from).await
    }

    /// Changes the password of this session's login, and ends its other sessions.
    pub async fn change_admin_password(
        &self,
        session: &AdminSession,
        by: &Actor,
        change: PasswordChange,
        from: IpAddr,
    ) -> Result<()> {
        self.require_admin_passwords()?;
        password::check("newPassword", &change.new)?;
        let wrong = || {
            UserErrorCode::InvalidCredentials
                .because("The password is wrong.")
                .at("currentPassword")
        };
        let infra = &self.infra;
        let email = Spellings::of(&session.email);
        let place = Place::take(Line::Staff, from, &infra.stats)?;
        let replace = async {
            let login = LoginRow::find(&infra.db, &email).await?.ok_or_else(wrong)?;
            let stored = login.password_hash.clone().ok_or_else(wrong)?;
            let hash = place.run(move || change.new_hash(&stored)).await?.ok_or_else(wrong)?;
            let Authenticated { mut tx, .. } = login.lock(&infra.db).await?.ok_or_else(wrong)?;
            store_password(&mut tx, by, &session.email, hash, Some(&session.token.hash)).await?;
            tx.commit().await
        };
        infra.limits.attempt(Limit::ADMIN_SIGN_IN, from, &email.normal, replace).await
    }
}

/// Records a failed sign-in. An email that belongs to no login is left out of the record, as it may
/// be a password that was typed into the wrong field.
async fn log_failure(db: &Db, email: &Spellings, from: IpAddr) -> Result<()> {
    let login = LoginRow::find(db, email).await?.map(|login| login.email);
    let actor = Actor::new(Via::Dashboard, login.unwrap_or(UNKNOWN_LOGIN.into()));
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
    password_hash: Option<String>,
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
    let stored = login.as_ref().and_then(|login| login.password_hash.clone());
    let is_right = place.run(move || password::matches(&password, stored.as_deref())).await?;
    match login {
        Some(login) if is_right => login.lock(db).await,
        _ => Ok(None),
    }
}
