//! A CSV file that is made as it is downloaded, one batch of rows at a time.
//!
//! It holds no database connection between batches, so a long file or a slow client cannot tie one
//! up.

use futures_util::{
    Stream, StreamExt, TryStreamExt,
    future::ready,
    stream::{self, BoxStream},
};

use crate::common::{
    error::{Error, Result},
    spreadsheet::{BYTE_ORDER_MARK, Cell, Sheet},
};

pub const BATCH_SIZE: usize = 250;

pub type Row = Vec<Cell>;
/// A stream of the file's chunks. If it yields an error, the file is incomplete.
pub type ExportFile = BoxStream<'static, Result<Vec<u8>>>;

/// Builds a CSV file from a header and batches of rows.
pub fn of(
    header: &[&str],
    batches: impl Stream<Item = Result<Vec<Row>>> + Send + 'static,
) -> Result<ExportFile> {
    let start = [BYTE_ORDER_MARK, &Sheet::new(header)?.finish_part()?].concat();
    let rest = batches.map(|rows| as_csv(rows?));
    let rest = rest.inspect_err(|error| tracing::warn!(%error, "an export was cut short"));
    Ok(stream::once(ready(Ok(start))).chain(rest).boxed())
}

fn as_csv(rows: Vec<Row>) -> Result<Vec<u8>> {
    let mut sheet = Sheet::continued();
    for row in rows {
        sheet.row(row)?;
    }
    sheet.finish_part()
}

/// A column of a file that has one row for each `T`.
pub struct Column<T> {
    pub name: &'static str,
    pub cell: fn(&T) -> Cell,
}

pub const fn column<T>(name: &'static str, cell: fn(&T) -> Cell) -> Column<T> {
    Column { name, cell }
}

/// One cell that lists several items.
pub fn joined<T>(items: &[T], text: impl Fn(&T) -> String) -> Cell {
    items.iter().map(text).collect::<Vec<_>>().join("; ").into()
}

pub struct RowBatch<Key> {
    pub rows: Vec<Row>,
    /// The sort key of the last row, or `None` if the list has ended.
    pub last_key: Option<Key>,
}

/// Reads a whole list. `read_after` reads the rows that follow a key, or the first rows for `None`.
pub fn in_batches<Key, Read>(
    mut read_after: impl FnMut(Option<Key>) -> Read,
) -> impl Stream<Item = Result<Vec<Row>>>
where
    Read: Future<Output = Result<RowBatch<Key>>>,
{
    stream::try_unfold(None, move |after| {
        let batch = read_after(after);
        async move {
            let RowBatch { rows, last_key } = batch.await?;
            Ok::<_, Error>(last_key.map(|key| (rows, Some(key))))
        }
    })
}
