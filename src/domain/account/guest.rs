//! Guests who have ordered. Each order has a customer row of its own, which nobody can sign in to
//! and which its email links to nothing. So whoever may act as that customer reaches one order.

use uuid::Uuid;

use super::{Accounts, Customer};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, new_id},
        token::Kind,
    },
    infra::db::{Conn, prelude::*, statement},
};

impl Customer {
    /// `email` must be in its normal form.
    pub fn new_guest(email: String) -> Self {
        Self { id: new_id(), email: Some(email), issuer: None, subject: None }
    }

    pub async fn insert_guests(conn: &mut Conn, guests: &[&Self]) -> Result<()> {
        statement("INSERT INTO customers (id, email) SELECT * FROM unnest(?::uuid[], ?::text[])")
            .bind_next_each(guests.iter().map(|guest| guest.id))
            .bind_next_each(guests.iter().map(|guest| guest.email.clone()))
            .execute(conn)
            .await?;
        Ok(())
    }
}

impl Accounts {
    /// The bearer token for a guest's order. It is derived and not stored, so a retry gets it too.
    pub fn order_token(&self, guest: CustomerId) -> String {
        self.infra.signer.sign(Kind::Order, guest.0.as_bytes())
    }

    pub(super) fn holder_of(&self, order_token: &str) -> Option<CustomerId> {
        self.infra.signer.open(Kind::Order, order_token).map(|id| Uuid::from_bytes(id).into())
    }
}
