//! Reads the orders that a filter selects, for the files whose rows are made from whole orders.

use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};

use super::{lines, orders, to_ship};
use crate::{
    common::{
        error::Result,
        export_file::{BATCH_SIZE, Batches, Row, RowBatch, count_rows, in_background, in_batches},
        ids::OrderId,
    },
    domain::order::{
        Filter, Order,
        read::{self, OrderKey},
    },
    infra::db::{
        Db,
        page::{Direction, PageRequest},
        prelude::*,
        schema::{self, order_lines},
    },
};

/// With two batches on their way, Postgres reads one while the other is turned into rows.
const BATCHES_AT_ONCE: usize = 2;

/// What a file has a row for.
#[derive(Clone, Copy)]
pub enum OrderFile {
    Orders,
    Lines,
    /// The lines that are due.
    ToShip,
}

impl OrderFile {
    /// Describes the file for the audit log.
    pub(super) fn description(self, filter: &Filter) -> String {
        match self {
            Self::Orders => format!("Orders: {filter}."),
            Self::Lines => format!("Order lines. Orders: {filter}."),
            Self::ToShip => format!("Lines to ship. Orders: {filter}."),
        }
    }

    pub(super) fn header(self) -> Vec<&'static str> {
        match self {
            Self::Orders => orders::header(),
            Self::Lines => lines::HEADER.into(),
            Self::ToShip => to_ship::HEADER.into(),
        }
    }

    pub(super) fn batches(self, db: &Db, filter: &Filter) -> Batches {
        let db = db.clone();
        id_batches(db.clone(), filter.clone())
            .map_ok(move |ids| in_background(self.read_rows(db.clone(), ids)))
            .try_buffered(BATCHES_AT_ONCE)
            .boxed()
    }

    pub(super) async fn row_count(self, db: &Db, filter: &Filter) -> Result<i64> {
        match self {
            Self::Orders => Ok(filter.rows().count().get_result(&mut db.conn().await?).await?),
            Self::Lines => count_lines(db, filter).await,
            Self::ToShip => {
                count_rows(count_lines(db, filter).await?, self.batches(db, filter)).await
            }
        }
    }

    async fn read_rows(self, db: Db, ids: Vec<OrderId>) -> Result<Vec<Row>> {
        let found = read::load_for_reading(&mut *db.conn().await?, &ids).await?;
        let mut rows = Vec::new();
        for order in found {
            rows.extend(self.rows_of(&order)?);
        }
        Ok(rows)
    }

    fn rows_of(self, order: &Order) -> Result<Vec<Row>> {
        match self {
            Self::Orders => Ok(vec![orders::row(order)]),
            Self::Lines => lines::rows(order),
            Self::ToShip => Ok(to_ship::rows(order)),
        }
    }
}

fn id_batches(db: Db, filter: Filter) -> BoxStream<'static, Result<Vec<OrderId>>> {
    in_batches(move |after| read_ids(db.clone(), filter.clone(), after))
}

async fn read_ids(
    db: Db,
    filter: Filter,
    after: Option<OrderKey>,
) -> Result<RowBatch<OrderKey, OrderId>> {
    let mut conn = db.conn().await?;
    let request = PageRequest::batch(BATCH_SIZE, after);
    let keys =
        read::sort_keys(&mut conn, filter.rows(), &filter, &request, Direction::Ascending).await?;
    Ok(RowBatch { rows: keys.iter().map(|(_, id)| *id).collect(), last_key: keys.last().copied() })
}

async fn count_lines(db: &Db, filter: &Filter) -> Result<i64> {
    let order_ids = filter.rows().select(schema::orders::id);
    let lines = order_lines::table.filter(order_lines::order_id.eq_any(order_ids));
    Ok(lines.count().get_result(&mut db.conn().await?).await?)
}
