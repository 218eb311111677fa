//! What became of a sale's orders: the money that they brought, how many were paid, and how soon.
//!
//! A report reads all of the sale's orders, and the sale's page asks for one every second. So each
//! is kept for a multiple of the time that it took, and a large sale cannot keep Postgres busy.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use diesel::sql_types::{BigInt, Double, Nullable, Text};
use moka::sync::Cache;
use rust_decimal::Decimal;
use tokio::time::Instant;

use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::SaleId,
        money::{Amount, Currency, Money},
    },
    domain::{order::Orders, payment::provider},
    infra::db::{Conn, prelude::*, statement},
};

const KEPT_FOR_TIMES_ITS_COST: u32 = 20;
const MAX_REPORTS_KEPT: u64 = 100;

pub struct SaleReport {
    pub as_of: DateTime<Utc>,
    /// Each order is a winner's, whether they won at once or from the waitlist.
    pub orders: OrderCounts,
    /// One entry for each currency in which an order was paid, the shop's default first.
    pub takings: Vec<Takings>,
    pub time_to_pay: TimeToPay,
    fresh_until: Instant,
}

#[derive(Default, QueryableByName)]
pub struct OrderCounts {
    #[diesel(sql_type = BigInt)]
    pub paid: i64,
    /// These are among the paid ones.
    #[diesel(sql_type = BigInt)]
    pub paid_in_sandbox: i64,
    #[diesel(sql_type = BigInt)]
    pub unpaid: i64,
    #[diesel(sql_type = BigInt)]
    pub expired: i64,
    #[diesel(sql_type = BigInt)]
    pub cancelled: i64,
}

impl OrderCounts {
    pub fn all(&self) -> i64 {
        self.paid + self.unpaid + self.expired + self.cancelled
    }

    fn add(&mut self, more: &Self) {
        self.paid += more.paid;
        self.paid_in_sandbox += more.paid_in_sandbox;
        self.unpaid += more.unpaid;
        self.expired += more.expired;
        self.cancelled += more.cancelled;
    }
}

/// The money of the paid orders in one currency. Only the payment that paid an order counts.
pub struct Takings {
    pub orders: i64,
    pub paid: Money,
    pub refunded: Money,
    pub lost_in_disputes: Money,
    pub kept: Money,
}

/// The time from an order's creation to its payment. Each figure is `None` until one is paid.
#[derive(QueryableByName)]
pub struct TimeToPay {
    #[diesel(sql_type = Nullable<Double>)]
    pub median_seconds: Option<f64>,
    #[diesel(sql_type = Nullable<Double>)]
    pub nine_in_ten_seconds: Option<f64>,
    #[diesel(sql_type = Nullable<Double>)]
    pub longest_seconds: Option<f64>,
}

#[derive(QueryableByName)]
struct InCurrency {
    #[diesel(sql_type = Text)]
    currency: Currency,
    #[diesel(embed)]
    counts: OrderCounts,
    #[diesel(sql_type = BigInt)]
    paid_total: Amount,
    #[diesel(sql_type = Text)]
    refunded: String,
    #[diesel(sql_type = Text)]
    lost_in_disputes: String,
}

impl InCurrency {
    fn takings(&self) -> Result<Takings> {
        let paid = self.paid_total.of(self.currency);
        let refunded = self.money(&self.refunded)?;
        let lost_in_disputes = self.money(&self.lost_in_disputes)?;
        let kept = paid.minus(refunded)?.minus(lost_in_disputes)?;
        Ok(Takings { orders: self.counts.paid, paid, refunded, lost_in_disputes, kept })
    }

    /// A provider may report more decimals than the currency has.
    fn money(&self, sum: &str) -> Result<Money> {
        let sum: Decimal = sum.parse().map_err(Error::internal)?;
        let amount = self.currency.total("sum", sum.round_dp(self.currency.decimals))?;
        Ok(amount.of(self.currency))
    }
}

pub struct SaleReports(Cache<SaleId, Arc<SaleReport>>);

impl Default for SaleReports {
    fn default() -> Self {
        Self(Cache::new(MAX_REPORTS_KEPT))
    }
}

impl Orders {
    pub async fn sale_report(&self, id: SaleId) -> Result<Arc<SaleReport>> {
        let SaleReports(kept) = &self.sale_reports;
        if let Some(report) = kept.get(&id).filter(|report| Instant::now() < report.fresh_until) {
            return Ok(report);
        }
        let mut conn = self.infra.db.conn().await?;
        let as_of = clock::now();
        let began = Instant::now();
        let rows = by_currency(&mut conn, id, self.currency).await?;
        let time_to_pay = time_to_pay(&mut conn, id).await?;
        let fresh_until = Instant::now() + began.elapsed() * KEPT_FOR_TIMES_ITS_COST;

        let mut orders = OrderCounts::default();
        let mut takings = Vec::new();
        for row in &rows {
            orders.add(&row.counts);
            if row.counts.paid > 0 {
                takings.push(row.takings()?);
            }
        }
        let report = Arc::new(SaleReport { as_of, orders, takings, time_to_pay, fresh_until });
        kept.insert(id, report.clone());
        Ok(report)
    }
}

/// An overdue order counts as expired, as it does in every list. A payment's refunds count up to its
/// amount, and so do its lost disputes, as in `PaymentHistory`. The sums are capped too, so that
/// absurd amounts cannot make the page fail.
async fn by_currency(conn: &mut Conn, id: SaleId, default: Currency) -> Result<Vec<InCurrency>> {
    Ok(statement(
        "WITH won AS (
             SELECT orders.currency, orders.status, expires_at, total, payments.id AS payment_id, provider,
                    payments.amount::numeric AS received
             FROM orders LEFT JOIN payments ON order_id = orders.id AND payments.status = 'PAID'
             WHERE seckill_id = $sale_id
         ), counted AS (
             SELECT currency,
                    count(*) FILTER (WHERE status = 'PAID') AS paid,
                    count(*) FILTER (WHERE provider = $sandbox) AS paid_in_sandbox,
                    count(*) FILTER (WHERE status = 'PENDING_PAYMENT' AND expires_at > now()) AS unpaid,
                    count(*) FILTER (WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()
                                        OR status = 'EXPIRED') AS expired,
                    count(*) FILTER (WHERE status = 'CANCELLED') AS cancelled,
                    sum(total) FILTER (WHERE status = 'PAID') AS paid_total
             FROM won GROUP BY currency
         ), refunded AS (
             SELECT currency, sum(of_payment) FROM (
                 SELECT currency, least(sum(amount::numeric), received) AS of_payment
                 FROM won JOIN refunds USING (payment_id, currency)
                 WHERE refunds.status = 'SUCCEEDED' GROUP BY payment_id, currency, received
             ) AS capped GROUP BY currency
         ), lost AS (
             SELECT currency, sum(of_payment) FROM (
                 SELECT currency, least(sum(amount::numeric), received) AS of_payment
                 FROM won JOIN disputes USING (payment_id, currency)
                 WHERE disputes.status = 'LOST' GROUP BY payment_id, currency, received
             ) AS capped GROUP BY currency
         )
         SELECT currency, paid, paid_in_sandbox, unpaid, expired, cancelled,
                least(coalesce(paid_total, 0), 1e18)::bigint AS paid_total,
                least(coalesce(refunded.sum, 0), 1e14)::text AS refunded,
                least(coalesce(lost.sum, 0), 1e14)::text AS lost_in_disputes
         FROM counted LEFT JOIN refunded USING (currency) LEFT JOIN lost USING (currency)
         ORDER BY currency <> $default_currency, currency",
    )
    .bind("sale_id", id)
    .bind("sandbox", provider::SANDBOX.to_owned())
    .bind("default_currency", default)
    .load(conn)
    .await?)
}

async fn time_to_pay(conn: &mut Conn, id: SaleId) -> Result<TimeToPay> {
    Ok(statement(
        "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY seconds) AS median_seconds,
                percentile_disc(0.9) WITHIN GROUP (ORDER BY seconds) AS nine_in_ten_seconds,
                max(seconds) AS longest_seconds
         FROM orders, greatest(date_part('epoch', ended_at - created_at), 0) AS seconds
         WHERE seckill_id = $sale_id AND status = 'PAID'",
    )
    .bind("sale_id", id)
    .get_result(conn)
    .await?)
}
