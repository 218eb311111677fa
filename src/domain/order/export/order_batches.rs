//! Reads the orders that a filter selects, for the files whose rows are made from whole orders.

use futures_util::Stream;

use crate::{
    common::{
        error::Result,
        export_file::{BATCH_SIZE, Row, RowBatch, in_batches},
    },
    domain::order::{
        Filter, Order,
        read::{self, OrderKey},
    },
    infra::db::{
        Db,
        page::{Direction, PageRequest},
    },
};

/// Makes one order's rows.
type RowsOf = fn(&Order) -> Result<Vec<Row>>;

pub fn of(db: Db, filter: Filter, rows_of: RowsOf) -> impl Stream<Item = Result<Vec<Row>>> {
    in_batches(move |after| read_orders(db.clone(), filter.clone(), rows_of, after))
}

async fn read_orders(
    db: Db,
    filter: Filter,
    rows_of: RowsOf,
    after: Option<OrderKey>,
) -> Result<RowBatch<OrderKey>> {
    let mut conn = db.conn().await?;
    let request = PageRequest::batch(BATCH_SIZE, after);
    let keys =
        read::sort_keys(&mut conn, filter.rows(), &filter, &request, Direction::Ascending).await?;
    let ids: Vec<_> = keys.iter().map(|(_, id)| *id).collect();
    let mut rows = Vec::new();
    for order in read::load_for_reading(&mut conn, &ids).await? {
        rows.extend(rows_of(&order)?);
    }
    Ok(RowBatch { rows, last_key: keys.last().copied() })
}
