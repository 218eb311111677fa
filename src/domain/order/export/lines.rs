//! The file of lines: one row for each line of an order, for sums by product.

use crate::{
    common::{
        error::Result,
        export_file::{Row, joined},
    },
    domain::order::{Order, OrderLine},
};

/// Scripts read columns by position, so a new one goes at the end.
pub const HEADER: [&str; 18] = [
    "order_number",
    "order_id",
    "status",
    "created_at",
    "paid_at",
    "line_id",
    "sku",
    "name",
    "options",
    "attributes",
    "quantity",
    "unit_price",
    "subtotal",
    "discount",
    "total",
    "currency",
    "discount_code",
    "refunded_quantity",
];

pub fn rows(order: &Order) -> Result<Vec<Row>> {
    order.lines.iter().map(|line| row(order, line)).collect()
}

fn row(order: &Order, line: &OrderLine) -> Result<Row> {
    let subtotal = order.subtotal_of(line)?;
    let total = order.total_of(line)?;
    let refunded_units = line.quantity - order.refundable_units(line);
    Ok(vec![
        order.number.to_string().into(),
        order.id.to_string().into(),
        order.status.to_string().into(),
        order.created_at.into(),
        order.paid_at().into(),
        line.id().to_string().into(),
        line.sku.to_string().into(),
        line.name.as_str().into(),
        joined(&line.options, ToString::to_string),
        joined(&line.attributes, ToString::to_string),
        line.quantity.into(),
        order.money(line.unit_price).decimal().into(),
        subtotal.decimal().into(),
        total.minus(subtotal)?.decimal().into(),
        total.decimal().into(),
        order.currency.code.into(),
        order.discount_code.as_deref().into(),
        refunded_units.into(),
    ])
}
