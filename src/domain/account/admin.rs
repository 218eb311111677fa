//! The logins with which staff sign in to the dashboard: creating and removing them, changing
//! their scopes and passwords, and unlinking them from an identity provider.

use chrono::{DateTime, Utc};

use super::{Manager, Scope, Scopes, email::Spellings, hashing::Place, normal_email, password};
use crate::{
    common::error::{Result, UserError, UserErrorCode},
    domain::audit_log::{Action, Actor, Detail, NoDetail, Via},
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
    #[diesel(select_expression = admins::password_hash.is_not_null())]
    #[diesel(select_expression_type = diesel::dsl::IsNotNull<admins::password_hash>)]
    pub has_password: bool,
    issuer: Option<String>,
    subject: Option<String>,
}

impl Login {
    /// The account at this identity provider to which the login is linked. A link to another
    /// provider counts for nothing, so a shop can change providers without unlinking everybody.
    pub fn subject_at(&self, issuer: &str) -> Option<&str> {
        self.subject.as_deref().filter(|_| self.issuer.as_deref() == Some(issuer))
    }
}

/// Every login, in the order of their emails.
pub struct Logins(pub Vec<Login>);

impl Logins {
    pub async fn load(db: &Db) -> Result<Self> {
        let all = admins::table.order(admins::email).select(Login::as_select());
        Ok(Self(all.load(&mut db.conn().await?).await?))
    }

    /// Locks every login, so that two admins cannot each remove the other.
    pub(super) async fn lock(tx: &mut Tx) -> Result<Self> {
        let all = admins::table.order(admins::email).select(Login::as_select());
        Ok(Self(all.for_update().load(tx).await?))
    }

    /// Finds the login with this email. The error lists those that exist.
    pub fn find(&self, email: &str) -> Result<&Login, UserError> {
        Spellings::of(email).pick(&self.0, |login| &login.email).ok_or_else(|| {
            let emails = self.0.iter().map(|login| login.email.clone()).collect();
            not_found_among(&format!("login {email}"), "logins", emails)
        })
    }

    /// Whether `login` is the only one that can manage logins from the dashboard.
    pub fn is_last_manager(&self, login: &Login) -> bool {
        let managers = self.0.iter().filter(|other| other.scopes.has(Scope::System));
        login.scopes.has(Scope::System) && managers.count() == 1
    }

    /// Refuses to remove `login`, or to reduce its scopes, if it is the last that can manage
    /// logins. The command line is exempt, because it can always create another.
    fn check_not_last_manager(&self, login: &Login, by: &Actor) -> Result<(), UserError> {
        if by.via == Via::CommandLine || !self.is_last_manager(login) {
            return Ok(());
        }
        Err(UserErrorCode::InvalidState.because(format!(
            "{} is the last login with the scope system. Give that to another login first.",
            login.email
        )))
    }
}

/// Creates a login. One without a password can sign in only through an identity provider.
pub async fn create(
    db: &Db,
    by: &Manager,
    email: &str,
    password: Option<String>,
    scopes: Scopes,
) -> Result<()> {
    let email = normal_email(email)?;
    let hash = match password {
        Some(password) => Some(hash_new_password(password).await?),
        None => None,
    };
    let mut tx = db.begin().await?;
    by.scopes.require_all(scopes)?;
    let row = (
        admins::email.eq(&email),
        admins::password_hash.eq(hash),
        admins::scopes.eq(scopes.names()),
    );
    let has_other_spelling = Logins::lock(&mut tx).await?.find(&email).is_ok();
    let insert = diesel::insert_into(admins::table).values(row).on_conflict_do_nothing();
    if has_other_spelling || insert.execute(&mut tx).await? == 0 {
        let message = format!("{email} is already an admin.");
        return Err(UserErrorCode::EmailTaken.because(message).at("email").into());
    }
    let detail = Detail::ScopesGranted { scopes: scopes.names() };
    by.actor.log(&mut tx, Action::AdminCreated, email, detail).await?;
    tx.commit().await
}

/// Tells `rushcart dev` whether the password that it is about to print still works. Unlike a
/// sign-in, this is not rate limited.
pub async fn has_password(db: &Db, email: &str, password: String) -> Result<bool> {
    let stored = admins::table.find(email).select(admins::password_hash);
    let stored = stored.get_result::<Option<String>>(&mut db.conn().await?).await;
    let stored = stored.optional()?.flatten();
    Place::for_manager().run(move || password::matches(&password, stored.as_deref())).await
}

/// Deletes a login, and with it the login's sessions. The manager could then create that email
/// again with a password of their own, and so must have all of its scopes.
pub async fn remove(db: &Db, by: &Manager, email: &str) -> Result<()> {
    let mut tx = db.begin().await?;
    let logins = Logins::lock(&mut tx).await?;
    let login = logins.find(email)?;
    by.scopes.require_all(login.scopes)?;
    logins.check_not_last_manager(login, &by.actor)?;
    diesel::delete(admins::table.find(&login.email)).execute(&mut tx).await?;
    by.actor.log(&mut tx, Action::AdminRemoved, &login.email, NoDetail).await?;
    tx.commit().await
}

/// Replaces a login's scopes. `expected` holds the scopes that the manager was shown. If the login
/// has others by now, the change is refused, so that it cannot undo somebody else's.
pub async fn set_scopes(
    db: &Db,
    by: &Manager,
    email: &str,
    scopes: Scopes,
    expected: Option<Scopes>,
) -> Result<()> {
    let mut tx = db.begin().await?;
    let logins = Logins::lock(&mut tx).await?;
    let login = logins.find(email)?;
    let Login { email, scopes: old, .. } = login;
    if scopes == *old {
        return Ok(());
    }
    if expected.is_some_and(|expected| expected != *old) {
        let message = format!("Somebody has changed the scopes to {old}. Open this form again.");
        return Err(UserErrorCode::VersionConflict.because(message).into());
    }
    // The manager needs the old scopes too. Otherwise they could take a scope away, reset the
    // password, and sign in with that login once somebody gives the scope back.
    by.scopes.require_all(*old)?;
    by.scopes.require_all(scopes)?;
    if !scopes.includes(*old) {
        logins.check_not_last_manager(login, &by.actor)?;
    }
    let update = diesel::update(admins::table.find(email)).set(admins::scopes.eq(scopes.names()));
    update.execute(&mut tx).await?;
    let detail = Detail::ScopesChanged { old: old.names(), new: scopes.names() };
    by.actor.log(&mut tx, Action::ScopesChanged, email, detail).await?;
    tx.commit().await
}

/// Sets a login's password and ends its sessions. The manager could then sign in with that login,
/// and so must have all of its scopes.
pub async fn reset_password(db: &Db, by: &Manager, email: &str, password: String) -> Result<()> {
    let hash = hash_new_password(password).await?;
    let mut tx = db.begin().await?;
    let logins = Logins::lock(&mut tx).await?;
    let login = logins.find(email)?;
    by.scopes.require_all(login.scopes)?;
    store_password(&mut tx, &by.actor, &login.email, hash, None).await?;
    tx.commit().await
}

/// Ends a login's link to an identity provider, and its sessions. The next account with its
/// verified email gets the login, so the manager must have all of its scopes.
pub async fn unlink(db: &Db, by: &Manager, email: &str) -> Result<()> {
    let mut tx = db.begin().await?;
    let logins = Logins::lock(&mut tx).await?;
    let login = logins.find(email)?;
    by.scopes.require_all(login.scopes)?;
    if login.subject.is_none() {
        return Ok(());
    }
    diesel::update(admins::table.find(&login.email))
        .set((admins::issuer.eq(None::<&str>), admins::subject.eq(None::<&str>)))
        .execute(&mut tx)
        .await?;
    let sessions = admin_sessions::table.filter(admin_sessions::email.eq(&login.email));
    diesel::delete(sessions).execute(&mut tx).await?;
    by.actor.log(&mut tx, Action::LoginUnlinked, &login.email, NoDetail).await?;
    tx.commit().await
}

async fn hash_new_password(password: String) -> Result<String> {
    password::check("password", &password)?;
    Place::for_manager().run(move || password::hash(&password)).await
}

/// Sets a login's password, and ends its sessions except the one with `kept_session_hash`.
pub(super) async fn store_password(
    tx: &mut Tx,
    by: &Actor,
    email: &str,
    password_hash: String,
    kept_session_hash: Option<&str>,
) -> Result<()> {
    diesel::update(admins::table.find(email))
        .set(admins::password_hash.eq(password_hash))
        .execute(tx)
        .await?;
    let other_sessions = admin_sessions::table
        .filter(admin_sessions::email.eq(email))
        .filter(admin_sessions::token_hash.ne(kept_session_hash.unwrap_or_default()));
    diesel::delete(other_sessions).execute(tx).await?;
    by.log(tx, Action::PasswordChanged, email, NoDetail).await
}

/// The error for a login or a key that does not exist, which names those that do.
pub(super) fn not_found_among(what: &str, plural: &str, known: Vec<String>) -> UserError {
    let message = if known.is_empty() {
        format!("There is no {what}, and no other.")
    } else {
        format!("There is no {what}. The {plural} are {}.", known.join(", "))
    };
    UserErrorCode::NotFound.because(message)
}
