//! Adds up and lists the idle carts, for the dashboard.

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{BigInt, Text};

use super::IdleCarts;
use crate::{
    common::{
        clock,
        error::Result,
        ids::CustomerId,
        money::{Amount, Currency, Money},
        time::Timestamp,
    },
    domain::account::Customer,
    infra::db::{
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::{carts, customers},
        statement,
    },
};

/// Carts that were left longer ago than this are not shown. Their shoppers are unlikely to be back.
pub const SHOWN_DAYS: i64 = 30;

/// The idle carts of one currency.
#[derive(QueryableByName)]
pub struct IdleTotal {
    #[diesel(sql_type = BigInt)]
    pub count: i64,
    #[diesel(sql_type = BigInt)]
    amount: Amount,
    #[diesel(sql_type = Text)]
    currency: Currency,
}

impl IdleTotal {
    pub fn worth(&self) -> Money {
        self.amount.of(self.currency)
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = carts)]
pub struct IdleCart {
    #[diesel(embed)]
    pub customer: Customer,
    #[diesel(select_expression = carts::idle_since.assume_not_null())]
    pub since: DateTime<Utc>,
    #[diesel(select_expression = carts::idle_worth.assume_not_null())]
    amount: Amount,
    #[diesel(select_expression = carts::idle_currency.assume_not_null())]
    currency: Currency,
}

impl IdleCart {
    pub fn worth(&self) -> Money {
        self.amount.of(self.currency)
    }
}

impl IdleCarts {
    pub async fn totals(&self) -> Result<Vec<IdleTotal>> {
        let totals = statement(
            "SELECT count(*), sum(idle_worth)::bigint AS amount, idle_currency AS currency FROM carts
             WHERE idle_since > $oldest AND idle_worth IS NOT NULL
             GROUP BY idle_currency ORDER BY count(*) DESC, idle_currency",
        )
        .bind("oldest", oldest_shown());
        Ok(totals.load(&mut self.infra.db.conn().await?).await?)
    }

    /// Lists a page of idle carts, beginning with the one that was left last.
    pub async fn list(&self, request: PageRequest<TimeKey<CustomerId>>) -> Result<Page<IdleCart>> {
        let mut query = carts::table
            .inner_join(customers::table)
            .filter(carts::idle_since.gt(oldest_shown()).and(carts::idle_worth.is_not_null()))
            .order((carts::idle_since.desc(), carts::customer_id.desc()))
            .limit(request.limit())
            .select(IdleCart::as_select())
            .into_boxed();
        let sort_key = (carts::idle_since, carts::customer_id);
        if let Some(past_cursor) = request.past_cursor(sort_key, Direction::Descending) {
            query = query.filter(past_cursor);
        }
        let found: Vec<IdleCart> = query.load(&mut self.infra.db.conn().await?).await?;
        request.page(found, |cart| (Timestamp(cart.since), cart.customer.id))
    }
}

fn oldest_shown() -> DateTime<Utc> {
    clock::now() - TimeDelta::days(SHOWN_DAYS)
}
