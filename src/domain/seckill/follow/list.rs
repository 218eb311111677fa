//! Finding and listing sales.

use std::{cmp::Reverse, sync::Arc};

use diesel::{dsl, pg::Pg, sql_types::Text};

pub use crate::domain::catalog::Audience;
use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, SaleId},
        time::Timestamp,
    },
    domain::seckill::{
        Seckills,
        in_postgres::sales,
        sale::{STATE_IN_SQL, Sale, SaleState},
    },
    infra::db::{
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::{
            seckill_disqualifications as disqualifications, seckill_entries as entries,
            seckill_waiters as waiters, seckill_wins as wins, seckills,
        },
    },
};

impl Seckills {
    pub async fn get(&self, audience: Audience, id: SaleId) -> Result<Option<Arc<Sale>>> {
        let sale = self.sale_cache.get(&id.to_string()).await?;
        Ok(sale.filter(|sale| audience == Audience::Admin || !sale.is_hidden(clock::now())))
    }

    /// Lists sales with the latest start first. The filter on `states` runs in Postgres, which does
    /// not count queued tickets as taken stock.
    pub async fn page(
        &self,
        audience: Audience,
        states: Option<Vec<SaleState>>,
        request: PageRequest<TimeKey<SaleId>>,
    ) -> Result<Page<Arc<Sale>>> {
        self.page_among(seckills::table.into_boxed(), audience, states, request).await
    }

    /// Lists the sales in which Postgres has a win, a waitlist place or an entry of the customer.
    pub async fn page_of_customer(
        &self,
        customer: CustomerId,
        states: Option<Vec<SaleState>>,
        request: PageRequest<TimeKey<SaleId>>,
    ) -> Result<Page<Arc<Sale>>> {
        let won = wins::table.filter(wins::customer_id.eq(customer)).select(wins::seckill_id);
        let waited_for =
            waiters::table.filter(waiters::customer_id.eq(customer)).select(waiters::seckill_id);
        let entered =
            entries::table.filter(entries::customer_id.eq(customer)).select(entries::seckill_id);
        let disqualified = disqualifications::table
            .filter(disqualifications::customer_id.eq(customer))
            .select(disqualifications::seckill_id);
        let own = seckills::table
            .into_boxed()
            .filter(seckills::id.eq_any(won))
            .or_filter(seckills::id.eq_any(waited_for))
            .or_filter(seckills::id.eq_any(entered))
            .or_filter(seckills::id.eq_any(disqualified));
        self.page_among(own, Audience::Public, states, request).await
    }

    async fn page_among(
        &self,
        candidates: seckills::BoxedQuery<'static, Pg>,
        audience: Audience,
        states: Option<Vec<SaleState>>,
        request: PageRequest<TimeKey<SaleId>>,
    ) -> Result<Page<Arc<Sale>>> {
        let mut ids = candidates
            .order((seckills::starts_at.desc(), seckills::id.desc()))
            .limit(request.limit())
            .select(seckills::id);
        if audience == Audience::Public {
            let visible_from = seckills::visible_from;
            ids =
                ids.filter(visible_from.is_null().or(visible_from.assume_not_null().le(dsl::now)));
        }
        if let Some(states) = states {
            let names: Vec<&'static str> = states.into_iter().map(Into::into).collect();
            ids = ids.filter(dsl::sql::<Text>(STATE_IN_SQL).eq_any(names));
        }
        if let Some(past_cursor) =
            request.past_cursor((seckills::starts_at, seckills::id), Direction::Descending)
        {
            ids = ids.filter(past_cursor);
        }
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let conn = self.infra.db.conn().await?;
        let mut sales = sales::load_where(&conn, Box::new(seckills::id.eq_any(ids))).await?;
        sales.sort_by_key(|sale| Reverse((sale.starts_at, sale.id)));
        request.page(sales.into_iter().map(Arc::new).collect(), |sale| {
            (Timestamp(sale.starts_at), sale.id)
        })
    }

    /// Loads the sales that have not closed, and so still reserve their unsold units. It bypasses
    /// the cache.
    pub async fn unclosed(&self) -> Result<Vec<Sale>> {
        let conn = self.infra.db.conn().await?;
        sales::load_where(&conn, Box::new(seckills::closed.eq(false))).await
    }
}
