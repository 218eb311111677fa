//! The file of orders: one row for each, with what an accountant and a packer need.

use futures_util::Stream;

use super::file::{BATCH_SIZE, Row, RowBatch, in_batches};
use crate::{
    common::{error::Result, money::Money, spreadsheet::Cell},
    domain::order::{
        Address, Adjustment, AdjustmentKind, Filter, Order,
        read::{self, OrderKey},
    },
    infra::db::{
        Db,
        page::{Direction, PageRequest},
    },
};

struct OrderColumn {
    name: &'static str,
    cell: fn(&Order) -> Cell,
}

const fn column(name: &'static str, cell: fn(&Order) -> Cell) -> OrderColumn {
    OrderColumn { name, cell }
}

/// Scripts read columns by position, so a new one goes at the end.
const COLUMNS: &[OrderColumn] = {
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
        column("shipping", |order| added(order, Shipping)),
        column("tax", |order| added(order, Tax)),
        column("discount", |order| added(order, Discount)),
        column("other", |order| added(order, Other)),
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
        column("lines", |order| {
            joined(&order.lines, |line| {
                let price = order.money(line.unit_price).decimal();
                format!("{} x {} ({}) at {price}", line.quantity, line.name, line.sku)
            })
        }),
        column("attributes", |order| {
            joined(&order.attributes, |attribute| format!("{}: {}", attribute.key, attribute.value))
        }),
        column("refunded", |order| order.refunded_total().into()),
        column("refund_references", |order| {
            joined(&order.refunds(), |refund| refund.reference.clone())
        }),
        column("dispute", |order| order.dispute().map(|status| status.to_string()).into()),
    ]
};

pub fn header() -> Vec<&'static str> {
    COLUMNS.iter().map(|column| column.name).collect()
}

pub fn batches(db: Db, filter: Filter) -> impl Stream<Item = Result<Vec<Row>>> {
    in_batches(move |after| read_orders(db.clone(), filter.clone(), after))
}

async fn read_orders(
    db: Db,
    filter: Filter,
    after: Option<OrderKey>,
) -> Result<RowBatch<OrderKey>> {
    let mut conn = db.conn().await?;
    let request = PageRequest::batch(BATCH_SIZE, after);
    let keys =
        read::sort_keys(&mut conn, filter.rows(), &filter, &request, Direction::Ascending).await?;
    let ids: Vec<_> = keys.iter().map(|(_, id)| *id).collect();
    let orders = read::load_for_reading(&mut conn, &ids).await?;
    let row = |order| COLUMNS.iter().map(|column| (column.cell)(order)).collect();
    Ok(RowBatch { rows: orders.iter().map(row).collect(), last_key: keys.last().copied() })
}

fn joined<T>(items: &[T], text: impl Fn(&T) -> String) -> Cell {
    items.iter().map(text).collect::<Vec<_>>().join("; ").into()
}

/// The sum of the adjustments of this kind that are added to the total.
fn added(order: &Order, kind: AdjustmentKind) -> Cell {
    sum(order, |adjustment| adjustment.kind == kind && !adjustment.included)
}

/// The sum of the adjustments of this kind that are already in the prices.
fn included(order: &Order, kind: AdjustmentKind) -> Cell {
    sum(order, |adjustment| adjustment.kind == kind && adjustment.included)
}

fn sum(order: &Order, counts: impl Fn(&Adjustment) -> bool) -> Cell {
    let mut sum = Money::zero(order.currency).decimal();
    for adjustment in order.adjustments.iter().filter(|adjustment| counts(adjustment)) {
        sum += order.money(adjustment.amount).decimal();
    }
    sum.into()
}

fn address(order: &Order, part: impl Fn(&Address) -> Cell) -> Cell {
    order.shipping_address.as_ref().map(part).into()
}
