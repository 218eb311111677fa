//! A customer's wins, places on waitlists and entries in draws, for exporting and erasing them.

use diesel::sql_types::{Bool, Jsonb, Uuid};
use futures_util::future::try_join_all;
use serde_json::Value;

use super::Seckills;
use crate::{
    common::{
        error::{Error, Result, UserErrorCode},
        ids::{CustomerId, SaleId},
    },
    infra::db::{Conn, Tx, prelude::*, statement},
};

impl Seckills {
    /// An entry's rank is left out: before the draw, it would give the result away.
    pub async fn export_of(&self, conn: &mut Conn, customer: CustomerId) -> Result<Value> {
        Ok(statement(
            "WITH tickets AS (
                 SELECT 'WIN' AS kind, customer_id, seckill_id, item, quantity, person, order_id, NULL::uuid AS entry_id
                 FROM seckill_wins
                 UNION ALL SELECT 'WAITLIST', customer_id, seckill_id, item, 1, person, NULL, NULL FROM seckill_waiters
                 UNION ALL SELECT 'ENTRY', customer_id, seckill_id, item, quantity, person, NULL, entry_id FROM seckill_entries
             )
             SELECT coalesce(jsonb_agg(jsonb_build_object(
                 'kind', kind, 'seckillId', seckill_id, 'sku', sku, 'quantity', quantity,
                 'personHash', person, 'orderId', order_id, 'entryId', entry_id
             ) ORDER BY seckill_id, kind), '[]')
             FROM tickets JOIN seckill_items USING (seckill_id, item) WHERE customer_id = ?",
        )
        .bind_next(customer)
        .returns::<Jsonb>()
        .get_result(conn)
        .await?)
    }

    /// Refuses a customer who has a ticket in Redis, which Postgres may not have heard of yet.
    pub async fn check_no_live_ticket(&self, customer: CustomerId) -> Result<()> {
        let check = async |sale: SaleId| {
            let [_, tickets, ..] = self.store(sale).keys;
            let ask = redis::Cmd::hexists(tickets, customer.to_string());
            let has_ticket: bool = ask.query_async(&mut self.infra.redis.conn()).await?;
            if has_ticket { Err(still_running(sale)) } else { Ok(()) }
        };
        let sales = Vec::from_iter(self.unclosed().await?.iter().map(|sale| check(sale.id)));
        try_join_all(sales).await.map(drop)
    }

    /// Moves the customer's tickets to the placeholder. The rows stay, so that counters add up and
    /// a published draw still verifies. Returns the sales, which must all have closed.
    pub async fn anonymize(
        &self,
        tx: &mut Tx,
        customer: CustomerId,
        placeholder: CustomerId,
    ) -> Result<Vec<SaleId>> {
        let sales: Vec<(SaleId, bool)> = statement(
            "WITH given AS (SELECT ?::uuid AS customer, ?::uuid AS placeholder),
             wins AS (
                 UPDATE seckill_wins SET customer_id = placeholder, person = NULL, key_hash = NULL
                 FROM given WHERE customer_id = customer RETURNING seckill_id
             ), waiters AS (
                 UPDATE seckill_waiters SET customer_id = placeholder, person = NULL
                 FROM given WHERE customer_id = customer RETURNING seckill_id
             ), entries AS (
                 UPDATE seckill_entries SET customer_id = placeholder, person = NULL
                 FROM given WHERE customer_id = customer RETURNING seckill_id
             )
             SELECT id, closed FROM seckills
             WHERE id = ANY (ARRAY (TABLE wins UNION TABLE waiters UNION TABLE entries))",
        )
        .bind_next(customer)
        .bind_next(placeholder)
        .returns::<(Uuid, Bool)>()
        .load(tx)
        .await?;
        let if_closed = |(sale, closed)| if closed { Ok(sale) } else { Err(still_running(sale)) };
        sales.into_iter().map(if_closed).collect()
    }

    /// Deletes a closed sale's keys, whose tickets name customers, before they would expire.
    pub async fn forget_closed(&self, sale: SaleId) -> Result<()> {
        let unlink = redis::Cmd::unlink(&self.store(sale).keys);
        Ok(unlink.exec_async(&mut self.infra.redis.conn()).await?)
    }
}

fn still_running(sale: SaleId) -> Error {
    let message =
        format!("This customer has a ticket in seckill {sale}. Wait until that has ended.");
    UserErrorCode::InvalidState.because(message).into()
}
