//! Reads and writes sales, each as its row in `seckills` and its rows in `seckill_items`.
//!
//! Every change to a sale or to its items holds the lock on the sale's row, and raises its version.
//! Where a call needs two statements, they are pipelined and take one round trip.
//!
//! `ANY ((SELECT $ids))` hides the length of a list from Postgres. It then keeps one plan for the
//! statement, and does not make a new one for every batch while the sale's row is locked.

use diesel::{
    BoxableExpression, dsl,
    pg::Pg,
    sql_types::{BigInt, Bool},
};
use futures_util::future::join;
use serde::Serialize;

use crate::{
    common::{
        error::{Error, Result},
        ids::SaleId,
    },
    domain::seckill::sale::{Item, Sale, SaleRow},
    infra::db::{
        Conn, Json, Tx,
        prelude::*,
        schema::{seckill_items, seckills},
        statement,
    },
};

type SalesWithItems = dsl::InnerJoinQuerySource<seckills::table, seckill_items::table>;
/// A condition on the columns of `seckills`.
type SaleCondition = Box<dyn BoxableExpression<SalesWithItems, Pg, SqlType = Bool>>;

/// Loads the matching sales, ordered by id. A single query reads them, so each sale's row is
/// consistent with its items.
pub async fn load_where(mut conn: &Conn, condition: SaleCondition) -> Result<Vec<Sale>> {
    let rows: Vec<(SaleRow, Item)> = seckills::table
        .inner_join(seckill_items::table)
        .select((SaleRow::as_select(), Item::as_select()))
        .order((seckills::id, seckill_items::item))
        .into_boxed()
        .filter(condition)
        .load(&mut conn)
        .await?;
    let mut sales: Vec<Sale> = Vec::new();
    for (row, item) in rows {
        match sales.last_mut() {
            Some(sale) if sale.id == row.id => sale.items.push(item),
            _ => sales.push(Sale::new(row, vec![item])),
        }
    }
    Ok(sales)
}

pub async fn load_all(conn: &Conn, ids: Vec<SaleId>) -> Result<Vec<Sale>> {
    match ids[..] {
        // Postgres keeps its plan for `=`, and plans `= ANY` again each time.
        [id] => load_where(conn, Box::new(seckills::id.eq(id))).await,
        _ => load_where(conn, Box::new(seckills::id.eq_any(ids))).await,
    }
}

pub async fn load(conn: &Conn, id: SaleId) -> Result<Option<Sale>> {
    Ok(load_all(conn, vec![id]).await?.pop())
}

/// Locks sales in the order of their ids, so that two transactions cannot deadlock.
///
/// The items are read by a second statement, which Postgres starts once the first has its locks. A
/// single statement would see the items as they were before it waited for the locks.
pub async fn lock_all(tx: &mut Tx, ids: Vec<SaleId>) -> Result<Vec<Sale>> {
    let mut conn: &Conn = tx;
    let read = load_all(conn, ids.clone());
    let lock = statement(
        "SELECT version FROM seckills WHERE id = ANY ((SELECT $ids::uuid[])::uuid[])
         ORDER BY id FOR NO KEY UPDATE",
    )
    .bind("ids", ids)
    .returns::<BigInt>()
    .load::<i64>(&mut conn);
    let (locked_versions, sales) = join(lock, read).await;
    let locked_versions = locked_versions?;
    let sales = sales?;
    // Check that the read ran after the lock, because stale counters would oversell.
    if !sales.iter().map(|sale| sale.version).eq(locked_versions) {
        return Err(Error::internal("a sale was read before it was locked"));
    }
    Ok(sales)
}

pub async fn lock(tx: &mut Tx, id: SaleId) -> Result<Option<Sale>> {
    Ok(lock_all(tx, vec![id]).await?.pop())
}

pub async fn insert(tx: &mut Tx, sale: &Sale) -> Result<()> {
    let mut conn: &Conn = tx;
    let items = insert_items(conn, sale);
    let row = diesel::insert_into(seckills::table).values(&sale.row).execute(&mut conn);
    let (row, items) = join(row, items).await;
    row?;
    items
}

/// Replaces a locked sale's stored items with `sale.items`. The caller must also [`save`] the sale.
pub async fn replace_items(tx: &mut Tx, sale: &Sale) -> Result<()> {
    let old_items = seckill_items::table.filter(seckill_items::seckill_id.eq(sale.id));
    diesel::delete(old_items).execute(tx).await?;
    insert_items(tx, sale).await
}

/// Increments a locked sale's version, and writes its whole row and the counters of its items.
pub async fn save(tx: &mut Tx, sale: &mut Sale) -> Result<()> {
    sale.version += 1;
    let mut conn: &Conn = tx;
    let items = update_item_counters(conn, std::slice::from_ref(sale));
    let row = diesel::update(seckills::table.find(sale.id))
        .set((&sale.row, seckills::updated_at.eq(dsl::now)))
        .execute(&mut conn);
    let (row, items) = join(row, items).await;
    row?;
    items
}

/// Like [`save`] for many locked sales at once, but writes only what changes as units are sold: the
/// items' counters, `epoch`, `start_announced` and `sold_out_at`.
pub async fn save_progress(tx: &mut Tx, sales: &mut [Sale]) -> Result<()> {
    for sale in sales.iter_mut() {
        sale.version += 1;
    }
    let mut conn: &Conn = tx;
    let items = update_item_counters(conn, sales);
    let rows = statement(
        "UPDATE seckills SET
             version = new.version, epoch = new.epoch, start_announced = new.start_announced,
             sold_out_at = new.sold_out_at, updated_at = now()
         FROM unnest($ids::uuid[], $versions::bigint[], $epochs::uuid[],
                     $starts_announced::boolean[], $sold_out_times::timestamptz[])
             AS new (id, version, epoch, start_announced, sold_out_at)
         WHERE seckills.id = new.id",
    )
    .bind_each("ids", sales.iter().map(|sale| sale.id))
    .bind_each("versions", sales.iter().map(|sale| sale.version))
    .bind_each("epochs", sales.iter().map(|sale| sale.epoch))
    .bind_each("starts_announced", sales.iter().map(|sale| sale.start_announced))
    .bind_each("sold_out_times", sales.iter().map(|sale| sale.sold_out_at))
    .execute(&mut conn);
    let (rows, items) = join(rows, items).await;
    rows?;
    items
}

/// A whole row of `seckill_items`, which Postgres reads from JSON by the names of its columns.
#[derive(Debug, Serialize)]
struct ItemRow {
    seckill_id: SaleId,
    item: i32,
    #[serde(flatten)]
    other_columns: Item,
}

fn item_rows(sales: &[Sale]) -> Json<Vec<ItemRow>> {
    let mut rows = Vec::new();
    for sale in sales {
        for (position, item) in (0..).zip(&sale.items) {
            rows.push(ItemRow { seckill_id: sale.id, item: position, other_columns: item.clone() });
        }
    }
    Json(rows)
}

async fn insert_items(mut conn: &Conn, sale: &Sale) -> Result<()> {
    statement(
        "INSERT INTO seckill_items SELECT * FROM jsonb_populate_recordset(NULL::seckill_items, $items)",
    )
    .bind("items", item_rows(std::slice::from_ref(sale)))
    .execute(&mut conn)
    .await?;
    Ok(())
}

/// Writes the counters of the items that have changed. The condition on `$sale_ids` is redundant,
/// but lets Postgres use the index.
async fn update_item_counters(mut conn: &Conn, sales: &[Sale]) -> Result<()> {
    statement(
        "UPDATE seckill_items AS stored SET
             total = new.total, ordered = new.ordered, returned = new.returned, sold = new.sold,
             entry_count = new.entry_count, units_drawn_for = new.units_drawn_for,
             winner_count = new.winner_count, last_winner_rank = new.last_winner_rank,
             last_winner_units = new.last_winner_units, owed_to_winners = new.owed_to_winners,
             ordered_by_entrants = new.ordered_by_entrants, entrants_waiting = new.entrants_waiting,
             last_served_rank = new.last_served_rank
         FROM jsonb_populate_recordset(NULL::seckill_items, $items) AS new
         WHERE stored.seckill_id = ANY ((SELECT $sale_ids::uuid[])::uuid[])
           AND (stored.seckill_id, stored.item) = (new.seckill_id, new.item)
           AND stored IS DISTINCT FROM new",
    )
    .bind("items", item_rows(sales))
    .bind_each("sale_ids", sales.iter().map(|sale| sale.id))
    .execute(&mut conn)
    .await?;
    Ok(())
}
