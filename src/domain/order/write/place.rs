//! Writes new orders, for checkout and for seckills. The caller has already secured their stock.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use diesel::sql_types;

use crate::domain::order::{
    Address, Attribute, Order, OrderLine, Orders, Status, TimelineEvent, model::Head,
};
use crate::{
    common::{
        error::Result,
        ids::{OrderId, SaleId},
        money::Amount,
    },
    domain::account::Customer,
    infra::db::{Json, Tx, prelude::*, statement},
};

pub struct NewOrder {
    pub id: OrderId,
    /// The customer must already have a row in `customers`.
    pub customer: Customer,
    pub seckill_id: Option<SaleId>,
    pub time_to_pay: Duration,
    pub lines: Vec<OrderLine>,
    pub shipping_address: Option<Address>,
    pub attributes: Vec<Attribute>,
}

impl Orders {
    pub async fn place(
        self: &Arc<Self>,
        tx: &mut Tx,
        new: Vec<NewOrder>,
        now: DateTime<Utc>,
    ) -> Result<Vec<Order>> {
        let order = |new: NewOrder| {
            let subtotal = Amount::sum(new.lines.iter().map(OrderLine::total))?;
            let head = Head {
                id: new.id,
                number: 0,
                customer_id: new.customer.id,
                seckill_id: new.seckill_id,
                status: Status::PendingPayment,
                subtotal,
                adjustments: Json(Vec::new()),
                total: subtotal,
                shipping_address: Json(new.shipping_address),
                attributes: Json(new.attributes),
                created_at: now,
                expires_at: now + new.time_to_pay,
                ended_at: None,
                version: 1,
                updated_at: None,
                adjustments_stale: None,
                payment_attempt: Json(None),
                grace_given: false,
            };
            Ok(Order { head, customer: new.customer, lines: new.lines, payments: Vec::new() })
        };
        let mut placed = new.into_iter().map(order).collect::<Result<Vec<_>>>()?;

        let numbers: Vec<(OrderId, i64)> = statement(
            "INSERT INTO orders (status, created_at, subtotal, seckill_id, expires_at,
                                 id, customer_id, units, total, shipping_address, attributes)
             SELECT 'PENDING_PAYMENT', ?, total, *
             FROM unnest(?::uuid[], ?::timestamptz[], ?::uuid[], ?::uuid[], ?::integer[], ?::bigint[], ?::jsonb[], ?::jsonb[])
                 AS new (seckill_id, expires_at, id, customer_id, units, total, address, attributes)
             RETURNING id, number",
        )
        .bind_next(now)
        .bind_next_each(placed.iter().map(|order| order.seckill_id))
        .bind_next_each(placed.iter().map(|order| order.expires_at))
        .bind_next_each(placed.iter().map(|order| order.id))
        .bind_next_each(placed.iter().map(|order| order.customer.id))
        .bind_next_each(placed.iter().map(|order| order.lines.iter().map(|line| line.quantity).sum::<i32>()))
        .bind_next_each(placed.iter().map(|order| order.total))
        .bind_next_each(placed.iter().map(|order| order.shipping_address.clone()))
        .bind_next_each(placed.iter().map(|order| order.attributes.clone()))
        .returns::<(sql_types::Uuid, sql_types::BigInt)>()
        .load(tx)
        .await?;
        let numbers: HashMap<_, _> = numbers.into_iter().collect();
        for Order { head, .. } in &mut placed {
            head.number = numbers.get(&head.id).copied().unwrap_or_default();
        }

        let lines: Vec<(OrderId, i32, &OrderLine)> = placed
            .iter()
            .flat_map(|order| {
                (0..).zip(&order.lines).map(|(position, line)| (order.id, position, line))
            })
            .collect();
        let insert_lines = statement(
            "INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
             SELECT * FROM unnest(?::uuid[], ?::integer[], ?::text[], ?::text[], ?::integer[],
                                  ?::bigint[])",
        )
        .bind_next_each(lines.iter().map(|(id, ..)| *id))
        .bind_next_each(lines.iter().map(|(_, position, _)| *position))
        .bind_next_each(lines.iter().map(|(.., line)| line.sku.clone()))
        .bind_next_each(lines.iter().map(|(.., line)| line.name.clone()))
        .bind_next_each(lines.iter().map(|(.., line)| line.quantity))
        .bind_next_each(lines.iter().map(|(.., line)| line.unit_price));
        tx.defer(insert_lines);
        self.record_change(tx, &placed, TimelineEvent::Created, "", now)?;
        Ok(placed)
    }
}
