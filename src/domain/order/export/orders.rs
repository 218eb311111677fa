//! The file of orders: one row for each, with what an accountant and a packer need.

use futures_util::Stream;

use super::file::{BATCH_SIZE, Row, RowBatch, in_batches};
use crate::{
    common::{
        error::Result,
        money::{Amount, Currency},
        spreadsheet::Cell,
    },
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
    cell: fn(&Order, Currency) -> Cell,
}

const fn column(name: &'static str, cell: fn(&Order, Currency) -> Cell) -> OrderColumn {
    OrderColumn { name, cell }
}

/// Scripts read columns by position, so a new one goes at the end.
const COLUMNS: &[OrderColumn] = {
    use AdjustmentKind::*;
    &[
        column("number", |order, _| order.number.to_string().into()),
        column("id", |order, _| order.id.to_string().into()),
        column("status", |order, _| order.status.to_string().into()),
        column("payment_status", |order, _| order.payment_status().to_string().into()),
        column("created_at", |order, _| order.created_at.into()),
        column("expires_at", |order, _| order.expires_at.into()),
        column("customer", |order, _| order.customer.label().into()),
        column("items", |order, _| {
            joined(&order.lines, |line| format!("{} x {}", line.quantity, line.sku))
        }),
        column("subtotal", |order, currency| currency.decimal(order.subtotal).into()),
        column("total", |order, currency| currency.decimal(order.total).into()),
        column("currency", |_, currency| currency.code.into()),
        column("payment_references", |order, _| {
            joined(&order.payments, |payment| payment.reference.clone())
        }),
        column("seckill_id", |order, _| order.seckill_id.map(|id| id.to_string()).into()),
        column("paid_at", |order, _| order.paid_at().into()),
        column("updated_at", |order, _| order.updated_at().into()),
        column("shipping", |order, currency| added(order, currency, Shipping)),
        column("tax", |order, currency| added(order, currency, Tax)),
        column("discount", |order, currency| added(order, currency, Discount)),
        column("other", |order, currency| added(order, currency, Other)),
        column("included_shipping", |order, currency| included(order, currency, Shipping)),
        column("included_tax", |order, currency| included(order, currency, Tax)),
        column("included_discount", |order, currency| included(order, currency, Discount)),
        column("included_other", |order, currency| included(order, currency, Other)),
        column("payment_providers", |order, _| {
            joined(&order.payments, |payment| payment.provider.clone())
        }),
        column("customer_id", |order, _| order.customer.id.to_string().into()),
        column("email", |order, _| order.customer.email.as_deref().into()),
        column("ship_name", |order, _| address(order, |to| to.name.as_str().into())),
        column("ship_address", |order, _| address(order, |to| to.lines.join(", ").into())),
        column("ship_city", |order, _| address(order, |to| to.city.as_str().into())),
        column("ship_region", |order, _| address(order, |to| to.region.as_deref().into())),
        column("ship_postal_code", |order, _| {
            address(order, |to| to.postal_code.as_deref().into())
        }),
        column("ship_country", |order, _| address(order, |to| to.country_code.as_str().into())),
        column("ship_phone", |order, _| address(order, |to| to.phone.as_deref().into())),
        column("lines", |order, currency| {
            joined(&order.lines, |line| {
                let price = currency.decimal(line.unit_price);
                format!("{} x {} ({}) at {price}", line.quantity, line.name, line.sku)
            })
        }),
        column("attributes", |order, _| {
            joined(&order.attributes, |attribute| format!("{}: {}", attribute.key, attribute.value))
        }),
        column("refunded", |order, currency| order.refunded_total(currency).into()),
        column("refund_references", |order, _| {
            joined(&order.refunds(), |refund| refund.reference.clone())
        }),
        column("dispute", |order, _| order.dispute().map(|status| status.to_string()).into()),
    ]
};

pub fn header() -> Vec<&'static str> {
    COLUMNS.iter().map(|column| column.name).collect()
}

pub fn batches(db: Db, filter: Filter, currency: Currency) -> impl Stream<Item = Result<Vec<Row>>> {
    in_batches(move |after| read_orders(db.clone(), filter.clone(), currency, after))
}

async fn read_orders(
    db: Db,
    filter: Filter,
    currency: Currency,
    after: Option<OrderKey>,
) -> Result<RowBatch<OrderKey>> {
    let mut conn = db.conn().await?;
    let request = PageRequest::batch(BATCH_SIZE, after);
    let keys =
        read::sort_keys(&mut conn, filter.rows(), &filter, &request, Direction::Ascending).await?;
    let ids: Vec<_> = keys.iter().map(|(_, id)| *id).collect();
    let orders = read::load_for_reading(&mut conn, &ids).await?;
    let row = |order| COLUMNS.iter().map(|column| (column.cell)(order, currency)).collect();
    Ok(RowBatch { rows: orders.iter().map(row).collect(), last_key: keys.last().copied() })
}

fn joined<T>(items: &[T], text: impl Fn(&T) -> String) -> Cell {
    items.iter().map(text).collect::<Vec<_>>().join("; ").into()
}

/// The sum of the adjustments of this kind that are added to the total.
fn added(order: &Order, currency: Currency, kind: AdjustmentKind) -> Cell {
    sum(order, currency, |adjustment| adjustment.kind == kind && !adjustment.included)
}

/// The sum of the adjustments of this kind that are already in the prices.
fn included(order: &Order, currency: Currency, kind: AdjustmentKind) -> Cell {
    sum(order, currency, |adjustment| adjustment.kind == kind && adjustment.included)
}

fn sum(order: &Order, currency: Currency, counts: impl Fn(&Adjustment) -> bool) -> Cell {
    let mut sum = currency.decimal(Amount(0));
    for adjustment in order.adjustments.iter().filter(|adjustment| counts(adjustment)) {
        sum += currency.decimal(adjustment.amount);
    }
    sum.into()
}

fn address(order: &Order, part: impl Fn(&Address) -> Cell) -> Cell {
    order.shipping_address.as_ref().map(part).into()
}
