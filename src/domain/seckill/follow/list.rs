//! Finding and listing sales.

use std::{cmp::Reverse, sync::Arc};

use chrono::{DateTime, Utc};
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
        in_postgres::{SaleSource, sales},
        sale::{STATE_IN_SQL, Sale, SaleState},
    },
    infra::{
        batcher::Batch,
        cache::{Cache, Weigh},
        db::{
            page::{Direction, Page, PageRequest, TimeKey},
            prelude::*,
            schema::{
                seckill_disqualifications as disqualifications, seckill_entries as entries,
                seckill_waiters as waiters, seckill_wins as wins, seckills,
            },
        },
    },
};

/// A page of a list of sales, with the latest start first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SaleQuery {
    page: PageRequest<TimeKey<SaleId>>,
    /// This filter runs in Postgres, which does not count queued tickets as taken stock.
    states: Option<Vec<SaleState>>,
}

impl SaleQuery {
    /// Those of `candidates` that are on the page.
    fn rows(
        &self,
        candidates: seckills::BoxedQuery<'static, Pg>,
        audience: Audience,
    ) -> seckills::BoxedQuery<'static, Pg> {
        let mut rows = candidates
            .order((seckills::starts_at.desc(), seckills::id.desc()))
            .limit(self.page.limit());
        if audience == Audience::Public {
            let visible_from = seckills::visible_from;
            rows =
                rows.filter(visible_from.is_null().or(visible_from.assume_not_null().le(dsl::now)));
        }
        if let Some(states) = &self.states {
            let names: Vec<&'static str> = states.iter().map(Into::into).collect();
            rows = rows.filter(dsl::sql::<Text>(STATE_IN_SQL).eq_any(names));
        }
        if let Some(past_cursor) =
            self.page.past_cursor((seckills::starts_at, seckills::id), Direction::Descending)
        {
            rows = rows.filter(past_cursor);
        }
        rows
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = seckills)]
struct ListedSale {
    id: SaleId,
    starts_at: DateTime<Utc>,
}

impl Weigh for SaleQuery {
    fn bytes(&self) -> usize {
        self.states.as_deref().map_or(0, size_of_val)
    }
}

impl Weigh for SaleId {
    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}

/// Reads a sale once for a whole crowd, who would each fetch and decode it.
pub struct SaleReads(pub Arc<Cache<SaleSource>>);

impl Batch for SaleReads {
    type Key = SaleId;
    type Request = ();
    type Response = Option<Arc<Sale>>;
    const MAX_SIZE: usize = 10_000;

    async fn run(&self, id: SaleId, readers: Vec<()>) -> Result<Vec<Option<Arc<Sale>>>> {
        Ok(vec![self.0.get(&id.to_string()).await?; readers.len()])
    }
}

impl Seckills {
    pub async fn get(&self, audience: Audience, id: SaleId) -> Result<Option<Arc<Sale>>> {
        let sale = self.sale_reads.submit(id, ()).await?;
        Ok(sale.filter(|sale| audience == Audience::Admin || !sale.is_hidden(clock::now())))
    }

    /// Lists sales. For shoppers, only the ids on the page may be half a second old. The sales
    /// themselves are read as [`Self::get`] reads them, since a customer's ticket depends on them.
    pub async fn page(
        &self,
        audience: Audience,
        states: Option<Vec<SaleState>>,
        page: PageRequest<TimeKey<SaleId>>,
    ) -> Result<Page<Arc<Sale>>> {
        let query = SaleQuery { page, states };
        if audience == Audience::Admin {
            return Box::pin(self.page_among(seckills::table.into_boxed(), audience, &query)).await;
        }
        let ids = self.pages.get(&query, async { Box::pin(self.public_ids(&query)).await }).await?;
        let keys = Vec::from_iter(ids.items.iter().map(SaleId::to_string));
        let mut found = self.sale_cache.get_many(keys.iter().map(String::as_str)).await?;
        let sales = keys.iter().filter_map(|key| found.remove(key));
        Ok(ids.with_items(sales.filter(|sale| !sale.is_hidden(clock::now())).collect()))
    }

    /// Lists the sales in which Postgres has a win, a waitlist place or an entry of the customer.
    pub async fn page_of_customer(
        &self,
        customer: CustomerId,
        states: Option<Vec<SaleState>>,
        page: PageRequest<TimeKey<SaleId>>,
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
        self.page_among(own, Audience::Public, &SaleQuery { page, states }).await
    }

    async fn public_ids(&self, query: &SaleQuery) -> Result<Page<SaleId>> {
        let rows = query.rows(seckills::table.into_boxed(), Audience::Public);
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        let found: Vec<ListedSale> = rows.select(ListedSale::as_select()).load(&mut conn).await?;
        let page = query.page.page(found, |sale| (Timestamp(sale.starts_at), sale.id))?;
        let ids = page.items.iter().map(|sale| sale.id).collect();
        Ok(page.with_items(ids))
    }

    async fn page_among(
        &self,
        candidates: seckills::BoxedQuery<'static, Pg>,
        audience: Audience,
        query: &SaleQuery,
    ) -> Result<Page<Arc<Sale>>> {
        let ids = query.rows(candidates, audience).select(seckills::id);
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let conn = self.infra.db.conn().await?;
        let mut sales = sales::load_where(&conn, Box::new(seckills::id.eq_any(ids))).await?;
        sales.sort_by_key(|sale| Reverse((sale.starts_at, sale.id)));
        query.page.page(sales.into_iter().map(Arc::new).collect(), |sale| {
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
