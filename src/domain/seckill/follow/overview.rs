//! Summaries of sales, for the admin dashboard.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use diesel::sql_types::{Text, Timestamptz, Uuid};
use futures_util::future::{join_all, try_join_all};

use super::stock::Stock;
use crate::{
    common::{
        error::{Error, Result},
        ids::{SaleId, Sku},
        time,
    },
    domain::{
        catalog::ProductRow,
        seckill::{
            Seckills,
            in_postgres::{sales, zones},
            sale::Sale,
        },
    },
    infra::{
        db::{prelude::*, statement},
        queue::QueueDepth,
    },
};

pub struct SaleSummary {
    pub sale: Sale,
    /// The sale's name, or else that of its first product.
    pub title: String,
    pub stock: Stock,
    /// The time from when buying first became possible until every unit was in an order.
    pub sold_out_after: Option<Duration>,
}

/// What a summary needs that a `Sale` does not hold.
#[derive(QueryableByName)]
struct SaleDetails {
    #[diesel(sql_type = Uuid)]
    id: SaleId,
    #[diesel(sql_type = Text)]
    title: String,
    #[diesel(sql_type = Timestamptz)]
    created_at: DateTime<Utc>,
}

impl Seckills {
    pub async fn summary(&self, id: SaleId) -> Result<SaleSummary> {
        self.summaries(vec![id]).await?.pop().ok_or(Error::NotFound("There is no such seckill."))
    }

    /// Summarises these sales, with the latest start first. It bypasses the caches, so that admins'
    /// reads do not count in the cache statistics.
    pub async fn summaries(&self, ids: Vec<SaleId>) -> Result<Vec<SaleSummary>> {
        let mut conn = self.infra.db.conn().await?;
        let mut sales = sales::load_all(&conn, ids.clone()).await?;
        sales.sort_by_key(|sale| Reverse((sale.starts_at, sale.id)));
        let details: Vec<SaleDetails> = statement(
            "SELECT id, coalesce(seckills.name, products.name) AS title, created_at
             FROM seckills JOIN seckill_items ON seckill_id = id AND item = 0 JOIN products USING (sku)
             WHERE id = ANY ($ids)",
        )
        .bind("ids", ids)
        .load(&mut conn)
        .await?;
        drop(conn);

        let stocks = join_all(sales.iter().map(|sale| self.stock(sale))).await;
        let mut details: HashMap<_, _> = details.into_iter().map(|row| (row.id, row)).collect();
        let summary = |(sale, stock): (Sale, Stock)| {
            let SaleDetails { title, created_at, .. } = details.remove(&sale.id)?;
            let on_sale_from = sale.early_access_at.unwrap_or(sale.starts_at).max(created_at);
            let sold_out_after = sale.sold_out_at.map(|at| time::until(at, on_sale_from));
            Some(SaleSummary { sale, title, stock, sold_out_after })
        };
        Ok(sales.into_iter().zip(stocks).filter_map(summary).collect())
    }

    /// The zone in which an admin typed the sale's times, if one did.
    pub async fn zone_of(&self, id: SaleId) -> Result<Option<Tz>> {
        zones::load(&mut *self.infra.db.conn().await?, id).await
    }

    /// The products of a sale's items, except those that have been deleted.
    pub async fn products_of(&self, sale: &Sale) -> Result<HashMap<Sku, ProductRow>> {
        let skus = Vec::from_iter(sale.items.iter().map(|item| item.sku.to_string()));
        let products = self.catalog.stock_levels(&skus).await?;
        Ok(products.into_iter().map(|product| (product.sku.clone(), product)).collect())
    }

    /// The backlog of all sales' streams: the entries that Postgres has not processed yet.
    pub async fn queued_tickets(&self) -> Result<QueueDepth> {
        let stores: Vec<_> =
            self.unclosed().await?.iter().map(|sale| self.store(sale.id)).collect();
        Ok(try_join_all(stores.iter().map(|store| store.stream_depth())).await?.into_iter().sum())
    }
}
