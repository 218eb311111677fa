//! An export: rows of typed cells, as a CSV file or a workbook.
//!
//! A file is made as it is downloaded, one batch of rows at a time. Batches are read a little ahead,
//! in tasks that end whether or not the client goes on. So a long file or a slow client ties up no
//! database connection or thread.

use futures_util::{
    StreamExt, TryStreamExt,
    future::{BoxFuture, ready},
    stream::{self, BoxStream},
};
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

use crate::common::{
    error::{Error, Result},
    spreadsheet::{BYTE_ORDER_MARK, Cell, Sheet},
    workbook::{Layout, Writer, check_row_count},
};

pub const BATCH_SIZE: usize = 250;
/// A workbook's columns are made wide enough for this many of its first rows.
const ROWS_FOR_LAYOUT: usize = 1_000;

pub type Row = Vec<Cell>;
pub type Batches = BoxStream<'static, Result<Vec<Row>>>;
type Chunks = BoxStream<'static, Result<Vec<u8>>>;

/// A format displays as the extension of its files.
#[derive(Clone, Copy, Default, PartialEq, strum::Display, strum::EnumString, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    #[default]
    Csv,
    Xlsx,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }
    }
}

pub struct ExportFile {
    pub format: Format,
    /// If this yields an error, the file is incomplete.
    pub chunks: Chunks,
}

impl ExportFile {
    /// Leaves out the mark with which a CSV file begins, since some scripts cannot read it. Excel
    /// needs it unless the file is all ASCII.
    pub fn without_byte_order_mark(self) -> Self {
        let is_kept = |chunk: &Vec<u8>| ready(chunk != BYTE_ORDER_MARK);
        match self.format {
            Format::Csv => Self { chunks: self.chunks.try_filter(is_kept).boxed(), ..self },
            Format::Xlsx => self,
        }
    }
}

/// Begins a file of these batches.
///
/// `row_count` is awaited only for a long workbook, so that one which cannot fit is refused before a
/// byte is sent. It may be too high, as long as that number of rows would fit too.
pub async fn of(
    format: Format,
    header: &[&str],
    batches: Batches,
    row_count: impl Future<Output = Result<i64>>,
) -> Result<ExportFile> {
    let chunks = match format {
        Format::Csv => csv_chunks(header, batches)?,
        Format::Xlsx => begin_workbook(header, batches, row_count).await?,
    };
    let chunks = chunks.inspect_err(|error| tracing::warn!(%error, "an export was cut short"));
    Ok(ExportFile { format, chunks: chunks.boxed() })
}

/// The `row_count` of a list for which SQL can give only an upper bound. The list is read to count
/// it only if that many rows would not fit.
pub async fn count_rows(at_most: i64, mut batches: Batches) -> Result<i64> {
    if check_row_count(at_most).is_ok() {
        return Ok(at_most);
    }
    let mut count = 0;
    while check_row_count(count).is_ok()
        && let Some(rows) = batches.try_next().await?
    {
        count += rows.len() as i64;
    }
    Ok(count)
}

fn csv_chunks(header: &[&str], batches: Batches) -> Result<Chunks> {
    let start = [BYTE_ORDER_MARK.to_vec(), Sheet::new(header)?.finish()?];
    let rest = batches.map(|rows| {
        let mut sheet = Sheet::continued();
        rows?.into_iter().try_for_each(|row| sheet.row(row))?;
        sheet.finish()
    });
    Ok(stream::iter(start.map(Ok)).chain(rest).boxed())
}

async fn begin_workbook(
    header: &[&str],
    batches: Batches,
    row_count: impl Future<Output = Result<i64>>,
) -> Result<Chunks> {
    let mut batches = batches.fuse();
    let mut first_rows = Vec::new();
    while first_rows.len() < ROWS_FOR_LAYOUT
        && let Some(rows) = batches.try_next().await?
    {
        first_rows.extend(rows);
    }
    let mut layout = Layout::of(header, &first_rows);
    if !batches.is_done() {
        check_row_count(row_count.await?)?;
        layout.leave_room();
    }
    let batches = stream::once(ready(Ok(first_rows))).chain(batches);
    Ok(workbook_chunks(Writer::new(&layout)?, batches.boxed()))
}

/// A workbook that has been sent in part.
struct Unfinished {
    writer: Writer,
    batches: Batches,
}

fn workbook_chunks(writer: Writer, batches: Batches) -> Chunks {
    let next_chunk = |unfinished: Option<Unfinished>| async move {
        let Some(Unfinished { mut writer, mut batches }) = unfinished else { return Ok(None) };
        let rows = batches.try_next().await?;
        // Compressing takes a while, so it is done off the threads that serve requests.
        let write = move || -> Result<_> {
            let Some(rows) = rows else { return Ok((writer.finish()?, None)) };
            rows.into_iter().try_for_each(|row| writer.row(row))?;
            Ok((writer.take_part(), Some(Unfinished { writer, batches })))
        };
        spawn_blocking(write).await?.map(Some)
    };
    stream::try_unfold(Some(Unfinished { writer, batches }), next_chunk).boxed()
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

pub struct RowBatch<Key, Item = Row> {
    pub rows: Vec<Item>,
    /// The sort key of the last row, or `None` if the list has ended.
    pub last_key: Option<Key>,
}

/// Reads a whole list. `read_after` reads the rows that follow a key, or the first rows for `None`.
/// Each batch is read while the one before it is being used.
pub fn in_batches<Key, Item, Read>(
    mut read_after: impl FnMut(Option<Key>) -> Read + Send + 'static,
) -> BoxStream<'static, Result<Vec<Item>>>
where
    Key: Send + 'static,
    Item: Send + 'static,
    Read: Future<Output = Result<RowBatch<Key, Item>>> + Send + 'static,
{
    let begin = move |after| in_background(read_after(after));
    stream::try_unfold((begin, None), |(mut begin, begun)| async move {
        let reading: Reading<RowBatch<Key, Item>> = begun.unwrap_or_else(|| begin(None));
        let RowBatch { rows, last_key } = reading.await?;
        let Some(last_key) = last_key else { return Ok::<_, Error>(None) };
        let next = begin(Some(last_key));
        Ok(Some((rows, (begin, Some(next)))))
    })
    .boxed()
}

type Reading<T> = BoxFuture<'static, Result<T>>;

/// Starts `read` in a task, which goes on while its result is not awaited, and ends if that is
/// dropped.
pub fn in_background<T: Send + 'static>(
    read: impl Future<Output = Result<T>> + Send + 'static,
) -> Reading<T> {
    let task = AbortOnDropHandle::new(tokio::spawn(read));
    Box::pin(async { task.await? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch() -> Result<Vec<Row>> {
        Ok(vec![vec![Cell::from(1)]])
    }

    #[tokio::test]
    async fn a_workbook_of_too_many_rows_is_refused_before_it_begins() {
        let endless = || stream::repeat_with(batch).boxed();
        let row_count = count_rows(i64::MAX, endless());
        let Err(Error::User(refusals)) = of(Format::Xlsx, &["units"], endless(), row_count).await
        else {
            panic!("the rows were not refused");
        };
        assert_eq!(refusals[0].field.as_deref(), Some("format"));
    }

    #[tokio::test]
    async fn rows_are_read_to_count_them_only_if_their_upper_bound_does_not_fit() {
        let three = || stream::repeat_with(batch).take(3).boxed();
        assert_eq!(count_rows(1_048_575, three()).await.unwrap(), 1_048_575);
        assert_eq!(count_rows(1_048_576, three()).await.unwrap(), 3);
    }
}
