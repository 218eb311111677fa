//! What admins do with issues: list, count and dismiss them.

use chrono::{DateTime, TimeDelta, Utc};
use diesel::{BoxableExpression, pg::Pg, sql_types::Bool};

use super::{IssueKind, PaymentIssue, Payments, reference, unmatched};
use crate::{
    common::{
        clock,
        error::{Result, UserErrorCode},
        ids::PaymentIssueId,
        time::Timestamp,
    },
    domain::audit_log::{Action, Actor, Detail},
    infra::db::{
        Conn,
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::{orders, payment_issues},
    },
};

/// Unmatched money needs nobody for this long, since the event that matches it usually follows at
/// once.
const TIME_TO_MATCH: TimeDelta = TimeDelta::seconds(30);

impl Payments {
    pub async fn issue(&self, id: PaymentIssueId) -> Result<Option<PaymentIssue>> {
        find(&mut *self.db.conn().await?, id).await
    }

    /// The open issues, or else the dismissed ones, newest first.
    pub async fn issues(
        &self,
        are_dismissed: bool,
        request: PageRequest<TimeKey<PaymentIssueId>>,
    ) -> Result<Page<PaymentIssue>> {
        let mut query = payment_issues::table
            .order((payment_issues::created_at.desc(), payment_issues::id.desc()))
            .limit(request.limit())
            .select(PaymentIssue::as_select())
            .into_boxed();
        query = if are_dismissed {
            query.filter(payment_issues::dismissed_at.is_not_null())
        } else {
            query.filter(payment_issues::dismissed_at.is_null())
        };
        let key = (payment_issues::created_at, payment_issues::id);
        if let Some(past_cursor) = request.past_cursor(key, Direction::Descending) {
            query = query.filter(past_cursor);
        }
        let found: Vec<PaymentIssue> = query.load(&mut self.db.conn().await?).await?;
        request.page(found, |issue| (Timestamp(issue.created_at), issue.id))
    }

    /// How many issues need a person.
    pub async fn count_issues(&self) -> Result<i64> {
        let is_unmatched = payment_issues::kind.eq_any(IssueKind::UNMATCHED);
        let is_recent = payment_issues::created_at.gt(clock::now() - TIME_TO_MATCH);
        let issues = payment_issues::table
            .filter(payment_issues::dismissed_at.is_null())
            .filter(diesel::dsl::not(is_unmatched.and(is_recent)));
        Ok(issues.count().get_result(&mut self.db.conn().await?).await?)
    }

    /// Takes an issue off the list. An unmatched payment takes its refunds and disputes with it.
    pub async fn dismiss_issue(&self, actor: &Actor, id: PaymentIssueId) -> Result<PaymentIssue> {
        let unknown =
            || UserErrorCode::NotFound.because("There is no issue with this id.").at("id");
        let mut tx = self.db.begin().await?;
        let unlocked = find(&mut tx, id).await?.ok_or_else(unknown)?;
        reference::lock(&mut tx, &unlocked.provider, &unlocked.payment_reference).await?;
        let mut issue = find(&mut tx, id).await?.ok_or_else(unknown)?;
        if issue.dismissed_at.is_some() {
            return Ok(issue);
        }
        issue.dismissed_at = Some(clock::now());
        let dismissed = payment_issues::dismissed_at.eq(issue.dismissed_at);
        diesel::update(payment_issues::table.find(id)).set(dismissed).execute(&mut tx).await?;
        unmatched::dismiss_with_payment(&mut tx, &issue);

        let order = orders::table.find(issue.order_id.unwrap_or_default()).select(orders::number);
        let number: Option<i64> = order.get_result(&mut tx).await.optional()?;
        let subject = number.map(|number| number.to_string()).unwrap_or_default();
        let PaymentIssue { amount, currency, reference, .. } = &issue;
        let text = format!("{amount} {currency}, {reference}. {}.", issue.kind.reason());
        actor.log(&mut tx, Action::PaymentIssueDismissed, subject, Detail::Text { text }).await?;
        tx.commit().await?;
        Ok(issue)
    }

    /// How many issues [`Self::dismiss_unmatched`] would dismiss.
    pub async fn count_unmatched(&self, before: DateTime<Utc>) -> Result<i64> {
        let issues = payment_issues::table.filter(is_open_and_unmatched(before));
        Ok(issues.count().get_result(&mut self.db.conn().await?).await?)
    }

    /// Dismisses all unmatched money that arrived before a time, for a shop that shares its
    /// provider's account with another system. Returns the number of issues.
    pub async fn dismiss_unmatched(&self, actor: &Actor, before: DateTime<Utc>) -> Result<usize> {
        let mut tx = self.db.begin().await?;
        let issues = payment_issues::table.filter(is_open_and_unmatched(before));
        let dismissed = payment_issues::dismissed_at.eq(clock::now());
        let count = diesel::update(issues).set(dismissed).execute(&mut tx).await?;
        if count > 0 {
            let text = format!("Unmatched payments, refunds and disputes: {count}.");
            actor.log(&mut tx, Action::PaymentIssueDismissed, "", Detail::Text { text }).await?;
        }
        tx.commit().await?;
        Ok(count)
    }
}

async fn find(conn: &mut Conn, id: PaymentIssueId) -> Result<Option<PaymentIssue>> {
    let row = payment_issues::table.find(id).select(PaymentIssue::as_select());
    Ok(row.get_result(conn).await.optional()?)
}

fn is_open_and_unmatched(
    before: DateTime<Utc>,
) -> Box<dyn BoxableExpression<payment_issues::table, Pg, SqlType = Bool>> {
    let is_unmatched = payment_issues::kind.eq_any(IssueKind::UNMATCHED);
    let is_open = payment_issues::dismissed_at.is_null();
    Box::new(is_unmatched.and(is_open).and(payment_issues::created_at.lt(before)))
}
