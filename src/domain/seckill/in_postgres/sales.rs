//! Reads and writes a sale's row in Postgres. Every change to a sale holds that row's lock.

use std::time::Duration;

use diesel::dsl;
use serde::{Deserialize, Serialize};

use super::sale::{Head, Item, Sale};
use crate::{
    common::{
        error::Result,
        ids::{SaleId, Sku},
        money::Amount,
    },
    infra::{
        cache::{CacheName, Entry, Policy, Source},
        db::{Conn, Json, Tx, prelude::*, schema::seckills, statement},
    },
};

/// A sale as the table and the cache hold it, which Rushcart 0.1 can read and write too.
#[derive(Serialize, Deserialize, Queryable, Selectable)]
#[diesel(table_name = seckills)]
pub(super) struct Row {
    #[diesel(embed)]
    #[serde(flatten)]
    head: Head,
    #[diesel(embed)]
    #[serde(flatten)]
    stock: StockColumns,
}

/// The first item's SKU and price, and the counters of all items added up.
#[derive(Serialize, Deserialize, Queryable, Selectable, Insertable, diesel::AsChangeset)]
#[diesel(table_name = seckills, treat_none_as_null = true)]
pub struct StockColumns {
    sku: Sku,
    price: Amount,
    total: i32,
    ordered: i64,
    returned: i64,
    sold: i64,
    /// `None` where the other columns say it all.
    items: Option<Json<Vec<Item>>>,
}

impl StockColumns {
    fn of(sale: &Sale) -> Self {
        let sum = |count: fn(&Item) -> i64| sale.items.iter().map(count).sum();
        Self {
            sku: sale.first_item().sku.clone(),
            price: sale.first_item().price,
            total: sale.total(),
            ordered: sum(|item| item.ordered),
            returned: sum(|item| item.returned),
            sold: sum(|item| item.sold),
            items: (sale.items.len() > 1 || sale.is_draw()).then(|| Json(sale.items.clone())),
        }
    }
}

impl From<Row> for Sale {
    fn from(Row { head, stock }: Row) -> Self {
        let StockColumns { sku, price, total, ordered, returned, sold, items } = stock;
        let items = match items {
            Some(Json(items)) if !items.is_empty() => items,
            _ => vec![Item { ordered, returned, sold, ..Item::new(sku, price, total) }],
        };
        Self::new(head, items)
    }
}

pub(super) fn sales(rows: Vec<Row>) -> Vec<Sale> {
    rows.into_iter().map(Sale::from).collect()
}

pub(super) async fn load(conn: &mut Conn, ids: Vec<SaleId>) -> Result<Vec<Sale>> {
    Ok(sales(
        seckills::table
            .filter(seckills::id.eq_any(ids))
            .select(Row::as_select())
            .load(conn)
            .await?,
    ))
}

/// In the order of their ids, so that two transactions cannot deadlock.
pub(super) async fn lock_all(tx: &mut Tx, ids: Vec<SaleId>) -> Result<Vec<Sale>> {
    let rows = seckills::table.filter(seckills::id.eq_any(ids)).order(seckills::id);
    Ok(sales(rows.select(Row::as_select()).for_no_key_update().load(tx).await?))
}

pub(super) async fn lock(tx: &mut Tx, id: SaleId) -> Result<Option<Sale>> {
    Ok(lock_all(tx, vec![id]).await?.pop())
}

pub(super) async fn insert(tx: &mut Tx, sale: &Sale) -> Result<()> {
    diesel::insert_into(seckills::table)
        .values((&sale.head, StockColumns::of(sale)))
        .execute(tx)
        .await?;
    Ok(())
}

/// Writes all of a sale that `tx` has locked, as its next version.
pub(super) async fn save(tx: &mut Tx, sale: &mut Sale) -> Result<()> {
    sale.version += 1;
    let columns = (&sale.head, StockColumns::of(sale), seckills::updated_at.eq(dsl::now));
    diesel::update(seckills::table.find(sale.id)).set(columns).execute(tx).await?;
    Ok(())
}

/// The same for many sales in one statement, but only what selling changes.
pub(super) async fn save_progress(tx: &mut Tx, sales: &mut [Sale]) -> Result<()> {
    sales.iter_mut().for_each(|sale| sale.version += 1);
    let stocks: Vec<_> = sales.iter().map(StockColumns::of).collect();
    statement(
        "UPDATE seckills SET
             version = new.version, epoch = new.epoch, start_announced = new.start_announced,
             sold_out_at = new.sold_out_at, ordered = new.ordered, returned = new.returned,
             sold = new.sold, items = new.items, updated_at = now()
         FROM unnest(?::uuid[], ?::bigint[], ?::uuid[], ?::boolean[], ?::timestamptz[],
                     ?::bigint[], ?::bigint[], ?::bigint[], ?::jsonb[])
             AS new (id, version, epoch, start_announced, sold_out_at, ordered, returned, sold, items)
         WHERE seckills.id = new.id",
    )
    .bind_next_each(sales.iter().map(|sale| sale.id))
    .bind_next_each(sales.iter().map(|sale| sale.version))
    .bind_next_each(sales.iter().map(|sale| sale.epoch))
    .bind_next_each(sales.iter().map(|sale| sale.start_announced))
    .bind_next_each(sales.iter().map(|sale| sale.sold_out_at))
    .bind_next_each(stocks.iter().map(|stock| stock.ordered))
    .bind_next_each(stocks.iter().map(|stock| stock.returned))
    .bind_next_each(stocks.iter().map(|stock| stock.sold))
    .bind_next_each(stocks.into_iter().map(|stock| stock.items))
    .execute(tx)
    .await?;
    Ok(())
}

/// A sale as Redis holds it. Whoever can read Redis must not foresee a draw, so the seed is left
/// out until it is public.
#[derive(Serialize, Deserialize)]
pub(super) struct Cached {
    #[serde(flatten)]
    row: Row,
    commitment: Option<String>,
}

impl From<Sale> for Cached {
    fn from(sale: Sale) -> Self {
        let (stock, Sale { mut head, commitment, .. }) = (StockColumns::of(&sale), sale);
        head.seed.take_if(|_| head.drawn_at.is_none());
        Self { row: Row { head, stock }, commitment }
    }
}

impl From<Cached> for Sale {
    fn from(Cached { row, commitment }: Cached) -> Self {
        Self { commitment, ..row.into() }
    }
}

/// The source of the cache of sales.
pub(super) struct Sales;

impl Sales {
    pub fn entry(sale: &Sale) -> Entry<Sale> {
        Entry::new(sale.id, sale.version, Some(sale.clone()))
    }
}

impl Source for Sales {
    type Value = Sale;
    const POLICY: Policy =
        Policy { name: CacheName::Seckill, ttl: Duration::from_secs(600), may_lag: false };

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<Entry<Sale>>> {
        let ids = keys.iter().filter_map(|key| key.parse().ok()).collect();
        Ok(load(conn, ids).await?.iter().map(Self::entry).collect())
    }
}
