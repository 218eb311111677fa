//! Customers, whether they sign in with a password or with the shop's JWT.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        digest,
        error::{Error, Result},
        ids::CustomerId,
    },
    infra::db::{Conn, Tx, prelude::*, schema::customers, statement},
};

/// The answer to a write of a password account that its erasure has overtaken.
pub const ERASED: Error = Error::Unauthenticated("This account has been erased.");

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = customers)]
pub struct Customer {
    pub id: CustomerId,
    pub email: Option<String>,
    /// The `iss` and `sub` of the shop's JWT; both are `None` for a password account and for a guest.
    pub issuer: Option<String>,
    pub subject: Option<String>,
}

impl Customer {
    /// The id follows from issuer and subject, so a JWT names its customer without a query.
    pub fn external(issuer: String, subject: String, email: Option<String>) -> Self {
        let hash = digest::short(&[issuer.as_bytes(), subject.as_bytes()]);
        let id = uuid::Builder::from_custom_bytes(hash).into_uuid().into();
        Self { id, email, issuer: Some(issuer), subject: Some(subject) }
    }

    /// Whether this is the placeholder that keeps an erased customer's orders.
    pub fn is_erased(&self) -> bool {
        self.email.is_none() && self.subject.is_none()
    }
}

/// Inserts a row for each JWT customer who has none yet. They get one on their first write.
pub async fn ensure_rows(conn: &mut Conn, customers: &[&Customer]) -> Result<()> {
    let external: Vec<_> = customers.iter().filter(|customer| customer.subject.is_some()).collect();
    if external.is_empty() {
        return Ok(());
    }
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    statement(
        "INSERT INTO customers (id, email, issuer, subject)
         SELECT id, nullif(email, ''), issuer, subject
         FROM unnest(?::uuid[], ?::text[], ?::text[], ?::text[])
             AS new (id, email, issuer, subject) ORDER BY id
         ON CONFLICT DO NOTHING",
    )
    .bind_next_each(external.iter().map(|customer| customer.id))
    .bind_next_each(external.iter().map(|customer| text(&customer.email)))
    .bind_next_each(external.iter().map(|customer| text(&customer.issuer)))
    .bind_next_each(external.iter().map(|customer| text(&customer.subject)))
    .execute(conn)
    .await?;
    Ok(())
}

/// Waits for any erasure of these customers, and keeps their rows until `tx` ends. Returns the
/// password accounts that are gone. A JWT customer who is gone gets a new row from [`ensure_rows`].
pub async fn keep_rows(tx: &mut Tx, wanted: &[&Customer]) -> Result<Vec<CustomerId>> {
    let ids = Vec::from_iter(wanted.iter().map(|customer| customer.id));
    let rows = customers::table.filter(customers::id.eq_any(ids)).order(customers::id);
    let kept: Vec<CustomerId> = rows.select(customers::id).for_key_share().load(tx).await?;
    let accounts = wanted.iter().filter(|customer| customer.subject.is_none());
    Ok(accounts.map(|customer| customer.id).filter(|id| !kept.contains(id)).collect())
}

/// The shop may have changed a customer's email since their row was made. An order's events and the
/// search must have the one in the token that places it. A token without one changes nothing.
pub fn update_emails(tx: &mut Tx, customers: &[&Customer]) {
    let (ids, emails): (Vec<_>, Vec<_>) = (customers.iter())
        .filter(|customer| customer.subject.is_some())
        .filter_map(|customer| Some((customer.id, customer.email.clone()?)))
        .unzip();
    if ids.is_empty() {
        return;
    }
    let update = statement(
        "WITH changed AS (
             SELECT id, new.email FROM customers JOIN unnest(?::uuid[], ?::text[]) AS new (id, email) USING (id)
             WHERE customers.email IS DISTINCT FROM new.email
             ORDER BY id FOR NO KEY UPDATE OF customers
         )
         UPDATE customers SET email = changed.email, email_changed_at = now()
         FROM changed WHERE customers.id = changed.id",
    )
    .bind_next(ids)
    .bind_next(emails);
    tx.defer(update);
}

/// Each of these customers is as a token had them at some time, perhaps long ago. Those whose email
/// has changed since are given the stored one.
pub async fn with_latest_emails(
    conn: &mut Conn,
    seen: Vec<(&Customer, DateTime<Utc>)>,
) -> Result<Vec<Customer>> {
    let ids = Vec::from_iter(seen.iter().map(|(customer, _)| customer.id));
    let changes = customers::table
        .filter(customers::id.eq_any(ids).and(customers::email_changed_at.is_not_null()))
        .select((customers::id, (customers::email, customers::email_changed_at.assume_not_null())))
        .load::<(CustomerId, (Option<String>, DateTime<Utc>))>(conn)
        .await?;
    let changes = HashMap::<_, _>::from_iter(changes);
    let latest = |(customer, seen_at): (&Customer, _)| match changes.get(&customer.id) {
        Some((email, at)) if *at > seen_at => Customer { email: email.clone(), ..customer.clone() },
        _ => customer.clone(),
    };
    Ok(seen.into_iter().map(latest).collect())
}
