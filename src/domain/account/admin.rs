//! The logins of the dashboard.

use chrono::{DateTime, Utc};

use super::{Manager, Scope, Scopes, email::Spellings, normal_email, password};
use crate::{
    common::error::{Result, UserError, UserErrorCode},
    domain::audit_log::{Action, Actor, Via},
    infra::db::{
        Db, Tx,
        prelude::*,
        schema::{admin_sessions, admins},
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = admins)]
pub struct Login {
    pub email: String,
    pub scopes: Scopes,
    pub created_at: DateTime<Utc>,
}

/// Every login, by email.
pub struct Logins(pub Vec<Login>);

impl Logins {
    pub async fn load(db: &Db) -> Result<Self> {
        let all = admins::table.order(admins::email).select(Login::as_select());
        Ok(Self(all.load(&mut db.conn().await?).await?))
    }

    /// All are locked, so that two admins cannot each remove the other.
    async fn lock(db: &Db) -> Result<(Tx, Self)> {
        let mut tx = db.begin().await?;
        let all = admins::table.order(admins::email).select(Login::as_select());
        let all = all.for_update().load(&mut tx).await?;
        Ok((tx, Self(all)))
    }

    pub fn find(&self, email: &str) -> Result<&Login, UserError> {
        let named = |email| self.0.iter().find(|login| login.email == email);
        let emails = || self.0.iter().map(|login| login.email.clone()).collect();
        let spellings = Spellings::of(email);
        let found = spellings.both().into_iter().find_map(named);
        found.ok_or_else(|| unknown(&format!("login {email}"), "logins", emails()))
    }

    /// Whether nobody could manage logins from the dashboard without this one.
    pub fn depend_on(&self, login: &Login) -> bool {
        let managers = self.0.iter().filter(|other| other.scopes.has(Scope::System));
        login.scopes.has(Scope::System) && managers.count() == 1
    }

    /// A command may lock everybody out, since another can let them in again.
    fn check_dispensable(&self, login: &Login, by: &Actor) -> Result<(), UserError> {
        if by.via == Via::CommandLine || !self.depend_on(login) {
            return Ok(());
        }
        Err(UserErrorCode::InvalidState.because(format!(
            "{} is the last login with the scope system. Give that to another login first.",
            login.email
        )))
    }
}

pub async fn create(
    db: &Db,
    by: &Manager,
    email: &str,
    password: String,
    scopes: Scopes,
) -> Result<()> {
    let email = normal_email(email)?;
    password::check("password", &password)?;
    let hash = password::hash(password).await?;
    let mut tx = db.begin().await?;
    by.scopes.require_all(scopes)?;
    let row = (
        admins::email.eq(&email),
        admins::password_hash.eq(hash),
        admins::scopes.eq(scopes.names()),
    );
    let insert = diesel::insert_into(admins::table).values(row).on_conflict_do_nothing();
    if insert.execute(&mut tx).await? == 0 {
        let message = format!("{email} is already an admin.");
        return Err(UserErrorCode::EmailTaken.because(message).at("email").into());
    }
    by.actor.log(&mut tx, Action::AdminCreated, email, format!("Scopes: {scopes}.")).await?;
    tx.commit().await
}

/// For `dev`, which prints the password that it made up. This is no sign-in, and is not rate limited.
pub async fn has_password(db: &Db, email: &str, password: String) -> Result<bool> {
    let stored = admins::table.find(email).select(admins::password_hash);
    let stored: Option<String> = stored.get_result(&mut db.conn().await?).await.optional()?;
    password::verify(password, stored).await
}

/// Its sessions go with it.
pub async fn remove(db: &Db, by: &Actor, email: &str) -> Result<()> {
    let (mut tx, logins) = Logins::lock(db).await?;
    let login = logins.find(email)?;
    logins.check_dispensable(login, by)?;
    diesel::delete(admins::table.find(&login.email)).execute(&mut tx).await?;
    by.log(&mut tx, Action::AdminRemoved, &login.email, "").await?;
    tx.commit().await
}

/// `expected` are the scopes that the manager saw, so that they undo nobody else's change.
pub async fn set_scopes(
    db: &Db,
    by: &Manager,
    email: &str,
    scopes: Scopes,
    expected: Option<Scopes>,
) -> Result<()> {
    let (mut tx, logins) = Logins::lock(db).await?;
    let login @ Login { email, scopes: old, .. } = logins.find(email)?;
    if scopes == *old {
        return Ok(());
    }
    if expected.is_some_and(|expected| expected != *old) {
        let message = format!("Somebody has changed the scopes to {old}. Open this form again.");
        return Err(UserErrorCode::VersionConflict.because(message).into());
    }
    // Taking a scope away would let the manager reset the password, and wait to have it given back.
    by.scopes.require_all(*old)?;
    by.scopes.require_all(scopes)?;
    if !scopes.includes(*old) {
        logins.check_dispensable(login, &by.actor)?;
    }
    let update = diesel::update(admins::table.find(email)).set(admins::scopes.eq(scopes.names()));
    update.execute(&mut tx).await?;
    by.actor.log(&mut tx, Action::ScopesChanged, email, format!("From {old} to {scopes}.")).await?;
    tx.commit().await
}

/// Whoever sets a login's password can sign in with it, and so must have all of its scopes.
pub async fn reset_password(db: &Db, by: &Manager, email: &str, password: String) -> Result<()> {
    password::check("password", &password)?;
    let hash = password::hash(password).await?;
    let (mut tx, logins) = Logins::lock(db).await?;
    let login = logins.find(email)?;
    by.scopes.require_all(login.scopes)?;
    store_password(&mut tx, &by.actor, &login.email, hash, None).await?;
    tx.commit().await
}

/// Ends the login's sessions, but for the one whose token has the hash `keep`.
pub(super) async fn store_password(
    tx: &mut Tx,
    by: &Actor,
    email: &str,
    hash: String,
    keep: Option<&str>,
) -> Result<()> {
    diesel::update(admins::table.find(email))
        .set(admins::password_hash.eq(hash))
        .execute(tx)
        .await?;
    let others = admin_sessions::table
        .filter(admin_sessions::email.eq(email))
        .filter(admin_sessions::token_hash.ne(keep.unwrap_or_default()));
    diesel::delete(others).execute(tx).await?;
    by.log(tx, Action::PasswordChanged, email, "").await
}

pub(super) fn unknown(what: &str, plural: &str, known: Vec<String>) -> UserError {
    UserErrorCode::NotFound.because(match known.is_empty() {
        true => format!("There is no {what}, and no other."),
        false => format!("There is no {what}. The {plural} are {}.", known.join(", ")),
    })
}
