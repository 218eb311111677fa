//! The result of a search, as a condition that any filter of orders can have.
//!
//! A rare name is quickest to read from the index, which yields every match in no useful order. A
//! common one is quickest to find by going through the list, since a page soon fills. Postgres
//! guesses badly which is which, so [`Matches::find`] looks, and each statement here allows only one
//! plan.

use diesel::{
    BoxableExpression,
    dsl::sql,
    pg::Pg,
    sql_types::{Array, Bool, Text, Uuid},
};

use crate::{
    common::{error::Result, ids::OrderId},
    infra::db::{Conn, prelude::*, schema::orders, statement},
};

/// Among a million orders, both ways take about as long for this many matches if another filter
/// passes one order in twenty. Such a filter slows only the way through the list.
const MANY_MATCHES: i64 = 6_000;
/// The matches are spread thickly enough to fill a page soon if a sample of the latest orders has
/// some of them. Otherwise the list might be read for years before the first one.
const SAMPLE_SIZE: i64 = 5_000;
const MATCHES_IN_SAMPLE: i64 = 5;

#[derive(Clone, PartialEq)]
pub struct Matches {
    pub(super) ids: Vec<OrderId>,
    /// The query for further matches, if those are too many to name.
    pub(super) common_query: Option<String>,
    /// This is false while some orders wait to be indexed, after an upgrade or a rush.
    pub is_complete: bool,
}

impl Matches {
    pub fn only(ids: Vec<OrderId>) -> Self {
        Self { ids, common_query: None, is_complete: true }
    }

    /// The orders in `ids`, and those whose terms match `query`.
    pub(super) async fn find(
        conn: &mut Conn,
        mut ids: Vec<OrderId>,
        query: String,
    ) -> Result<Self> {
        let mut indexed = from_index(conn, &query, Some(MANY_MATCHES)).await?;
        if indexed.len() as i64 == MANY_MATCHES {
            if is_common_lately(conn, &query).await? {
                return Ok(Self { common_query: Some(query), ..Self::only(ids) });
            }
            indexed = from_index(conn, &query, None).await?;
        }
        ids.extend(indexed);
        Ok(Self::only(ids))
    }

    pub fn condition(self) -> Box<dyn BoxableExpression<orders::table, Pg, SqlType = Bool>> {
        match self.common_query {
            // The subquery hides how many ids there are, so they are looked up and not scanned for.
            None => Box::new(
                sql("orders.id = ANY (ARRAY(SELECT unnest(")
                    .bind::<Array<Uuid>, _>(self.ids)
                    .sql(")))"),
            ),
            Some(query) => Box::new(
                sql("(orders.id = ANY (")
                    .bind::<Array<Uuid>, _>(self.ids)
                    .sql(") OR (SELECT terms @@ (SELECT ")
                    .bind::<Text, _>(query)
                    .sql("::tsquery) FROM order_search WHERE order_id = orders.id))"),
            ),
        }
    }
}

/// The planner sees neither the query nor the limit, or it would scan the table in the hope of
/// meeting the limit early.
async fn from_index(conn: &mut Conn, query: &str, limit: Option<i64>) -> Result<Vec<OrderId>> {
    let matches = statement(
        "WITH matches AS MATERIALIZED (
             SELECT order_id FROM order_search WHERE terms @@ (SELECT $query::text::tsquery)
         )
         SELECT order_id FROM matches LIMIT $limit",
    )
    .bind("query", query.to_owned())
    .bind("limit", limit);
    Ok(matches.returns::<Uuid>().load(conn).await?)
}

async fn is_common_lately(conn: &mut Conn, query: &str) -> Result<bool> {
    let is_common = statement(
        "SELECT count(*) = $wanted FROM (
             SELECT FROM (SELECT id FROM orders ORDER BY created_at DESC LIMIT $sample_size) AS latest
             WHERE (SELECT terms @@ (SELECT $query::text::tsquery) FROM order_search WHERE order_id = id)
             LIMIT $wanted
         ) AS matches",
    )
    .bind("query", query.to_owned())
    .bind("sample_size", SAMPLE_SIZE)
    .bind("wanted", MATCHES_IN_SAMPLE);
    Ok(is_common.returns::<Bool>().get_result(conn).await?)
}
