//! Notes the normal form of the emails that releases up to 0.2 stored in another spelling, once,
//! while the database is migrated.

use super::{Accounts, email::normal_form_if_other};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Conn, prelude::*, schema::customers, statement},
};

const ROWS_AT_ONCE: i64 = 5_000;

#[derive(QueryableByName)]
#[diesel(table_name = customers)]
struct StoredEmail {
    id: CustomerId,
    email: Option<String>,
}

impl Accounts {
    /// Fills `customers.normal_email`. Each batch commits by itself, and is safe to repeat.
    pub async fn note_normal_emails(conn: &mut Conn) -> Result<()> {
        let mut after = CustomerId::default();
        loop {
            // Emails were stored in lower case, so plain ASCII is in its normal form already.
            let rows: Vec<StoredEmail> = statement(
                "SELECT id, email FROM customers
                 WHERE id > $after AND email ~ '[^[:ascii:]]|xn--' ORDER BY id LIMIT $limit",
            )
            .bind("after", after)
            .bind("limit", ROWS_AT_ONCE)
            .load(conn)
            .await?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.id;
            let normal = |row: &StoredEmail| normal_form_if_other(row.email.as_deref()?);
            statement(
                "UPDATE customers SET normal_email = new.email
                 FROM unnest($ids::uuid[], $normal_emails::text[]) AS new (id, email)
                 WHERE customers.id = new.id AND new.email IS NOT NULL",
            )
            .bind_each("ids", rows.iter().map(|row| row.id))
            .bind_each("normal_emails", rows.iter().map(normal))
            .execute(conn)
            .await?;
        }
    }
}
