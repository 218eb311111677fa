//! Gives each statement a span, with its SQL and without its parameters.
//!
//! Diesel tells a connection's instrumentation of each statement, but not which of several
//! pipelined ones has finished. It does so while that statement's future is being polled, so a
//! task-local carries the SQL to the right span.

use std::sync::{Arc, OnceLock};

use diesel::{QueryResult, connection::InstrumentationEvent, result::Error};
use futures_util::future::BoxFuture;

use crate::infra::trace::{KeyValue, Span, SpanKind, Traces, describe};

tokio::task_local! {
    static SQL: Arc<OnceLock<String>>;
}

/// The instrumentation of a connection. It must never read `StartQuery`, which prints the values of
/// the parameters too.
pub(super) fn note_sql(event: InstrumentationEvent<'_>) {
    if let InstrumentationEvent::FinishQuery { query, .. } = event {
        SQL.try_with(|sql| sql.set(query.to_string())).ok();
    }
}

pub(super) fn traced<'a, T: 'a>(
    statement: BoxFuture<'a, QueryResult<T>>,
) -> BoxFuture<'a, QueryResult<T>> {
    if Traces::current().is_empty() {
        return statement;
    }
    Box::pin(async move {
        let span = start("Postgres");
        let sql = Arc::new(OnceLock::new());
        let result = SQL.scope(sql.clone(), statement).await;
        finish(span, sql.get(), result.as_ref().err());
        result
    })
}

pub(super) fn start(name: &'static str) -> Span {
    Span::start(|| {
        describe(SpanKind::Client, name, [KeyValue::new("db.system.name", "postgresql")])
    })
}

fn finish(mut span: Span, sql: Option<&String>, error: Option<&Error>) {
    if let Some(sql) = sql {
        let first_word =
            sql.split(|char: char| !char.is_alphabetic()).find(|word| !word.is_empty());
        span.rename(&format!("Postgres {}", first_word.unwrap_or_default()));
        span.set("db.query.text", Arc::<str>::from(sql.as_str()));
    }
    // Diesel's other errors, such as `NotFound`, follow a statement that succeeded.
    if let Some(Error::DatabaseError(_, details)) = error {
        match details.sqlstate() {
            Some(state) => span.fail(state.as_str()),
            None => span.fail("connection"),
        }
    }
}
