//! An export: rows of typed cells, as a CSV file or a workbook.
//!
//! A file is made as it is downloaded, one batch of rows at a time. It holds no database connection
//! or thread between batches, so a long file or a slow client cannot tie one up.

use futures_util::{
    Stream, StreamExt, TryStreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use tokio::task::spawn_blocking;

use crate::common::{
    error::{Error, Result},
    spreadsheet::{BYTE_ORDER_MARK, Cell, Sheet},
    workbook::{Layout, Writer},
};

pub const BATCH_SIZE: usize = 250;

pub type Row = Vec<Cell>;
type Batches = BoxStream<'static, Result<Vec<Row>>>;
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

/// Begins a file of the batches that `read` gives.
///
/// A workbook's rows are read twice. The first reading finds its [`Layout`], and so refuses rows
/// that do not fit before a byte is sent.
pub async fn of<Read>(
    format: Format,
    header: &[&str],
    read: impl Fn() -> Read,
) -> Result<ExportFile>
where
    Read: Stream<Item = Result<Vec<Row>>> + Send + 'static,
{
    let chunks = match format {
        Format::Csv => csv_chunks(header, read().boxed())?,
        Format::Xlsx => {
            let layout = layout_of(header, read().boxed()).await?;
            workbook_chunks(Writer::new(&layout)?, read().boxed())
        }
    };
    let chunks = chunks.inspect_err(|error| tracing::warn!(%error, "an export was cut short"));
    Ok(ExportFile { format, chunks: chunks.boxed() })
}

/// Makes a whole file at once, of rows that are in memory already.
pub fn at_once(
    format: Format,
    header: &[&str],
    mut rows: impl Iterator<Item = Row> + Clone,
) -> Result<Vec<u8>> {
    match format {
        Format::Csv => {
            let mut sheet = Sheet::new(header)?;
            rows.try_for_each(|row| sheet.row(row))?;
            sheet.finish()
        }
        Format::Xlsx => {
            let mut layout = Layout::new(header);
            rows.clone().try_for_each(|row| layout.fit(&row))?;
            let mut writer = Writer::new(&layout)?;
            rows.try_for_each(|row| writer.row(row))?;
            writer.finish()
        }
    }
}

fn csv_chunks(header: &[&str], batches: Batches) -> Result<Chunks> {
    let start = [BYTE_ORDER_MARK, &Sheet::new(header)?.finish_part()?].concat();
    let rest = batches.map(|rows| {
        let mut sheet = Sheet::continued();
        rows?.into_iter().try_for_each(|row| sheet.row(row))?;
        sheet.finish_part()
    });
    Ok(stream::once(ready(Ok(start))).chain(rest).boxed())
}

async fn layout_of(header: &[&str], mut batches: Batches) -> Result<Layout> {
    let mut layout = Layout::new(header);
    while let Some(rows) = batches.try_next().await? {
        rows.iter().try_for_each(|row| layout.fit(row))?;
    }
    Ok(layout)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_workbook_of_too_many_rows_is_refused_before_it_begins() {
        let endless = || stream::repeat_with(|| Ok(vec![vec![Cell::from(1)]]));
        let Err(Error::User(refusals)) = of(Format::Xlsx, &["units"], endless).await else {
            panic!("the rows were not refused");
        };
        assert_eq!(refusals[0].field.as_deref(), Some("format"));
    }
}
