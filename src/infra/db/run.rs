//! Runs queries: diesel-async's `RunQueryDsl`, with boxed futures and a span for each.
//!
//! The type of an unboxed future spells out its whole query, and the compiler proves it `Send`
//! again for every caller up the chain. The allocation costs little beside a round trip.

use diesel::QueryResult;
use diesel_async::{
    AsyncConnectionCore, RunQueryDsl,
    methods::{ExecuteDsl, LoadQuery},
};
use futures_util::future::BoxFuture;

use super::spans::traced;

pub trait Run<C: AsyncConnectionCore>: RunQueryDsl<C> {
    /// Returns the number of rows affected.
    fn execute<'a>(self, conn: &'a mut C) -> BoxFuture<'a, QueryResult<usize>>
    where
        Self: ExecuteDsl<C> + 'a,
    {
        traced(Box::pin(RunQueryDsl::execute(self, conn)))
    }

    fn load<'a, Row: Send + 'a>(self, conn: &'a mut C) -> BoxFuture<'a, QueryResult<Vec<Row>>>
    where
        Self: LoadQuery<'a, C, Row> + 'a,
    {
        traced(Box::pin(RunQueryDsl::load(self, conn)))
    }

    fn get_result<'a, Row: Send + 'a>(self, conn: &'a mut C) -> BoxFuture<'a, QueryResult<Row>>
    where
        Self: LoadQuery<'a, C, Row> + 'a,
    {
        traced(Box::pin(RunQueryDsl::get_result(self, conn)))
    }
}

impl<Query: RunQueryDsl<C>, C: AsyncConnectionCore> Run<C> for Query {}
