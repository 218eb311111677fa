//! The person whom an export or an erasure is about, and this feature's part in both: their
//! customer rows and their sessions.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Customer, CustomerKind, Profile};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_count},
        ids::CustomerId,
    },
    infra::db::{
        Conn, Tx,
        prelude::*,
        schema::{customers, sessions},
    },
};

/// One customer, and the guests who an admin says are the same person. Nobody has verified a
/// guest's email, so that alone never makes them so.
pub struct Person {
    pub profile: Profile,
    guests: Vec<Profile>,
}

impl Person {
    pub const MAX_GUESTS: usize = 1_000;

    /// Returns `None` for an unknown customer, and fails if one of `with_guests` is no guest.
    pub async fn find(
        conn: &mut Conn,
        id: CustomerId,
        with_guests: &[CustomerId],
    ) -> Result<Option<Self>> {
        check_count("withGuests", with_guests, Self::MAX_GUESTS)?;
        let Some(profile) = Profile::find(conn, id).await? else { return Ok(None) };
        let mut guests: Vec<Profile> = customers::table
            .filter(customers::id.eq_any(with_guests))
            .order(customers::created_at)
            .select(Profile::as_select())
            .load(conn)
            .await?;
        check_are_guests(with_guests, &guests)?;
        guests.retain(|guest| guest.customer.id != id);
        Ok(Some(Self { profile, guests }))
    }

    pub fn customer(&self) -> &Customer {
        &self.profile.customer
    }

    /// The ids of the customer and of their guests.
    pub fn ids(&self) -> Vec<CustomerId> {
        self.profiles().map(|profile| profile.customer.id).collect()
    }

    fn profiles(&self) -> impl Iterator<Item = &Profile> {
        [&self.profile].into_iter().chain(&self.guests)
    }

    pub fn export_profiles(&self) -> Value {
        let json = |profile: &Profile| {
            let Customer { id, email, issuer, subject } = &profile.customer;
            json!({
                "id": id,
                "kind": profile.kind(),
                "email": email,
                "issuer": issuer,
                "subject": subject,
                "createdAt": profile.created_at,
            })
        };
        self.profiles().map(json).collect()
    }

    pub async fn export_sessions(&self, conn: &mut Conn) -> Result<Value> {
        let theirs = sessions::table.filter(sessions::customer_id.eq(self.customer().id));
        let expiries: Vec<DateTime<Utc>> = theirs.select(sessions::expires_at).load(conn).await?;
        Ok(expiries.iter().map(|at| json!({ "expiresAt": at })).collect())
    }

    /// Locks the person's rows, so that no new row can refer to them. Returns false if the customer
    /// has been erased since [`Self::find`].
    pub async fn lock(&self, tx: &mut Tx) -> Result<bool> {
        let rows = customers::table.filter(customers::id.eq_any(self.ids())).order(customers::id);
        let locked: Vec<CustomerId> = rows.select(customers::id).for_update().load(tx).await?;
        Ok(locked.contains(&self.customer().id))
    }

    /// Deletes the person's rows and sessions, and returns the hashes of the sessions' tokens.
    /// Foreign keys make this fail if any other row still refers to the person.
    pub async fn delete(&self, tx: &mut Tx) -> Result<Vec<String>> {
        let theirs = sessions::table.filter(sessions::customer_id.eq_any(self.ids()));
        let ended = diesel::delete(theirs).returning(sessions::token_hash).load(tx).await?;
        diesel::delete(customers::table.filter(customers::id.eq_any(self.ids())))
            .execute(tx)
            .await?;
        Ok(ended)
    }
}

fn check_are_guests(named: &[CustomerId], found: &[Profile]) -> Result<()> {
    let mut user_errors = UserErrors::default();
    for (index, id) in named.iter().enumerate() {
        let field = format!("withGuests.{index}");
        match found.iter().find(|profile| profile.customer.id == *id).map(Profile::kind) {
            Some(CustomerKind::Guest) => {}
            Some(CustomerKind::PasswordAccount | CustomerKind::ShopAccount) => {
                let message = format!("{id} is an account, and needs a request of its own.");
                user_errors.push(UserError::invalid(field, message));
            }
            Some(CustomerKind::Erased) | None => {
                let message = format!("There is no guest with the id {id}.");
                user_errors.push(UserErrorCode::NotFound.because(message).at(field));
            }
        }
    }
    user_errors.finish()
}

impl Customer {
    /// Creates a row to keep an erased customer's orders. The old row cannot serve, because a JWT
    /// customer's id is derived from their subject. The placeholder's id is random.
    pub async fn create_placeholder(tx: &mut Tx) -> Result<Self> {
        let insert = diesel::insert_into(customers::table).values(customers::id.eq(Uuid::new_v4()));
        Ok(insert.returning(Self::as_returning()).get_result(tx).await?)
    }
}
