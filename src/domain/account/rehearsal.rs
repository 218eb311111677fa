//! Customers for a rehearsal. Signing a crowd up would spend minutes on password hashes, so they
//! get sessions directly. Their issuer is the rehearsal's name, which no shop's JWT has.

use chrono::TimeDelta;

use super::{Accounts, Customer, customer::ensure_rows};
use crate::{
    common::{clock, error::Result, token::Kind},
    infra::db::{
        prelude::*,
        schema::{customers, sessions},
        statement,
    },
};

/// The sessions expire by themselves if the rehearsal is killed.
const LIFETIME: TimeDelta = TimeDelta::hours(6);
const CHUNK: usize = 10_000;

impl Accounts {
    /// Returns an access token for each new customer. Their subjects count up from 1.
    pub async fn open_rehearsal_sessions(
        &self,
        rehearsal: &str,
        count: u32,
    ) -> Result<Vec<String>> {
        let customer = |number: u32| Customer::external(rehearsal.into(), number.to_string(), None);
        let crowd: Vec<_> = (1..=count)
            .map(|number| (customer(number), self.infra.signer.issue(Kind::Session)))
            .collect();
        let mut conn = self.infra.db.conn().await?;
        for chunk in crowd.chunks(CHUNK) {
            ensure_rows(&mut conn, &chunk.iter().map(|(customer, _)| customer).collect::<Vec<_>>())
                .await?;
            statement(
                "INSERT INTO sessions (expires_at, customer_id, token_hash)
                 SELECT ?, * FROM unnest(?::uuid[], ?::text[])",
            )
            .bind_next(clock::now() + LIFETIME)
            .bind_next_each(chunk.iter().map(|(customer, _)| customer.id))
            .bind_next_each(chunk.iter().map(|(_, token)| token.hash.clone()))
            .execute(&mut conn)
            .await?;
        }
        Ok(crowd.into_iter().map(|(_, token)| token.secret).collect())
    }

    pub async fn end_rehearsal_sessions(&self, rehearsal: &str) -> Result<()> {
        let crowd = customers::table.filter(customers::issuer.eq(rehearsal)).select(customers::id);
        let theirs = sessions::table.filter(sessions::customer_id.eq_any(crowd));
        diesel::delete(theirs).execute(&mut self.infra.db.conn().await?).await?;
        Ok(())
    }
}
