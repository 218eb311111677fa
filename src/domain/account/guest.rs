//! The customer rows of guests who have ordered, and the tokens that stand for them.
//!
//! Each guest order gets a row of its own. Nobody can sign in to it, and its email links it to no
//! other row. So an order token, which names that row, reaches exactly one order. The token
//! carries no time, so its end is worked out from the row. It also ends when the row is deleted, by
//! an erasure or because an account has claimed the order.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;

use super::{Accounts, Customer};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::{CustomerId, new_id},
        token::TokenKind,
    },
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{Conn, prelude::*, schema::customers, statement},
    },
};

/// A token shows an address, and may linger in a mail or a browser. This leaves time for returns.
const TOKEN_LIFETIME: TimeDelta = TimeDelta::days(90);

// The cache holds nothing that changes until the guest is deleted, so two versions are enough.
const LIVE_VERSION: i64 = 0;
const DELETED_VERSION: i64 = 1;

/// A guest whose order token has been verified.
#[derive(Clone, Copy)]
pub struct OrderHolder {
    /// The id of the customer row that was made for the order.
    pub customer_id: CustomerId,
    pub expires_at: DateTime<Utc>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = customers)]
struct GuestRow {
    id: CustomerId,
    created_at: DateTime<Utc>,
}

/// Loads the times at which guests checked out into the cache, by the guests' ids.
pub(super) struct CheckoutTimeSource;

impl Source for CheckoutTimeSource {
    type Value = DateTime<Utc>;
    const POLICY: Policy =
        Policy { name: CacheName::OrderToken, ttl: Duration::from_secs(30), may_lag: false };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, ids: &[String]) -> Result<Vec<CacheEntry<DateTime<Utc>>>> {
        let ids = Vec::from_iter(ids.iter().filter_map(|id| id.parse::<CustomerId>().ok()));
        let guests = customers::table.filter(customers::id.eq_any(ids));
        let guests: Vec<GuestRow> = guests.select(GuestRow::as_select()).load(conn).await?;
        let entry =
            |guest: GuestRow| CacheEntry::new(guest.id, LIVE_VERSION, Some(guest.created_at));
        Ok(guests.into_iter().map(entry).collect())
    }
}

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

    /// `email` must come from [`super::normal_email`], and so has no other normal form.
    pub async fn set_guest_email(conn: &mut Conn, guest: CustomerId, email: &str) -> Result<()> {
        diesel::update(customers::table.find(guest))
            .set((customers::email.eq(email), customers::normal_email.eq(None::<String>)))
            .execute(conn)
            .await?;
        Ok(())
    }

    /// Deletes the row of a guest whose order has gone to an account. Returns false, and deletes
    /// nothing, if their token has expired.
    pub async fn delete_guest_with_live_token(conn: &mut Conn, guest: CustomerId) -> Result<bool> {
        let is_live = customers::created_at.gt(clock::now() - TOKEN_LIFETIME);
        Ok(diesel::delete(customers::table.find(guest).filter(is_live)).execute(conn).await? > 0)
    }
}

impl Accounts {
    /// The bearer token for a guest's order. It is derived and not stored, so a retried checkout
    /// returns the same token.
    pub fn order_token(&self, guest: CustomerId) -> String {
        self.infra.signer.sign(TokenKind::Order, guest.0.as_bytes())
    }

    /// The guest for whom this token was signed. It does not say that the token still works.
    pub fn guest_named_by(&self, order_token: &str) -> Option<CustomerId> {
        let id = self.infra.signer.open(TokenKind::Order, order_token)?;
        Some(CustomerId(Uuid::from_bytes(id)))
    }

    /// Tells the cache and open sockets about a guest whose row was deleted.
    pub async fn announce_ended_order_token(&self, guest: CustomerId) {
        self.checkout_times.put(&[CacheEntry::new(guest, DELETED_VERSION, None)]).await;
        self.infra.hub.notify(topic(guest));
    }

    /// Completes when the guest's row has been deleted.
    pub(super) async fn guest_deleted(&self, guest: CustomerId) {
        self.until_gone(&self.checkout_times, &guest.to_string(), topic(guest)).await;
    }

    /// Fails for a token that is made up or has expired, or whose guest has been deleted.
    pub(super) async fn order_holder(&self, order_token: &str) -> Result<OrderHolder> {
        const NOT_VALID: Error = Error::Unauthenticated("This order token is not valid.");
        let customer_id = self.guest_named_by(order_token).ok_or(NOT_VALID)?;
        let checked_out_at = self.checkout_times.get(&customer_id.to_string()).await?;
        let expires_at = *checked_out_at.ok_or(NOT_VALID)? + TOKEN_LIFETIME;
        if expires_at <= clock::now() {
            return Err(Error::Unauthenticated("This order token has expired."));
        }
        Ok(OrderHolder { customer_id, expires_at })
    }
}

fn topic(guest: CustomerId) -> String {
    format!("order-token:{guest}")
}
