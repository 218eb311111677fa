//! Finds the order of a payment that carries no order id. `payment_links` maps a provider's
//! reference, for a payment page or for a payment, to an order.
//!
//! A payment can arrive before its link does. It then waits in `unmatched`.

use std::collections::BTreeMap;

use super::provider::Charge;
use crate::{
    common::{error::Result, ids::OrderId},
    infra::db::{Conn, Tx, prelude::*, schema::payment_links, statement},
};

/// Links each reference to its order when `tx` commits, replacing any earlier link.
pub fn add_all(tx: &mut Tx, order_by_reference: BTreeMap<String, OrderId>) {
    if order_by_reference.is_empty() {
        return;
    }
    let upsert = statement(
        "INSERT INTO payment_links (order_id, reference)
         SELECT * FROM unnest($order_ids::uuid[], $references::text[])
         ON CONFLICT (reference) DO UPDATE SET order_id = excluded.order_id",
    )
    .bind_each("order_ids", order_by_reference.values().copied())
    .bind_each("references", order_by_reference.into_keys());
    tx.defer(upsert);
}

/// The order that the charge, or its payment page, is linked to.
pub async fn order_of(conn: &mut Conn, charge: &Charge) -> Result<Option<OrderId>> {
    let references = Vec::from_iter(charge.page.iter().chain([&charge.reference]));
    let links = payment_links::table.filter(payment_links::reference.eq_any(references));
    Ok(links.select(payment_links::order_id).limit(1).get_result(conn).await.optional()?)
}
