//! The file of money: one row for each payment and for each refund.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use diesel::JoinOnDsl;
use futures_util::Stream;
use rust_decimal::Decimal;

use super::file::{BATCH_SIZE, Row, RowBatch, in_batches};
use crate::{
    common::{
        error::Result,
        ids::{OrderId, PaymentId, RefundId},
        time::{Period, Timestamp},
    },
    domain::{
        order::Filter,
        payment::{Payment, PaymentFilter, Refund},
    },
    infra::db::{
        Conn, Db,
        page::{Direction, PageRequest, TimeKey},
        prelude::*,
        schema::{orders, payments, refunds},
    },
};

pub const HEADER: [&str; 11] = [
    "type",
    "at",
    "amount",
    "currency",
    "status",
    "provider",
    "reference",
    "payment_reference",
    "refund_reason",
    "order_number",
    "order_id",
];

/// Selects the payments and refunds to export. The default selects all.
#[derive(Clone, Default)]
pub struct MoneyFilter {
    /// This narrows only the rows of payments, and not those of refunds.
    pub payments: PaymentFilter,
    pub orders: Filter,
    /// When the money moved.
    pub period: Period,
}

/// A payment or a refund, as one row of the file.
struct Movement {
    kind: &'static str,
    at: DateTime<Utc>,
    /// The amount is negative for a refund.
    amount: Decimal,
    currency: String,
    status: String,
    reference: String,
    /// The payment itself, or the one that was refunded.
    payment: Payment,
}

pub fn payment_batches(db: Db, filter: MoneyFilter) -> impl Stream<Item = Result<Vec<Row>>> {
    in_batches(move |after| read_payments(db.clone(), filter.clone(), after))
}

pub fn refund_batches(db: Db, filter: MoneyFilter) -> impl Stream<Item = Result<Vec<Row>>> {
    in_batches(move |after| read_refunds(db.clone(), filter.clone(), after))
}

async fn read_payments(
    db: Db,
    filter: MoneyFilter,
    after: Option<TimeKey<PaymentId>>,
) -> Result<RowBatch<TimeKey<PaymentId>>> {
    let request = PageRequest::batch(BATCH_SIZE, after);
    let key = (payments::received_at, payments::id);
    let mut query =
        filter.payments.rows().order(key).limit(request.limit()).select(Payment::as_select());
    if filter.orders != Filter::default() {
        let order_ids = filter.orders.rows().select(orders::id.nullable());
        query = query.filter(payments::order_id.eq_any(order_ids));
    }
    if let Some(from) = filter.period.from {
        query = query.filter(payments::received_at.ge(from));
    }
    if let Some(before) = filter.period.before {
        query = query.filter(payments::received_at.lt(before));
    }
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found: Vec<Payment> = query.load(&mut conn).await?;
    let last_key = found.last().map(|payment| (Timestamp(payment.received_at), payment.id));
    let movement = |payment: Payment| Movement {
        kind: "payment",
        at: payment.received_at,
        amount: payment.amount.0,
        currency: payment.currency.clone(),
        status: payment.status.to_string(),
        reference: payment.reference.clone(),
        payment,
    };
    let rows = rows(&mut conn, found.into_iter().map(movement).collect()).await?;
    Ok(RowBatch { rows, last_key })
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = refunds)]
struct RefundWithPayment {
    #[diesel(embed)]
    refund: Refund,
    #[diesel(embed)]
    payment: Payment,
}

async fn read_refunds(
    db: Db,
    filter: MoneyFilter,
    after: Option<TimeKey<RefundId>>,
) -> Result<RowBatch<TimeKey<RefundId>>> {
    let request = PageRequest::batch(BATCH_SIZE, after);
    let key = (refunds::created_at, refunds::id);
    let mut query = refunds::table
        .inner_join(payments::table.on(refunds::payment_id.eq(payments::id.nullable())))
        .order(key)
        .limit(request.limit())
        .select(RefundWithPayment::as_select())
        .into_boxed();
    if filter.orders != Filter::default() {
        let order_ids = filter.orders.rows().select(orders::id.nullable());
        query = query.filter(payments::order_id.eq_any(order_ids));
    }
    if let Some(from) = filter.period.from {
        query = query.filter(refunds::created_at.ge(from));
    }
    if let Some(before) = filter.period.before {
        query = query.filter(refunds::created_at.lt(before));
    }
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found: Vec<RefundWithPayment> = query.load(&mut conn).await?;
    let last_key = found.last().map(|last| (Timestamp(last.refund.created_at), last.refund.id));
    let movement = |RefundWithPayment { refund, payment }| Movement {
        kind: "refund",
        at: refund.created_at,
        amount: -refund.amount.0,
        currency: refund.currency,
        status: refund.status.to_string(),
        reference: refund.reference,
        payment,
    };
    let rows = rows(&mut conn, found.into_iter().map(movement).collect()).await?;
    Ok(RowBatch { rows, last_key })
}

/// Gives each movement its cells, in the order of [`HEADER`].
async fn rows(conn: &mut Conn, movements: Vec<Movement>) -> Result<Vec<Row>> {
    let ids = Vec::from_iter(movements.iter().filter_map(|movement| movement.payment.order_id));
    let numbers = orders::table.filter(orders::id.eq_any(ids)).select((orders::id, orders::number));
    let numbers: HashMap<OrderId, i64> = numbers.load(conn).await?.into_iter().collect();
    let row = |Movement { kind, at, amount, currency, status, reference, payment }| {
        vec![
            kind.into(),
            at.into(),
            amount.into(),
            currency.into(),
            status.into(),
            payment.provider.into(),
            reference.into(),
            payment.reference.into(),
            payment.flag.map(|flag| flag.to_string()).into(),
            payment.order_id.and_then(|id| numbers.get(&id)).map(i64::to_string).into(),
            payment.order_id.map(|id| id.to_string()).into(),
        ]
    };
    Ok(movements.into_iter().map(row).collect())
}
