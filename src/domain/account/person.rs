//! The person whom an export or an erasure is about, and this feature's part in both: their
//! customer rows and their sessions.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Customer, Profile,
    lookup::{has_email, is_guest},
};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{
        Conn, Tx,
        prelude::*,
        schema::{customers, sessions},
    },
};

/// One customer, and the guests who ordered with the same email. Another account with that email
/// counts as a different person.
pub struct Person {
    pub profile: Profile,
    pub guests: Vec<Profile>,
}

impl Person {
    pub async fn find(conn: &mut Conn, id: CustomerId) -> Result<Option<Self>> {
        let profile = customers::table.find(id).select(Profile::as_select());
        let Some(profile) = profile.get_result::<Profile>(conn).await.optional()? else {
            return Ok(None);
        };
        let guests = customers::table
            .filter(has_email(profile.customer.email.clone()))
            .filter(is_guest().and(customers::id.ne(id)))
            .order(customers::created_at)
            .select(Profile::as_select());
        Ok(Some(Self { guests: guests.load(conn).await?, profile }))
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

impl Customer {
    /// Creates a row to keep an erased customer's orders. The old row cannot serve, because a JWT
    /// customer's id is derived from their subject. The placeholder's id is random.
    pub async fn create_placeholder(tx: &mut Tx) -> Result<Self> {
        let insert = diesel::insert_into(customers::table).values(customers::id.eq(Uuid::new_v4()));
        Ok(insert.returning(Self::as_returning()).get_result(tx).await?)
    }
}
