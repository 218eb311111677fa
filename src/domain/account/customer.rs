//! The `customers` table, which has a row for each password account, each customer with the shop's
//! JWT, and each guest's order.
//!
//! A JWT customer can browse without a row, and gets one on their first write. Erasing a customer
//! deletes their row, perhaps while one of their requests is under way.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::email::normal_form_if_other;
use crate::{
    common::{
        digest,
        error::{Error, Result},
        ids::CustomerId,
    },
    infra::db::{Conn, Tx, prelude::*, schema::customers, statement},
};

/// The answer to a request whose password account was erased while the request was under way.
pub const ERASED: Error = Error::Unauthenticated("This account has been erased.");

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = customers)]
pub struct Customer {
    pub id: CustomerId,
    pub email: Option<String>,
    /// The `iss` and `sub` of the shop's JWT; both are `None` for a password account and for a
    /// guest.
    pub issuer: Option<String>,
    pub subject: Option<String>,
}

impl Customer {
    /// A customer who signs in with the shop's JWT. Their id is derived from the issuer and the
    /// subject, so a token names its customer without a query.
    pub fn external(issuer: String, subject: String, email: Option<String>) -> Self {
        let hash = digest::short(&[issuer.as_bytes(), subject.as_bytes()]);
        let id = uuid::Builder::from_custom_bytes(hash).into_uuid().into();
        Self { id, email, issuer: Some(issuer), subject: Some(subject) }
    }

    /// Whether this is the placeholder that keeps an erased customer's orders.
    pub fn is_erased(&self) -> bool {
        self.email.is_none() && self.subject.is_none()
    }

    fn normal_email_if_other(&self) -> Option<String> {
        normal_form_if_other(self.email.as_deref()?)
    }
}

/// Inserts a row for each of the JWT customers among these who has none yet.
pub async fn ensure_rows(mut conn: &Conn, customers: &[&Customer]) -> Result<()> {
    let external: Vec<_> = customers.iter().filter(|customer| customer.subject.is_some()).collect();
    if external.is_empty() {
        return Ok(());
    }
    // Rows are inserted in the order of their ids, so that two batches cannot deadlock.
    statement(
        "INSERT INTO customers (id, email, normal_email, issuer, subject)
         SELECT id, email, normal_email, issuer, subject
         FROM unnest($ids::uuid[], $emails::text[], $normal_emails::text[], $issuers::text[],
                     $subjects::text[]) AS new (id, email, normal_email, issuer, subject)
         ORDER BY id
         ON CONFLICT DO NOTHING",
    )
    .bind_each("ids", external.iter().map(|customer| customer.id))
    .bind_each("emails", external.iter().map(|customer| customer.email.clone()))
    .bind_each("normal_emails", external.iter().map(|customer| customer.normal_email_if_other()))
    .bind_each("issuers", external.iter().map(|customer| customer.issuer.clone()))
    .bind_each("subjects", external.iter().map(|customer| customer.subject.clone()))
    .execute(&mut conn)
    .await?;
    Ok(())
}

/// Locks these customers' rows against erasure until `tx` ends, and returns the ids of those who
/// have been erased already. It waits for an erasure that is under way.
///
/// Only password accounts are returned, to be answered with [`ERASED`]. A JWT customer's token
/// outlives their erasure, and [`ensure_rows`] gives them a new row.
pub async fn lock_and_find_erased(tx: &mut Tx, wanted: &[&Customer]) -> Result<Vec<CustomerId>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Vec::from_iter(wanted.iter().map(|customer| customer.id));
    let rows = customers::table.filter(customers::id.eq_any(ids)).order(customers::id);
    let kept: Vec<CustomerId> = rows.select(customers::id).for_key_share().load(tx).await?;
    let password_accounts = wanted.iter().filter(|customer| customer.subject.is_none());
    Ok(password_accounts.map(|customer| customer.id).filter(|id| !kept.contains(id)).collect())
}

/// Stores the emails that these JWT customers' tokens hold. The shop may have changed an email
/// since the row was made, and an order's events and the search must show the current one. A token
/// without an email changes nothing.
pub fn update_emails(tx: &mut Tx, customers: &[&Customer]) {
    let from_tokens: Vec<_> = customers
        .iter()
        .filter(|customer| customer.subject.is_some() && customer.email.is_some())
        .collect();
    if from_tokens.is_empty() {
        return;
    }
    let update = statement(
        "WITH changed AS (
             SELECT id, new.email, new.normal_email
             FROM customers JOIN unnest($ids::uuid[], $emails::text[], $normal_emails::text[])
                 AS new (id, email, normal_email) USING (id)
             WHERE customers.email IS DISTINCT FROM new.email
             ORDER BY id FOR NO KEY UPDATE OF customers
         )
         UPDATE customers
         SET email = changed.email, normal_email = changed.normal_email, email_changed_at = now()
         FROM changed WHERE customers.id = changed.id",
    )
    .bind_each("ids", from_tokens.iter().map(|customer| customer.id))
    .bind_each("emails", from_tokens.iter().map(|customer| customer.email.clone()))
    .bind_each(
        "normal_emails",
        from_tokens.iter().map(|customer| customer.normal_email_if_other()),
    );
    tx.defer(update);
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = customers)]
struct StoredEmail {
    id: CustomerId,
    email: Option<String>,
    email_changed_at: Option<DateTime<Utc>>,
}

/// Returns these customers with their current emails. Each item of `seen` is a copy of a customer,
/// such as one on a waitlist, and the time when that copy was made from their token. The stored
/// email replaces the copy's if it has changed since that time.
pub async fn with_latest_emails(
    conn: &mut Conn,
    seen: Vec<(&Customer, DateTime<Utc>)>,
) -> Result<Vec<Customer>> {
    let ids = Vec::from_iter(seen.iter().map(|(customer, _)| customer.id));
    let changed: Vec<StoredEmail> = customers::table
        .filter(customers::id.eq_any(ids).and(customers::email_changed_at.is_not_null()))
        .select(StoredEmail::as_select())
        .load(conn)
        .await?;
    let changed: HashMap<_, _> = changed.into_iter().map(|stored| (stored.id, stored)).collect();

    let mut latest = Vec::with_capacity(seen.len());
    for (customer, seen_at) in seen {
        let mut customer = customer.clone();
        if let Some(stored) = changed.get(&customer.id)
            && stored.email_changed_at > Some(seen_at)
        {
            customer.email.clone_from(&stored.email);
        }
        latest.push(customer);
    }
    Ok(latest)
}
