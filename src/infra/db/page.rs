//! Keyset paging: a cursor is the sort key of the last item that the client saw.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{DateTime, Utc};
use diesel::{
    AppearsOnTable, Expression, QueryResult,
    expression::{AsExpression, ValidGrouping},
    pg::Pg,
    query_builder::{AstPass, QueryFragment, QueryId},
    sql_types::{Bool, SingleValue, Timestamptz},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::common::{
    error::{Error, Result},
    time::Timestamp,
};

pub const DEFAULT_SIZE: i32 = 20;
pub const MAX_SIZE: i32 = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PageRequest<Key> {
    size: usize,
    /// The sort key of the last item of the page before. The first page has none.
    pub after: Option<Key>,
}

#[derive(Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_next: bool,
    pub end_cursor: Option<String>,
}

impl<T> Page<T> {
    /// The same place in the list, with other items, such as those that these keys name.
    pub fn with_items<Other>(self, items: Vec<Other>) -> Page<Other> {
        Page { items, has_next: self.has_next, end_cursor: self.end_cursor }
    }
}

impl<Key: Serialize + DeserializeOwned> PageRequest<Key> {
    /// Checks a client's `first` and `after` arguments.
    pub fn new(first: Option<i32>, after: Option<&str>) -> Result<Self> {
        let size = first.unwrap_or(DEFAULT_SIZE);
        if !(0..=MAX_SIZE).contains(&size) {
            return Err(Error::BadRequest(format!(
                "first must be from 0 to {MAX_SIZE}, not {size}."
            )));
        }
        Ok(Self { size: size as usize, after: after.map(decode_cursor).transpose()? })
    }

    /// Requests a page of any size, for internal code that iterates over a whole list.
    pub fn batch(size: usize, after: Option<Key>) -> Self {
        Self { size, after }
    }

    /// The `LIMIT` for the query: one row more than the page holds, to learn whether another
    /// follows.
    pub fn limit(&self) -> i64 {
        self.size as i64 + 1
    }

    /// Makes a page of the rows that a query with [`Self::limit`] found. `key` gives an item's sort
    /// key.
    pub fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> Key) -> Result<Page<T>> {
        let has_next = items.len() > self.size;
        items.truncate(self.size);
        let end_cursor = items.last().map(|last| encode_cursor(&key(last))).transpose()?;
        Ok(Page { items, has_next, end_cursor })
    }
}

pub fn encode_cursor(key: &impl Serialize) -> Result<String> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(key)?))
}

fn decode_cursor<Key: DeserializeOwned>(cursor: &str) -> Result<Key> {
    let not_a_cursor = || Error::BadRequest("after is not a cursor of this list.".into());
    let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).map_err(|_| not_a_cursor())?;
    // Postgres refuses text with a NUL, and no real key has one.
    let escaped_nul = br"\u0000";
    if json.windows(escaped_nul.len()).any(|window| window == escaped_nul) {
        return Err(not_a_cursor());
    }
    serde_json::from_slice(&json).map_err(|_| not_a_cursor())
}

/// The sort key of a list that runs by time. The id orders the rows that share a time. It is a
/// tuple because cursors that clients hold encode it as a JSON array.
pub type TimeKey<Id> = (Timestamp, Id);

#[derive(Clone, Copy)]
pub enum Direction {
    Ascending,
    Descending,
}

/// A [`TimeKey`] as the parameters of a query.
type BoundKey<Id, Column> = (
    <DateTime<Utc> as AsExpression<Timestamptz>>::Expression,
    <Id as AsExpression<<Column as Expression>::SqlType>>::Expression,
);
type PastKey<TimeColumn, IdColumn, Id> = PastCursor<(TimeColumn, IdColumn), BoundKey<Id, IdColumn>>;

impl<Id: Clone> PageRequest<TimeKey<Id>> {
    /// The SQL condition that a row comes after the cursor, in a list that is sorted by `columns`.
    /// Returns `None` for the first page.
    pub fn past_cursor<TimeColumn, IdColumn>(
        &self,
        columns: (TimeColumn, IdColumn),
        direction: Direction,
    ) -> Option<PastKey<TimeColumn, IdColumn, Id>>
    where
        IdColumn: Expression<SqlType: SingleValue>,
        Id: AsExpression<IdColumn::SqlType>,
    {
        let (Timestamp(at), id) = self.after.clone()?;
        let cursor = (AsExpression::<Timestamptz>::as_expression(at), id.as_expression());
        Some(PastCursor { columns, cursor, direction })
    }
}

/// The row comparison `(a, b) > (x, y)`, which diesel's query builder lacks. Postgres can answer it
/// from an index on `(a, b)`.
pub struct PastCursor<Columns, Cursor> {
    columns: Columns,
    cursor: Cursor,
    direction: Direction,
}

impl<Columns: QueryFragment<Pg>, Cursor: QueryFragment<Pg>> QueryFragment<Pg>
    for PastCursor<Columns, Cursor>
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        out.push_sql("(");
        self.columns.walk_ast(out.reborrow())?;
        out.push_sql(match self.direction {
            Direction::Ascending => ") > (",
            Direction::Descending => ") < (",
        });
        self.cursor.walk_ast(out.reborrow())?;
        out.push_sql(")");
        Ok(())
    }
}

impl<Columns, Cursor> Expression for PastCursor<Columns, Cursor> {
    type SqlType = Bool;
}

impl<Table, Columns: AppearsOnTable<Table>, Cursor> AppearsOnTable<Table>
    for PastCursor<Columns, Cursor>
{
}

impl<Columns: ValidGrouping<()>, Cursor> ValidGrouping<()> for PastCursor<Columns, Cursor> {
    type IsAggregate = Columns::IsAggregate;
}

impl<Columns, Cursor> QueryId for PastCursor<Columns, Cursor> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}
