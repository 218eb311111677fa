//! A subquery in plain SQL, as one column of a query that diesel builds.
//!
//! Unlike `diesel::dsl::sql`, it lets the query be prepared once for each connection.

use diesel::{
    AppearsOnTable, Expression, QueryResult, SelectableExpression,
    expression::{ValidGrouping, is_aggregate},
    pg::Pg,
    query_builder::{AstPass, QueryFragment, QueryId},
    sql_types,
};

/// SQL of the type `json`, in parts that are written one after the other. It may name the tables of
/// the query around it.
#[derive(Clone, Copy)]
pub struct JsonSubquery(pub &'static [&'static str]);

impl QueryFragment<Pg> for JsonSubquery {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        for part in self.0 {
            out.push_sql(part);
        }
        Ok(())
    }
}

impl Expression for JsonSubquery {
    type SqlType = sql_types::Json;
}

impl<Table> AppearsOnTable<Table> for JsonSubquery {}

impl<Table> SelectableExpression<Table> for JsonSubquery {}

impl<Grouping> ValidGrouping<Grouping> for JsonSubquery {
    type IsAggregate = is_aggregate::Never;
}

impl QueryId for JsonSubquery {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}
