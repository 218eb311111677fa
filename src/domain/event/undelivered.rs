//! Removes a customer's personal data from the events that have not been delivered yet.

use diesel::sql_types::Text;
use serde_json::Value;

use super::Events;
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Json, Tx, prelude::*, statement},
};

impl Events {
    /// Overwrites these `fields` of `data.order` in each waiting event about an order of one of the
    /// customers. Returns the types of those events.
    ///
    /// This scans all of `outbox` and `webhook_deliveries`. They are nearly empty unless a receiver
    /// is down, so an index would cost every order more than it could save here.
    pub async fn overwrite_undelivered(
        &self,
        tx: &mut Tx,
        customers: &[CustomerId],
        fields: Value,
    ) -> Result<Vec<String>> {
        // Text that a shopper typed cannot match these patterns, because its quotes are escaped in
        // the JSON body.
        let patterns = Vec::from_iter(customers.iter().map(|id| format!(r#"%"id":"{id}"%"#)));
        let overwrite = statement(
            "WITH given AS (SELECT $patterns::text[] AS patterns, $fields::jsonb AS fields),
             for_rabbitmq AS (
                 UPDATE outbox
                 SET body = jsonb_set(body::jsonb, '{data,order}', (body::jsonb #> '{data,order}') || fields)
                 FROM given WHERE is_event AND body LIKE ANY (patterns) RETURNING body
             ), for_webhook AS (
                 UPDATE webhook_deliveries
                 SET body = jsonb_set(body::jsonb, '{data,order}', (body::jsonb #> '{data,order}') || fields)
                 FROM given WHERE body LIKE ANY (patterns) RETURNING body
             )
             SELECT body::jsonb ->> 'type' FROM (TABLE for_rabbitmq UNION TABLE for_webhook) AS events",
        )
        .bind("patterns", patterns)
        .bind("fields", Json(fields));
        Ok(overwrite.returns::<Text>().load(tx).await?)
    }
}
