//! The packers' file: one row for each line that is due, with where it goes.

use super::orders::address;
use crate::{
    common::export_file::{Row, joined},
    domain::order::{Adjustment, AdjustmentKind, LineProgress, Order},
};

/// Scripts read columns by position, so a new one goes at the end.
pub const HEADER: [&str; 20] = [
    "order_number",
    "paid_at",
    "quantity_due",
    "sku",
    "name",
    "options",
    "attributes",
    "check_first",
    "ship_name",
    "ship_address",
    "ship_city",
    "ship_region",
    "ship_postal_code",
    "ship_country",
    "ship_phone",
    "email",
    "order_attributes",
    "shipping_method",
    "order_id",
    "line_id",
];

pub fn rows(order: &Order) -> Vec<Row> {
    order.lines_due().iter().map(|due| row(order, due)).collect()
}

fn row(order: &Order, LineProgress { line, units, .. }: &LineProgress) -> Row {
    let is_shipping = |adjustment: &&Adjustment| adjustment.kind == AdjustmentKind::Shipping;
    let shipping = Vec::from_iter(order.adjustments.iter().filter(is_shipping));
    vec![
        order.number.to_string().into(),
        order.paid_at().into(),
        units.due.into(),
        line.sku.to_string().into(),
        line.name.as_str().into(),
        joined(&line.options, ToString::to_string),
        joined(&line.attributes, ToString::to_string),
        order.reasons_to_check().join(" ").into(),
        address(order, |to| to.name.as_str().into()),
        address(order, |to| to.lines.join(", ").into()),
        address(order, |to| to.city.as_str().into()),
        address(order, |to| to.region.as_deref().into()),
        address(order, |to| to.postal_code.as_deref().into()),
        address(order, |to| to.country_code.as_str().into()),
        address(order, |to| to.phone.as_deref().into()),
        order.customer.email.as_deref().into(),
        joined(&order.attributes, ToString::to_string),
        joined(&shipping, |adjustment| adjustment.label.clone()),
        order.id.to_string().into(),
        line.id().to_string().into(),
    ]
}
