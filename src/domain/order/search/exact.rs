//! Looks up what is typed in full. These values have indexes in their own tables, so they find an
//! order from the moment that it commits.

use diesel::sql_types::Uuid;

use super::words::plain;
use crate::{
    common::{error::Result, ids::OrderId},
    domain::account::{Search, normal_email},
    infra::db::{Conn, Db, prelude::*, statement},
};

/// A shop may give every order's first parcel the reference `1`, which then identifies nothing.
const MAX_PARCELS: i64 = 1_000;

pub async fn named_by(conn: &mut Conn, text: &str) -> Result<Vec<OrderId>> {
    let named = statement(
        "SELECT id FROM orders WHERE number = $number OR id = $id
         UNION SELECT order_id FROM payments WHERE reference = ANY ($spellings) AND order_id IS NOT NULL
         UNION SELECT order_id FROM refunds JOIN payments ON payments.id = payment_id
               WHERE refunds.reference = ANY ($spellings) AND order_id IS NOT NULL
         UNION SELECT order_id FROM disputes JOIN payments ON payments.id = payment_id
               WHERE disputes.reference = ANY ($spellings) AND order_id IS NOT NULL
         UNION SELECT order_id FROM payment_links WHERE reference = ANY ($spellings)",
    )
    .bind("number", order_number(text))
    .bind("id", text.parse::<OrderId>().ok())
    .bind("spellings", spellings(text));
    Ok(named.returns::<Uuid>().load(conn).await?)
}

/// The orders of the latest parcels with this reference or tracking number. A tracking number is
/// personal data, and carriers print it in groups.
pub async fn of_parcels(db: &Db, text: &str, sees_personal_data: bool) -> Result<Vec<OrderId>> {
    let sent = statement(
        "SELECT order_id FROM unnest($spellings::text[]) AS spelling, LATERAL (
             SELECT order_id FROM fulfillments WHERE reference = spelling
             ORDER BY created_at DESC LIMIT $limit
         ) AS latest
         UNION (
             SELECT order_id FROM fulfillments
             WHERE upper(translate(tracking ->> 'number', ' -', '')) = upper(translate($tracking, ' -', ''))
             ORDER BY created_at DESC LIMIT $limit
         )",
    )
    .bind("spellings", spellings(text))
    .bind("tracking", sees_personal_data.then(|| text.to_owned()))
    .bind("limit", MAX_PARCELS);
    Ok(sent.returns::<Uuid>().load(&mut db.conn().await?).await?)
}

/// The orders of these customers, and the claimed ones that were placed with their email.
pub async fn of_customers(db: &Db, customers: &Search<'_>) -> Result<Vec<OrderId>> {
    let theirs = statement(
        "SELECT id FROM orders WHERE customer_id = ANY ($customers)
         UNION ALL SELECT id FROM orders WHERE guest_email = $email",
    )
    .bind("customers", customers.ids(db).await?)
    .bind("email", customers.email.and_then(|email| normal_email(email).ok()));
    Ok(theirs.returns::<Uuid>().load(&mut db.conn().await?).await?)
}

/// A bank's reference is in capitals, however it is typed. Stripe's mix cases, and are pasted.
fn spellings(reference: &str) -> Vec<String> {
    vec![reference.to_owned(), reference.to_uppercase(), reference.to_lowercase()]
}

/// Digits that follow a zero or a plus are a postcode or a phone number, and not an order's number.
fn order_number(text: &str) -> Option<i64> {
    let text = plain(text);
    let digits = text.trim_start_matches('#').trim_start();
    digits.parse().ok().filter(|_| !digits.starts_with(['0', '+']))
}
