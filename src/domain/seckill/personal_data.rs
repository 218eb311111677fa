//! A customer's wins, places on waitlists and entries in draws, for exporting and erasing them.

use diesel::sql_types::{Jsonb, Uuid};
use futures_util::future::try_join_all;
use serde_json::Value;

use super::Seckills;
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, SaleId},
    },
    domain::audit_log,
    infra::db::{
        Conn, Tx, prelude::*, schema::seckill_disqualifications as disqualifications, statement,
    },
};

impl Seckills {
    /// Exports the customer's wins, waitlist places and entries as JSON. An entry's rank is left
    /// out, because it would reveal the result before the draw.
    pub async fn export_of(&self, conn: &mut Conn, customer: CustomerId) -> Result<Value> {
        Ok(statement(
            "WITH tickets AS (
                 SELECT 'WIN' AS kind, customer_id, seckill_id, item, quantity, person, order_id,
                        NULL::uuid AS entry_id, NULL::jsonb AS details, currency AS chosen_currency
                 FROM seckill_wins
                 UNION ALL SELECT 'WAITLIST', customer_id, seckill_id, item, 1, person, NULL, NULL, NULL, currency
                 FROM seckill_waiters
                 UNION ALL SELECT 'ENTRY', customer_id, seckill_id, item, quantity, person, NULL, entry_id, details, currency
                 FROM seckill_entries
                 UNION ALL SELECT 'DISQUALIFIED', customer_id, seckill_id, item, quantity, person, NULL, entry_id,
                                  coalesce(details, '{}') || jsonb_build_object('reason', reason), NULL
                 FROM seckill_disqualifications
             )
             SELECT coalesce(jsonb_agg(jsonb_build_object(
                 'kind', kind, 'seckillId', seckill_id, 'sku', sku, 'quantity', quantity,
                 'personHash', person, 'orderId', order_id, 'entryId', entry_id,
                 'currencyCode', CASE WHEN kind <> 'DISQUALIFIED' THEN coalesce(chosen_currency, currency) END
             ) || coalesce(details, '{}') ORDER BY seckill_id, kind), '[]')
             FROM tickets JOIN seckill_items USING (seckill_id, item) WHERE customer_id = $customer",
        )
        .bind("customer", customer)
        .returns::<Jsonb>()
        .get_result(conn)
        .await?)
    }

    /// The unclosed sales for which Redis has a ticket of the customer. Postgres may not have that
    /// ticket yet.
    pub async fn running_in_redis_with(&self, customer: CustomerId) -> Result<Vec<SaleId>> {
        let if_in = async |sale: SaleId| -> Result<Option<SaleId>> {
            Ok(self.store(sale).has_ticket_of(customer).await?.then_some(sale))
        };
        let lookups = Vec::from_iter(self.unclosed().await?.iter().map(|sale| if_in(sale.id)));
        Ok(try_join_all(lookups).await?.into_iter().flatten().collect())
    }

    /// The unclosed sales in which one of these customers has won, waited or entered.
    pub async fn running_in_postgres_with(
        &self,
        conn: &mut Conn,
        customers: &[CustomerId],
    ) -> Result<Vec<SaleId>> {
        let running = statement(
            "SELECT id FROM seckills WHERE NOT closed AND id = ANY (ARRAY (
                 SELECT seckill_id FROM seckill_wins WHERE customer_id = ANY ($customers)
                 UNION SELECT seckill_id FROM seckill_waiters WHERE customer_id = ANY ($customers)
                 UNION SELECT seckill_id FROM seckill_entries WHERE customer_id = ANY ($customers)
                 UNION SELECT seckill_id FROM seckill_disqualifications WHERE customer_id = ANY ($customers)
             ))",
        )
        .bind("customers", customers.to_vec());
        Ok(running.returns::<Uuid>().load(conn).await?)
    }

    /// Reassigns the customer's rows to the `placeholder` customer. The rows stay, so that counters
    /// add up and a published draw still verifies. Returns the affected sales.
    pub async fn anonymize(
        &self,
        tx: &mut Tx,
        customer: CustomerId,
        placeholder: CustomerId,
    ) -> Result<Vec<SaleId>> {
        forget_reasons(tx, customer).await?;
        let sales = statement(
            "WITH wins AS (
                 UPDATE seckill_wins SET customer_id = $placeholder, person = NULL, key_hash = NULL
                 WHERE customer_id = $customer RETURNING seckill_id
             ), waiters AS (
                 UPDATE seckill_waiters SET customer_id = $placeholder, person = NULL
                 WHERE customer_id = $customer RETURNING seckill_id
             ), entries AS (
                 UPDATE seckill_entries SET customer_id = $placeholder, person = NULL, details = NULL
                 WHERE customer_id = $customer RETURNING seckill_id
             ), disqualified AS (
                 UPDATE seckill_disqualifications
                 SET customer_id = $placeholder, person = NULL, details = NULL, reason = NULL
                 WHERE customer_id = $customer RETURNING seckill_id
             )
             TABLE wins UNION TABLE waiters UNION TABLE entries UNION TABLE disqualified",
        )
        .bind("customer", customer)
        .bind("placeholder", placeholder);
        Ok(sales.returns::<Uuid>().load(tx).await?)
    }

    /// Deletes a closed sale's Redis keys without waiting for them to expire, because its tickets
    /// hold customers' data.
    pub async fn forget_closed(&self, sale: SaleId) -> Result<()> {
        self.store(sale).delete().await
    }
}

/// Takes the reasons for which the customer was disqualified out of the audit log.
async fn forget_reasons(tx: &mut Tx, customer: CustomerId) -> Result<()> {
    let theirs = disqualifications::table.filter(disqualifications::customer_id.eq(customer));
    let reasons: Vec<(SaleId, Option<String>)> =
        theirs.select((disqualifications::seckill_id, disqualifications::reason)).load(tx).await?;
    for (sale, reason) in reasons {
        audit_log::forget_reason(tx, sale, reason.unwrap_or_default()).await?;
    }
    Ok(())
}
