//! Queries on payments, for admins.

use chrono::TimeDelta;
use diesel::{AggregateExpressionMethods, dsl::count, pg::Pg};

use super::{PaymentFilter, PaymentHistory, Payments};
use crate::{
    common::{clock, error::Result, ids::PaymentId, time::Timestamp},
    infra::{
        db::{
            page::{Direction, Page, PageRequest, TimeKey},
            prelude::*,
            schema::{payments, refunds},
        },
        queue::QueueDepth,
    },
};

const MAX_EXCESS_REFUNDS_LISTED: i64 = 200;

impl Payments {
    pub async fn get(&self, id: PaymentId) -> Result<Option<PaymentHistory>> {
        Ok(self.histories(vec![id]).await?.pop())
    }

    /// The payments that pass the filter, oldest first.
    pub async fn page(
        &self,
        filter: PaymentFilter,
        request: PageRequest<TimeKey<PaymentId>>,
    ) -> Result<Page<PaymentHistory>> {
        let rows = filter.rows().order((payments::received_at, payments::id));
        let mut query = rows.limit(request.limit());
        if let Some(past_cursor) =
            request.past_cursor((payments::received_at, payments::id), Direction::Ascending)
        {
            query = query.filter(past_cursor);
        }
        let found = PaymentHistory::load(&mut *self.db.conn().await?, query).await?;
        request.page(found, |payment| (Timestamp(payment.received_at), payment.id))
    }

    /// How many payments have an open dispute.
    pub async fn count_disputed(&self) -> Result<i64> {
        let disputed = PaymentFilter { has_open_dispute: true, ..PaymentFilter::default() };
        Ok(disputed.rows().count().get_result(&mut self.db.conn().await?).await?)
    }

    /// The payments that got an `excess` refund in the last week.
    pub async fn over_refunded(&self) -> Result<Vec<PaymentHistory>> {
        let ids = recent_excess_refunds()
            .order(refunds::created_at.desc())
            .limit(MAX_EXCESS_REFUNDS_LISTED)
            .select(refunds::payment_id.assume_not_null())
            .load(&mut self.db.conn().await?)
            .await?;
        self.histories(ids).await
    }

    /// How many payments [`Self::over_refunded`] would list if it had no limit.
    pub async fn count_over_refunded(&self) -> Result<i64> {
        let payments =
            recent_excess_refunds().select(count(refunds::payment_id).aggregate_distinct());
        Ok(payments.get_result(&mut self.db.conn().await?).await?)
    }

    async fn histories(&self, ids: Vec<PaymentId>) -> Result<Vec<PaymentHistory>> {
        let mut conn = self.db.conn().await?;
        let found = payments::table.filter(payments::id.eq_any(ids)).order(payments::received_at);
        PaymentHistory::load(&mut conn, found.into_boxed()).await
    }

    /// How many payments must be refunded, and when the oldest of them arrived.
    pub async fn refunds_due(&self) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(received_at) FROM payments WHERE status = 'REFUND_DUE'";
        QueueDepth::query(&self.db, sql).await
    }
}

fn recent_excess_refunds() -> refunds::BoxedQuery<'static, Pg> {
    let is_recent = refunds::created_at.gt(clock::now() - TimeDelta::weeks(1));
    refunds::table.filter(refunds::excess.and(is_recent)).into_boxed()
}
