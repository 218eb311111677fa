//! The customer rows of guests who have ordered, and the tokens that stand for them.
//!
//! Each guest order gets a row of its own. Nobody can sign in to it, and its email links it to no
//! other row. So an order token, which names that row, reaches exactly one order.

use uuid::Uuid;

use super::{Accounts, Customer};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, new_id},
        token::TokenKind,
    },
    infra::db::{Conn, prelude::*, statement},
};

impl Customer {
    /// Makes the customer for a guest's order. `email` must come from [`super::normal_email`].
    pub fn new_guest(email: String) -> Self {
        Self { id: new_id(), email: Some(email), issuer: None, subject: None }
    }

    pub async fn insert_guests(conn: &mut Conn, guests: &[&Self]) -> Result<()> {
        statement(
            "INSERT INTO customers (id, email) SELECT * FROM unnest($ids::uuid[], $emails::text[])",
        )
        .bind_each("ids", guests.iter().map(|guest| guest.id))
        .bind_each("emails", guests.iter().map(|guest| guest.email.clone()))
        .execute(conn)
        .await?;
        Ok(())
    }
}

impl Accounts {
    /// The bearer token for a guest's order. It is derived and not stored, so a retried checkout
    /// returns the same token.
    pub fn order_token(&self, guest: CustomerId) -> String {
        self.infra.signer.sign(TokenKind::Order, guest.0.as_bytes())
    }

    /// The customer row that an order token names, or `None` if its signature is wrong.
    pub(super) fn order_holder(&self, order_token: &str) -> Option<CustomerId> {
        self.infra.signer.open(TokenKind::Order, order_token).map(|id| Uuid::from_bytes(id).into())
    }
}
