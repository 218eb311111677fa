//! Inserts new orders, for checkout and for seckills. The caller must have reserved their stock.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};

use super::{events, news::News};
use crate::{
    common::{
        attribute::Attribute,
        error::Result,
        ids::{OrderId, SaleId},
        money::{Currency, Money},
    },
    domain::{
        account::Customer,
        order::{
            Address, FulfillmentStatus, Order, OrderLine, Orders, Status, TimelineEvent,
            model::OrderRow,
        },
    },
    infra::db::{Json, Tx, prelude::*, schema::orders, statement},
};

pub struct NewOrder {
    pub id: OrderId,
    /// The customer must already have a row in `customers`.
    pub customer: Customer,
    pub seckill_id: Option<SaleId>,
    pub time_to_pay: Duration,
    pub currency: Currency,
    pub lines: Vec<OrderLine>,
    pub discount_code: Option<String>,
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
        let mut placed = Vec::with_capacity(new.len());
        for new in new {
            placed.push(unnumbered_order(new, now)?);
        }
        insert_and_number(tx, &mut placed).await?;
        insert_lines(tx, &placed);
        let mut news = News::default();
        for order in &placed {
            news.add_to_timeline(order, TimelineEvent::Created, None);
            news.publish(events::status_reached(order, now));
        }
        news.send(self, tx, now)?;
        Ok(placed)
    }
}

/// Builds the order with `number` set to 0. Postgres assigns the real number on insert.
fn unnumbered_order(new: NewOrder, now: DateTime<Utc>) -> Result<Order> {
    let currency = new.currency;
    let totals = new.lines.iter().map(|line| line.unit_price.of(currency).times(line.quantity));
    let subtotal = Money::sum(currency, totals)?;
    let discounts = new.lines.iter().map(|line| Ok(line.discount.of(currency)));
    let discount = Money::sum(currency, discounts)?;
    let row = OrderRow {
        id: new.id,
        number: 0,
        customer_id: new.customer.id,
        claimed_from: None,
        seckill_id: new.seckill_id,
        status: Status::PendingPayment,
        currency,
        subtotal: subtotal.amount,
        discount_code: new.discount_code,
        discount: discount.amount,
        adjustments: Json(Vec::new()),
        total: subtotal.minus(discount)?.amount,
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
        tracks_parcels: false,
        fulfillment_status: FulfillmentStatus::NotDue,
        due_in_doubt: false,
    };
    Ok(Order {
        row,
        customer: new.customer,
        lines: new.lines,
        payments: Vec::new(),
        parcels: Vec::new(),
    })
}

#[derive(QueryableByName)]
#[diesel(table_name = orders)]
struct GivenNumber {
    id: OrderId,
    number: i64,
}

async fn insert_and_number(tx: &mut Tx, new: &mut [Order]) -> Result<()> {
    let insert = statement(
        "INSERT INTO orders (status, id, customer_id, seckill_id, units, currency, subtotal,
                             discount_code, discount, total, shipping_address, attributes,
                             created_at, expires_at)
         SELECT 'PENDING_PAYMENT', *
         FROM unnest($id::uuid[], $customer_id::uuid[], $seckill_id::uuid[], $units::integer[],
                     $currency::text[], $subtotal::bigint[], $discount_code::text[],
                     $discount::bigint[], $total::bigint[], $shipping_address::jsonb[],
                     $attributes::jsonb[], $created_at::timestamptz[], $expires_at::timestamptz[])
         RETURNING id, number",
    )
    .bind_each("id", new.iter().map(|order| order.id))
    .bind_each("customer_id", new.iter().map(|order| order.customer_id))
    .bind_each("seckill_id", new.iter().map(|order| order.seckill_id))
    .bind_each("units", new.iter().map(units_of))
    .bind_each("currency", new.iter().map(|order| order.currency))
    .bind_each("subtotal", new.iter().map(|order| order.subtotal))
    .bind_each("discount_code", new.iter().map(|order| order.discount_code.clone()))
    .bind_each("discount", new.iter().map(|order| order.discount))
    .bind_each("total", new.iter().map(|order| order.total))
    .bind_each("shipping_address", new.iter().map(|order| order.shipping_address.clone()))
    .bind_each("attributes", new.iter().map(|order| order.attributes.clone()))
    .bind_each("created_at", new.iter().map(|order| order.created_at))
    .bind_each("expires_at", new.iter().map(|order| order.expires_at));
    let given: Vec<GivenNumber> = insert.load(tx).await?;
    let numbers: HashMap<_, _> = given.into_iter().map(|given| (given.id, given.number)).collect();
    for order in new {
        order.row.number = numbers.get(&order.id).copied().unwrap_or_default();
    }
    Ok(())
}

fn units_of(order: &Order) -> i32 {
    order.lines.iter().map(|line| line.quantity).sum()
}

struct LineRow<'a> {
    order_id: OrderId,
    position: i32,
    line: &'a OrderLine,
}

fn insert_lines(tx: &mut Tx, new: &[Order]) {
    let mut rows = Vec::new();
    for order in new {
        for (position, line) in (0..).zip(&order.lines) {
            rows.push(LineRow { order_id: order.id, position, line });
        }
    }
    let insert = statement(
        "INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price, discount,
                                  attributes, options, image_url, holds_stock)
         SELECT * FROM unnest($order_id::uuid[], $position::integer[], $sku::text[], $name::text[],
                              $quantity::integer[], $unit_price::bigint[], $discount::bigint[],
                              $attributes::jsonb[], $options::jsonb[], $image_url::text[],
                              $holds_stock::boolean[])",
    )
    .bind_each("order_id", rows.iter().map(|row| row.order_id))
    .bind_each("position", rows.iter().map(|row| row.position))
    .bind_each("sku", rows.iter().map(|row| row.line.sku.clone()))
    .bind_each("name", rows.iter().map(|row| row.line.name.clone()))
    .bind_each("quantity", rows.iter().map(|row| row.line.quantity))
    .bind_each("unit_price", rows.iter().map(|row| row.line.unit_price))
    .bind_each("discount", rows.iter().map(|row| row.line.discount))
    .bind_each("attributes", rows.iter().map(|row| row.line.attributes.clone()))
    .bind_each("options", rows.iter().map(|row| row.line.options.clone()))
    .bind_each("image_url", rows.iter().map(|row| row.line.image_url.clone()))
    .bind_each("holds_stock", rows.iter().map(|row| row.line.holds_stock));
    tx.defer(insert);
}
