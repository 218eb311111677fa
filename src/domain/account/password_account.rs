//! Accounts with an email and a password: signing up, signing in, and changing the password.
//!
//! Each of the three first takes a place in the queue for hashing, and only then counts towards its
//! rate limit. So nobody is locked out by retrying when the queue was full.

use std::net::IpAddr;

use super::{
    Accounts, Customer, NewSession, PasswordChange, SignedIn,
    email::Spellings,
    hashing::{Line, Place},
    normal_email, password,
};
use crate::{
    common::{
        error::{Error, Result, UserErrorCode, UserErrors},
        ids::{CustomerId, new_id},
    },
    infra::{
        db::{
            prelude::*,
            schema::{customers, sessions},
        },
        rate_limit::Limit,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = customers)]
struct PasswordAccount {
    #[diesel(embed)]
    customer: Customer,
    #[diesel(select_expression = customers::password_hash.assume_not_null())]
    password_hash: String,
}

impl Accounts {
    pub async fn sign_up(&self, email: &str, password: String, from: IpAddr) -> Result<NewSession> {
        self.check_passwords_offered()?;
        let mut user_errors = UserErrors::default();
        let email = user_errors.check(normal_email(email)).unwrap_or_default();
        user_errors.check(password::check("password", &password));
        user_errors.finish()?;

        let place = Place::take(Line::Customers, from, &self.infra.stats)?;
        let sign_up = async {
            let hash = place.run(move || password::hash(&password)).await?;
            self.create_account(&email, hash).await
        };
        self.infra.limits.attempt(Limit::SIGN_UP, from, &email, sign_up).await
    }

    async fn create_account(&self, email: &str, hash: String) -> Result<NewSession> {
        let taken =
            || UserErrorCode::EmailTaken.because("This email already has an account.").at("email");
        // The unique index knows only normal spellings. No new account has another, so this check
        // cannot lose a race.
        if self.find_password_account(&Spellings::of(email)).await?.is_some() {
            return Err(taken().into());
        }
        let row = (
            customers::id.eq(new_id::<CustomerId>()),
            customers::email.eq(email),
            customers::password_hash.eq(&hash),
        );
        let customer = diesel::insert_into(customers::table)
            .values(row)
            .on_conflict_do_nothing()
            .returning(Customer::as_returning())
            .get_result(&mut self.infra.db.conn().await?)
            .await
            .optional()?;
        let session = self.open_session(customer.ok_or_else(taken)?, hash).await?;
        Ok(session.ok_or_else(taken)?)
    }

    pub async fn sign_in(&self, email: &str, password: String, from: IpAddr) -> Result<NewSession> {
        self.check_passwords_offered()?;

        let wrong =
            || UserErrorCode::InvalidCredentials.because("The email or the password is wrong.");
        let email = Spellings::of(email);
        let place = Place::take(Line::Customers, from, &self.infra.stats)?;
        let sign_in = async {
            let account = self.find_password_account(&email).await?;
            let stored = account.as_ref().map(|account| account.password_hash.clone());
            let is_right =
                place.run(move || password::matches(&password, stored.as_deref())).await?;
            let account = account.filter(|_| is_right).ok_or_else(wrong)?;
            let session = self.open_session(account.customer, account.password_hash).await?;
            Ok(session.ok_or_else(wrong)?)
        };
        self.infra.limits.attempt(Limit::SIGN_IN, from, &email.normal, sign_in).await
    }

    /// Changes the customer's password, and ends all of their sessions except this one.
    pub async fn change_password(
        &self,
        signed_in: &SignedIn,
        change: PasswordChange,
        from: IpAddr,
    ) -> Result<()> {
        let kept_by_shop = || Error::Forbidden("This customer's password is kept by the shop.");
        let session_hash = signed_in.session_hash.as_ref().ok_or_else(kept_by_shop)?;
        let email = signed_in.customer.email.as_ref().ok_or_else(kept_by_shop)?;
        password::check("newPassword", &change.new)?;

        let email = Spellings::of(email);
        let place = Place::take(Line::Customers, from, &self.infra.stats)?;
        let replace = self.replace_password(&email, change, place, session_hash);
        self.infra.limits.attempt(Limit::SIGN_IN, from, &email.normal, replace).await
    }

    async fn replace_password(
        &self,
        email: &Spellings,
        change: PasswordChange,
        place: Place,
        kept_session_hash: &str,
    ) -> Result<()> {
        let wrong = || {
            UserErrorCode::InvalidCredentials
                .because("The password is wrong.")
                .at("currentPassword")
        };
        let PasswordAccount { customer, password_hash: old_hash } =
            self.find_password_account(email).await?.ok_or_else(wrong)?;
        let stored = old_hash.clone();
        let new_hash = place.run(move || change.new_hash(&stored)).await?.ok_or_else(wrong)?;

        // Another request may have changed the password during the slow hashing above.
        let mut tx = self.infra.db.begin().await?;
        let unchanged =
            customers::table.find(customer.id).filter(customers::password_hash.eq(old_hash));
        let update = diesel::update(unchanged).set(customers::password_hash.eq(new_hash));
        if update.execute(&mut tx).await? == 0 {
            return Err(wrong().into());
        }
        let other_sessions = sessions::table
            .filter(sessions::customer_id.eq(customer.id))
            .filter(sessions::token_hash.ne(kept_session_hash));
        let ended: Vec<String> =
            diesel::delete(other_sessions).returning(sessions::token_hash).load(&mut tx).await?;
        tx.commit().await?;
        self.announce_ended_sessions(&ended).await;
        Ok(())
    }

    async fn find_password_account(&self, email: &Spellings) -> Result<Option<PasswordAccount>> {
        let is_stored = customers::email.eq_any([&email.typed, &email.normal]);
        let accounts: Vec<PasswordAccount> = customers::table
            .filter(is_stored.or(customers::normal_email.eq(&email.normal)))
            .filter(customers::password_hash.is_not_null())
            .order(customers::created_at)
            .select(PasswordAccount::as_select())
            .load(&mut self.infra.db.conn().await?)
            .await?;
        Ok(email.pick(accounts, |account| account.customer.email.as_deref().unwrap_or_default()))
    }

    fn check_passwords_offered(&self) -> Result<()> {
        if self.passwords_offered {
            Ok(())
        } else {
            Err(Error::Forbidden("This shop does not offer password accounts."))
        }
    }
}
