//! Erases the attributes of orders' lines, which may be a name or a message.
//!
//! A line's id is a hash of its attributes, against which a guess at them could be tested. So each
//! such line gets a random id, which replaces the old one in its refunds and its events too.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::OrderLine;
use crate::{
    common::{
        error::Result,
        ids::{LineId, OrderId, RefundId},
    },
    domain::event::Events,
    infra::db::{
        Json, Tx,
        prelude::*,
        schema::{order_lines, payments, refunds},
        statement,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = order_lines)]
struct LineRow {
    order_id: OrderId,
    position: i32,
    #[diesel(embed)]
    line: OrderLine,
}

/// The lines' new ids, by their old ones.
#[derive(Default)]
struct NewIds(HashMap<String, LineId>);

impl NewIds {
    fn give(&mut self, line: &OrderLine) -> String {
        let id = self.0.entry(line.id().to_string());
        id.or_insert_with(|| LineId::random(&line.sku)).to_string()
    }

    /// Replaces the old ids wherever they stand in `json`.
    fn apply(&self, json: &mut Value) {
        match json {
            Value::String(text) => {
                if let Some(id) = self.0.get(text.as_str()) {
                    *text = id.to_string();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.apply(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

pub async fn erase_attributes(tx: &mut Tx, events: &Events, orders: &[OrderId]) -> Result<()> {
    let rows: Vec<LineRow> = order_lines::table
        .filter(order_lines::order_id.eq_any(orders).and(order_lines::attributes.ne(json!([]))))
        .select(LineRow::as_select())
        .load(tx)
        .await?;
    if rows.is_empty() {
        return Ok(());
    }
    let mut new_ids = NewIds::default();
    statement(
        "UPDATE order_lines SET attributes = '[]', erased_id = new.id
         FROM unnest($order_ids::uuid[], $positions::integer[], $ids::text[])
             AS new (order_id, position, id)
         WHERE (order_lines.order_id, order_lines.position) = (new.order_id, new.position)",
    )
    .bind_each("order_ids", rows.iter().map(|row| row.order_id))
    .bind_each("positions", rows.iter().map(|row| row.position))
    .bind_each("ids", rows.iter().map(|row| new_ids.give(&row.line)))
    .execute(tx)
    .await?;

    let changed = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.order_id)));
    rename_in_refunds(tx, &changed, &new_ids).await?;
    let erase = |body: &mut Value| {
        new_ids.apply(body);
        let lines = body.pointer_mut("/data/order/lines").and_then(Value::as_array_mut);
        for attributes in lines.into_iter().flatten().filter_map(|line| line.get_mut("attributes"))
        {
            *attributes = json!([]);
        }
    };
    events.rewrite(tx, &changed, erase).await
}

async fn rename_in_refunds(tx: &mut Tx, orders: &[OrderId], new_ids: &NewIds) -> Result<()> {
    let of_orders = payments::table.filter(payments::order_id.eq_any(orders));
    let found: Vec<(RefundId, Json<Value>)> = refunds::table
        .filter(refunds::payment_id.eq_any(of_orders.select(payments::id.nullable())))
        .select((refunds::id, refunds::lines))
        .load(tx)
        .await?;
    for (id, Json(mut lines)) in found {
        new_ids.apply(&mut lines);
        diesel::update(refunds::table.find(id)).set(refunds::lines.eq(lines)).execute(tx).await?;
    }
    Ok(())
}
