//! Plain SQL for what diesel's query builder cannot say, such as `UPDATE … FROM unnest(…)`.
//!
//! Unlike `diesel::sql_query`, a statement is prepared once for each connection, and its parameters
//! have names, in lower case and underscores. Its rows are read by their columns' names, into a
//! struct that derives `QueryableByName`.
//!
//! ```text
//! statement("SELECT sku, on_hand FROM products WHERE sku = ANY ($skus)")
//!     .bind_each("skus", skus)
//!     .load::<Level>(conn)
//! ```

use std::marker::PhantomData;

use chrono::{DateTime, Utc};
use diesel::{
    QueryResult,
    pg::Pg,
    query_builder::{AstPass, Query, QueryFragment, QueryId},
    serialize::ToSql,
    sql_types::{self, HasSqlType, Untyped},
};
use uuid::Uuid;

use crate::common::{
    ids::{CustomerId, MergeId, OrderId, PaymentId, SaleId, Sku},
    money::{Amount, Currency},
};

pub fn statement(text: &'static str) -> Statement {
    Statement { text, parameters: Vec::new(), row: PhantomData }
}

pub struct Statement<Row = Untyped> {
    text: &'static str,
    parameters: Vec<Parameter>,
    row: PhantomData<fn() -> Row>,
}

struct Parameter {
    name: &'static str,
    value: Box<dyn QueryFragment<Pg> + Send + Sync>,
}

impl Statement {
    /// Binds `value` to every occurrence of `$name` in the SQL.
    pub fn bind<T>(mut self, name: &'static str, value: T) -> Self
    where
        T: Param + ToSql<T::Sql, Pg> + Send + Sync + 'static,
        Pg: HasSqlType<T::Sql>,
    {
        self.parameters.push(Parameter { name, value: Box::new(Bound(value)) });
        self
    }

    /// Binds one column of a batch as an array.
    pub fn bind_each<T: Param>(
        self,
        name: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Self
    where
        Vec<T>: ToSql<sql_types::Array<T::Sql>, Pg> + Send + Sync + 'static,
        Pg: HasSqlType<sql_types::Array<T::Sql>>,
    {
        self.bind(name, Vec::from_iter(values))
    }

    /// Names the SQL type of a statement's only column, so that its rows need no struct.
    pub fn returns<Column>(self) -> Statement<Column> {
        Statement { text: self.text, parameters: self.parameters, row: PhantomData }
    }
}

impl<Row> QueryFragment<Pg> for Statement<Row> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        // Bit `n` is set once parameter `n` has been used. A bit mask avoids an allocation, which
        // matters because diesel calls this several times for each query.
        let mut used = 0_u64;
        let mut parts = self.text.split('$');
        out.push_sql(parts.next().unwrap_or_default());
        for part in parts {
            let rest =
                part.trim_start_matches(|char: char| char.is_ascii_lowercase() || char == '_');
            let name = &part[..part.len() - rest.len()];
            if name.is_empty() {
                // This dollar sign is the SQL's own, as in the JSON path `$[*]`.
                out.push_sql("$");
                out.push_sql(rest);
                continue;
            }
            let mut parameters = self.parameters.iter().enumerate();
            let found = parameters.find(|(_, parameter)| parameter.name == name);
            let (position, parameter) = found.ok_or_else(|| self.mismatch(name, "has no value"))?;
            parameter.value.walk_ast(out.reborrow())?;
            out.push_sql(rest);
            used |= 1 << position;
        }
        match self.parameters.get(used.trailing_ones() as usize) {
            Some(unused) => Err(self.mismatch(unused.name, "is not used")),
            None => Ok(()),
        }
    }
}

impl<Row> Statement<Row> {
    fn mismatch(&self, name: &str, fault: &str) -> diesel::result::Error {
        diesel::result::Error::QueryBuilderError(
            format!("${name} {fault} in: {}", self.text).into(),
        )
    }
}

impl<Row> QueryId for Statement<Row> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Row> Query for Statement<Row> {
    type SqlType = Row;
}

impl<Row> diesel::query_dsl::RunQueryDslSupport for Statement<Row> {}

struct Bound<T>(T);

impl<T: Param + ToSql<T::Sql, Pg>> QueryFragment<Pg> for Bound<T>
where
    Pg: HasSqlType<T::Sql>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        out.push_bind_param::<T::Sql, T>(&self.0)
    }
}

/// A Rust type with one obvious SQL type.
pub trait Param {
    type Sql: 'static;
}

macro_rules! params {
    ($($rust:ty => $sql:ident),*) => {
        $(impl Param for $rust { type Sql = sql_types::$sql; })*
    };
}

params!(
    bool => Bool, i32 => Integer, i64 => BigInt, f64 => Double, String => Text, &'static str => Text,
    Uuid => Uuid, DateTime<Utc> => Timestamptz, Amount => BigInt, Sku => Text,
    Currency => Text,
    CustomerId => Uuid, MergeId => Uuid, OrderId => Uuid, PaymentId => Uuid, SaleId => Uuid
);

impl<T> Param for super::Json<T> {
    type Sql = sql_types::Jsonb;
}

impl<T: Param> Param for Option<T> {
    type Sql = sql_types::Nullable<T::Sql>;
}

impl<T: Param> Param for Vec<T> {
    type Sql = sql_types::Array<T::Sql>;
}

#[cfg(test)]
mod tests {
    use diesel::{pg::PgQueryBuilder, query_builder::QueryBuilder};

    use super::*;

    fn sql_of(statement: Statement) -> QueryResult<String> {
        let mut builder = PgQueryBuilder::new();
        statement.to_sql(&mut builder, &Pg)?;
        Ok(builder.finish())
    }

    #[test]
    fn a_parameter_is_found_by_its_whole_name_wherever_it_stands() {
        let query =
            statement("SHOW $id_list::int, $id, ($id), '$[*]'").bind("id", 1).bind("id_list", 2);
        assert_eq!(sql_of(query).unwrap(), "SHOW $1::int, $2, ($3), '$[*]'");
    }

    #[test]
    fn a_statement_with_too_few_or_too_many_values_does_not_run() {
        let too_few = statement("SHOW $low, $high").bind("low", 1);
        assert!(sql_of(too_few).unwrap_err().to_string().contains("$high has no value"));
        let too_many = statement("SHOW $low").bind("low", 1).bind("high", 2);
        assert!(sql_of(too_many).unwrap_err().to_string().contains("$high is not used"));
    }
}
