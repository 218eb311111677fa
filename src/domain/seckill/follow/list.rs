//! Finding and listing sales.

use std::sync::Arc;

use diesel::{BoxableExpression, dsl, pg::Pg, sql_types::Bool};

use super::{
    Sale, Seckills, State,
    row::{self, Row},
};
use crate::{
    common::{clock, error::Result, ids::SaleId, time::Timestamp},
    infra::db::{
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::seckills,
    },
};

/// Who is looking. Until its `visible_from`, a sale exists only for admins.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Public,
    Admin,
}

type Condition = Box<dyn BoxableExpression<seckills::table, Pg, SqlType = Bool>>;

impl Seckills {
    pub async fn get(&self, audience: Audience, id: SaleId) -> Result<Option<Arc<Sale>>> {
        let sale = self.sales.get(&id.to_string()).await?;
        Ok(sale.filter(|sale| audience == Audience::Admin || !sale.is_hidden(clock::now())))
    }

    /// The latest start first. States are judged by Postgres, which does not see queued tickets.
    pub async fn page(
        &self,
        audience: Audience,
        states: Option<Vec<State>>,
        request: PageRequest<TimeKey<SaleId>>,
    ) -> Result<Page<Arc<Sale>>> {
        let mut query = seckills::table
            .order((seckills::starts_at.desc(), seckills::id.desc()))
            .limit(request.limit())
            .select(Row::as_select())
            .into_boxed();
        if audience == Audience::Public {
            query =
                query.filter(dsl::sql::<Bool>("(visible_from IS NULL OR visible_from <= now())"));
        }
        if let Some(wanted) = states {
            let nothing: Condition = Box::new(seckills::id.is_null());
            let wanted = State::ALL.into_iter().filter(|state| wanted.contains(state));
            query = query.filter(wanted.fold(nothing, |any, state| Box::new(any.or(is_in(state)))));
        }
        if let Some(past_cursor) =
            request.past_cursor((seckills::starts_at, seckills::id), Direction::Descending)
        {
            query = query.filter(past_cursor);
        }
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let sales = row::sales(query.load(&mut self.infra.db.conn().await?).await?);
        request.page(sales.into_iter().map(Arc::new).collect(), |sale| {
            (Timestamp(sale.starts_at), sale.id)
        })
    }

    /// The sales whose unsold units are still reserved, read past the cache.
    pub async fn unclosed(&self) -> Result<Vec<Sale>> {
        let rows = seckills::table.filter(seckills::closed.eq(false)).select(Row::as_select());
        Ok(row::sales(rows.load(&mut self.infra.db.conn().await?).await?))
    }
}

/// The same rule as [`State::of`], in SQL.
fn is_in(state: State) -> Condition {
    let ended = seckills::stopped.or(seckills::closed).or(seckills::ends_at.le(dsl::now));
    let running = dsl::not(ended).and(dsl::not(seckills::paused));
    let awaits_draw = seckills::entries_open_at.is_not_null().and(seckills::drawn_at.is_null());
    let scheduled = seckills::starts_at.gt(dsl::now).or(awaits_draw);
    let has_stock = || dsl::sql::<Bool>("total > ordered - returned");
    match state {
        State::Ended => Box::new(ended),
        State::Paused => Box::new(dsl::not(ended).and(seckills::paused)),
        State::Scheduled => Box::new(running.and(scheduled)),
        State::Live => Box::new(running.and(dsl::not(scheduled)).and(has_stock())),
        State::SoldOut => Box::new(running.and(dsl::not(scheduled)).and(dsl::not(has_stock()))),
    }
}
