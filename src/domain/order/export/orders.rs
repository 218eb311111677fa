//! The file of orders: one row for each, with what an accountant and a packer need.

use rust_decimal::Decimal;

use crate::{
    common::{
        export_file::{Column, Row, column, joined},
        money::Money,
        spreadsheet::Cell,
    },
    domain::order::{Address, Adjustment, AdjustmentKind, Order, OrderLine},
};

/// Scripts read columns by position, so a new one goes at the end.
const COLUMNS: &[Column<Order>] = {
    use AdjustmentKind::*;
    &[
        column("number", |order| order.number.to_string().into()),
        column("id", |order| order.id.to_string().into()),
        column("status", |order| order.status.to_string().into()),
        column("payment_status", |order| order.payment_status().to_string().into()),
        column("created_at", |order| order.created_at.into()),
        column("expires_at", |order| order.expires_at.into()),
        column("customer", |order| order.customer.label().into()),
        column("items", |order| {
            joined(&order.lines, |line| format!("{} x {}", line.quantity, line.sku))
        }),
        column("subtotal", |order| order.money(order.subtotal).decimal().into()),
        column("total", |order| order.money(order.total).decimal().into()),
        column("currency", |order| order.currency.code.into()),
        column("payment_references", |order| {
            joined(&order.payments, |payment| payment.reference.clone())
        }),
        column("seckill_id", |order| order.seckill_id.map(|id| id.to_string()).into()),
        column("paid_at", |order| order.paid_at().into()),
        column("updated_at", |order| order.updated_at().into()),
        column("shipping", |order| added(order, Shipping).into()),
        column("tax", |order| added(order, Tax).into()),
        // The code's discount is in this column too, so that the same columns add up to the total.
        column("discount", |order| (added(order, Discount) + code_discount(order)).into()),
        column("other", |order| added(order, Other).into()),
        column("included_shipping", |order| included(order, Shipping)),
        column("included_tax", |order| included(order, Tax)),
        column("included_discount", |order| included(order, Discount)),
        column("included_other", |order| included(order, Other)),
        column("payment_providers", |order| {
            joined(&order.payments, |payment| payment.provider.clone())
        }),
        column("customer_id", |order| order.customer.id.to_string().into()),
        column("email", |order| order.customer.email.as_deref().into()),
        column("ship_name", |order| address(order, |to| to.name.as_str().into())),
        column("ship_address", |order| address(order, |to| to.lines.join(", ").into())),
        column("ship_city", |order| address(order, |to| to.city.as_str().into())),
        column("ship_region", |order| address(order, |to| to.region.as_deref().into())),
        column("ship_postal_code", |order| address(order, |to| to.postal_code.as_deref().into())),
        column("ship_country", |order| address(order, |to| to.country_code.as_str().into())),
        column("ship_phone", |order| address(order, |to| to.phone.as_deref().into())),
        column("lines", |order| joined(&order.lines, |line| in_full(order, line))),
        column("attributes", |order| joined(&order.attributes, ToString::to_string)),
        column("refunded", |order| order.refunded_total().into()),
        column("refund_references", |order| {
            joined(&order.refunds(), |refund| refund.reference.clone())
        }),
        column("dispute", |order| order.dispute().map(|status| status.to_string()).into()),
        column("discount_code", |order| order.discount_code.as_deref().into()),
        column("code_discount", |order| code_discount(order).into()),
        column("fulfillment_status", |order| order.fulfillment_status.to_string().into()),
    ]
};

pub fn header() -> Vec<&'static str> {
    COLUMNS.iter().map(|column| column.name).collect()
}

pub fn row(order: &Order) -> Row {
    COLUMNS.iter().map(|column| (column.cell)(order)).collect()
}

/// Writes `2 x Hoodie (HOOD) at 40.00`, and then any discount, options and attributes.
fn in_full(order: &Order, line: &OrderLine) -> String {
    let price = order.money(line.unit_price).decimal();
    let mut text = format!("{} x {} ({}) at {price}", line.quantity, line.name, line.sku);
    let discount = order.money(line.discount);
    if !discount.is_zero() {
        text += &format!(" less {}", discount.decimal());
    }
    let details = line.details();
    if !details.is_empty() {
        text += &format!(" [{details}]");
    }
    text
}

/// What the code took off, as a negative number like the adjustments that are discounts.
fn code_discount(order: &Order) -> Decimal {
    Money::zero(order.currency).decimal() - order.money(order.discount).decimal()
}

/// The sum of the adjustments of this kind that are added to the total.
fn added(order: &Order, kind: AdjustmentKind) -> Decimal {
    sum(order, |adjustment| adjustment.kind == kind && !adjustment.included)
}

/// The sum of the adjustments of this kind that are already in the prices.
fn included(order: &Order, kind: AdjustmentKind) -> Cell {
    sum(order, |adjustment| adjustment.kind == kind && adjustment.included).into()
}

fn sum(order: &Order, counts: impl Fn(&Adjustment) -> bool) -> Decimal {
    let mut sum = Money::zero(order.currency).decimal();
    for adjustment in order.adjustments.iter().filter(|adjustment| counts(adjustment)) {
        sum += order.money(adjustment.amount).decimal();
    }
    sum
}

pub fn address(order: &Order, part: impl Fn(&Address) -> Cell) -> Cell {
    order.shipping_address.as_ref().map(part).into()
}
