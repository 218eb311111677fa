//! Accounts with an email and a password: signing up, signing in, and changing the password.

use std::net::IpAddr;

use super::{
    Accounts, Customer, NewSession, PasswordChange, SignedIn, email::Spellings, normal_email,
    password,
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
        self.infra.limits.count(Limit::SIGN_UP, from, Some(&email)).await?;

        let hash = password::hash(password).await?;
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
        let taken =
            || UserErrorCode::EmailTaken.because("This email already has an account.").at("email");
        let session = self.open_session(customer.ok_or_else(taken)?, hash).await?;
        Ok(session.ok_or_else(taken)?)
    }

    pub async fn sign_in(&self, email: &str, password: String, from: IpAddr) -> Result<NewSession> {
        self.check_passwords_offered()?;

        let wrong =
            || UserErrorCode::InvalidCredentials.because("The email or the password is wrong.");
        let account = self.authenticate(email, password, from).await?.ok_or_else(wrong)?;
        Ok(self.open_session(account.customer, account.password_hash).await?.ok_or_else(wrong)?)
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
        let wrong = || {
            UserErrorCode::InvalidCredentials
                .because("The password is wrong.")
                .at("currentPassword")
        };
        let PasswordAccount { customer, password_hash: old_hash } =
            self.authenticate(email, change.current, from).await?.ok_or_else(wrong)?;
        let new_hash = password::hash(change.new).await?;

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
            .filter(sessions::token_hash.ne(session_hash));
        let ended: Vec<String> =
            diesel::delete(other_sessions).returning(sessions::token_hash).load(&mut tx).await?;
        tx.commit().await?;
        self.announce_ended_sessions(&ended).await;
        Ok(())
    }

    /// Checks an email and a password, and returns `None` if either is wrong. Every call counts
    /// towards the rate limit.
    async fn authenticate(
        &self,
        email: &str,
        password: String,
        from: IpAddr,
    ) -> Result<Option<PasswordAccount>> {
        let email = Spellings::of(email);
        self.infra.limits.count(Limit::SIGN_IN, from, Some(&email.visible)).await?;
        // `false` sorts first, so an account with the typed spelling is preferred.
        let account: Option<PasswordAccount> = customers::table
            .filter(customers::email.eq_any(email.both()))
            .filter(customers::password_hash.is_not_null())
            .order(customers::email.ne(&email.typed))
            .limit(1)
            .select(PasswordAccount::as_select())
            .get_result(&mut self.infra.db.conn().await?)
            .await
            .optional()?;
        let stored_hash = account.as_ref().map(|account| account.password_hash.clone());
        let is_right = password::verify(password, stored_hash).await?;
        Ok(account.filter(|_| is_right))
    }

    fn check_passwords_offered(&self) -> Result<()> {
        if self.passwords_offered {
            Ok(())
        } else {
            Err(Error::Forbidden("This shop does not offer password accounts."))
        }
    }
}
