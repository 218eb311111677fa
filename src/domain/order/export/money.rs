//! Reads the file of money: the payments, and then each way in which money has gone back.

use chrono::{DateTime, Utc};
use diesel::{
    Expression, JoinOnDsl,
    dsl::{EqAny, GtEq, Lt, sql},
    pg::Pg,
    query_dsl::methods,
    sql_types::{BigInt, Bool, Nullable, Timestamptz, Uuid},
};
use futures_util::StreamExt;

use super::movement::{Movement, rows};
use crate::{
    common::{
        error::Result,
        export_file::{BATCH_SIZE, Batches, RowBatch, in_batches},
        ids::{PaymentId, RefundId},
        time::{Period, Timestamp},
    },
    domain::{
        order::Filter,
        payment::{Dispute, Payment, PaymentFilter, PaymentHistory, Refund},
    },
    infra::db::{
        Db,
        page::{Direction, PageRequest, TimeKey},
        prelude::*,
        schema::{disputes, orders, payments, refunds},
        statement,
    },
};

/// Selects the money to export. The default selects all.
#[derive(Clone, Default)]
pub struct MoneyFilter {
    /// This narrows only the rows of payments, and not those of money that went back.
    pub payments: PaymentFilter,
    pub orders: Filter,
    /// When the money moved.
    pub period: Period,
}

impl MoneyFilter {
    fn payment_rows(&self) -> payments::BoxedQuery<'static, Pg> {
        self.narrow(self.payments.rows(), payments::received_at)
    }

    /// Keeps the rows whose payment is for one of the orders, and whose money moved in the period.
    fn narrow<Query, Time>(&self, mut query: Query, moved_at: Time) -> Query
    where
        Time: Expression<SqlType = Timestamptz> + Copy,
        Query: methods::FilterDsl<EqAny<payments::order_id, OrderIds>, Output = Query>
            + methods::FilterDsl<GtEq<Time, DateTime<Utc>>, Output = Query>
            + methods::FilterDsl<Lt<Time, DateTime<Utc>>, Output = Query>,
    {
        if self.orders != Filter::default() {
            let order_ids = self.orders.rows().select(orders::id.nullable());
            query = query.filter(payments::order_id.eq_any(order_ids));
        }
        if let Some(from) = self.period.from {
            query = query.filter(moved_at.ge(from));
        }
        if let Some(before) = self.period.before {
            query = query.filter(moved_at.lt(before));
        }
        query
    }
}

type OrderIds = orders::BoxedQuery<'static, Pg, Nullable<Uuid>>;

pub fn payment_batches(db: Db, filter: MoneyFilter) -> Batches {
    in_batches(move |after| read_payments(db.clone(), filter.clone(), after))
}

/// The refunds, then the marks of admins, and then the lost disputes.
pub fn money_back_batches(db: Db, filter: MoneyFilter) -> Batches {
    let refunds = {
        let db = db.clone();
        let filter = filter.clone();
        in_batches(move |after| read_refunds(db.clone(), filter.clone(), after))
    };
    let marks = {
        let db = db.clone();
        let filter = filter.clone();
        in_batches(move |after| read_marks(db.clone(), filter.clone(), after))
    };
    let disputes = in_batches(move |after| read_lost_disputes(db.clone(), filter.clone(), after));
    refunds.chain(marks).chain(disputes).boxed()
}

pub async fn count_payments(db: &Db, filter: &MoneyFilter) -> Result<i64> {
    Ok(filter.payment_rows().count().get_result(&mut db.conn().await?).await?)
}

/// The most rows that [`money_back_batches`] can give, whatever its filter.
pub async fn count_all_money_back(db: &Db) -> Result<i64> {
    let count = statement(
        "SELECT (SELECT count(*) FROM refunds)
              + (SELECT count(*) FROM payments WHERE marked_refunded_at IS NOT NULL)
              + (SELECT count(*) FROM disputes WHERE status = 'LOST')",
    );
    Ok(count.returns::<BigInt>().get_result(&mut db.conn().await?).await?)
}

async fn read_payments(
    db: Db,
    filter: MoneyFilter,
    after: Option<TimeKey<PaymentId>>,
) -> Result<RowBatch<TimeKey<PaymentId>>> {
    let request = PageRequest::batch(BATCH_SIZE, after);
    let key = (payments::received_at, payments::id);
    let mut query =
        filter.payment_rows().order(key).limit(request.limit()).select(Payment::as_select());
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found: Vec<Payment> = query.load(&mut conn).await?;
    let last_key = found.last().map(|payment| (Timestamp(payment.received_at), payment.id));
    let rows = rows(&mut conn, found.into_iter().map(Movement::of_payment).collect()).await?;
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
    query = filter.narrow(query, refunds::created_at);
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found: Vec<RefundWithPayment> = query.load(&mut conn).await?;
    let last_key = found.last().map(|last| (Timestamp(last.refund.created_at), last.refund.id));
    let movement = |RefundWithPayment { refund, payment }| Movement::of_refund(refund, payment);
    let rows = rows(&mut conn, found.into_iter().map(movement).collect()).await?;
    Ok(RowBatch { rows, last_key })
}

async fn read_marks(
    db: Db,
    filter: MoneyFilter,
    after: Option<TimeKey<PaymentId>>,
) -> Result<RowBatch<TimeKey<PaymentId>>> {
    let request = PageRequest::batch(BATCH_SIZE, after);
    let marked_at = payments::marked_refunded_at.assume_not_null();
    let key = (marked_at, payments::id);
    let mut query = payments::table
        .into_boxed()
        .filter(payments::marked_refunded_at.is_not_null())
        .order(key)
        .limit(request.limit());
    query = filter.narrow(query, marked_at);
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found = PaymentHistory::load(&mut conn, query).await?;
    let last_key =
        found.last().and_then(|last| Some((Timestamp(last.marked_refunded_at?), last.id)));
    let rows = rows(&mut conn, found.into_iter().filter_map(Movement::of_mark).collect()).await?;
    Ok(RowBatch { rows, last_key })
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = disputes)]
struct DisputeWithPayment {
    #[diesel(embed)]
    dispute: Dispute,
    #[diesel(embed)]
    payment: Payment,
}

async fn read_lost_disputes(
    db: Db,
    filter: MoneyFilter,
    after: Option<TimeKey<String>>,
) -> Result<RowBatch<TimeKey<String>>> {
    let request = PageRequest::batch(BATCH_SIZE, after);
    let key = (disputes::changed_at, disputes::reference);
    let mut query = disputes::table
        .inner_join(payments::table.on(disputes::payment_id.eq(payments::id.nullable())))
        // The status is a literal, since Postgres cannot match a bound value to a partial index.
        .filter(sql::<Bool>("disputes.status = 'LOST'"))
        .order(key)
        .limit(request.limit())
        .select(DisputeWithPayment::as_select())
        .into_boxed();
    query = filter.narrow(query, disputes::changed_at);
    if let Some(past_cursor) = request.past_cursor(key, Direction::Ascending) {
        query = query.filter(past_cursor);
    }
    let mut conn = db.conn().await?;
    let found: Vec<DisputeWithPayment> = query.load(&mut conn).await?;
    let last_key = found
        .last()
        .map(|last| (Timestamp(last.dispute.changed_at), last.dispute.reference.clone()));
    let movement =
        |DisputeWithPayment { dispute, payment }| Movement::of_lost_dispute(dispute, payment);
    let rows = rows(&mut conn, found.into_iter().map(movement).collect()).await?;
    Ok(RowBatch { rows, last_key })
}
