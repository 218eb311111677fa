//! Makes the customers for `rushcart rehearse`.
//!
//! Signing a crowd up would spend minutes on password hashes, so they get sessions directly. They
//! are stored like JWT customers whose issuer is the rehearsal's name, which no shop's JWT has.

use chrono::TimeDelta;

use super::{Accounts, Customer, customer::ensure_rows};
use crate::{
    common::{clock, error::Result, token::TokenKind},
    infra::db::{
        prelude::*,
        schema::{customers, sessions},
        statement,
    },
};

/// The sessions expire by themselves if the rehearsal is killed.
const LIFETIME: TimeDelta = TimeDelta::hours(6);
const CUSTOMERS_PER_STATEMENT: usize = 10_000;

impl Accounts {
    /// Returns an access token for each new customer. Their subjects count up from 1.
    pub async fn open_rehearsal_sessions(
        &self,
        rehearsal: &str,
        count: u32,
    ) -> Result<Vec<String>> {
        let customer = |number: u32| Customer::external(rehearsal.into(), number.to_string(), None);
        let crowd: Vec<_> = (1..=count).map(customer).collect();
        let mut access_tokens = Vec::with_capacity(crowd.len());
        let mut conn = self.infra.db.conn().await?;
        for chunk in crowd.chunks(CUSTOMERS_PER_STATEMENT) {
            let tokens: Vec<_> =
                chunk.iter().map(|_| self.infra.signer.issue(TokenKind::Session)).collect();
            ensure_rows(&conn, &Vec::from_iter(chunk)).await?;
            statement(
                "INSERT INTO sessions (expires_at, customer_id, token_hash)
                 SELECT $expires_at, * FROM unnest($customer_ids::uuid[], $token_hashes::text[])",
            )
            .bind("expires_at", clock::now() + LIFETIME)
            .bind_each("customer_ids", chunk.iter().map(|customer| customer.id))
            .bind_each("token_hashes", tokens.iter().map(|token| token.hash.clone()))
            .execute(&mut conn)
            .await?;
            access_tokens.extend(tokens.into_iter().map(|token| token.secret));
        }
        Ok(access_tokens)
    }

    pub async fn end_rehearsal_sessions(&self, rehearsal: &str) -> Result<()> {
        let crowd = customers::table.filter(customers::issuer.eq(rehearsal)).select(customers::id);
        let theirs = sessions::table.filter(sessions::customer_id.eq_any(crowd));
        diesel::delete(theirs).execute(&mut self.infra.db.conn().await?).await?;
        Ok(())
    }
}
