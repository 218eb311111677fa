//! Rules about the source that the compiler cannot check: who imports whom, whether the SQL and
//! diesel's schema fit the database, whether every way in has a scope and a benchmark, and whether
//! the manual's tables are complete.

mod benchmarks;
mod clock;
mod layers;
mod manual;
mod migrations;
mod schema;
pub mod scopes;
pub mod source;
mod statements;

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{} problems:\n{}\n", problems.len(), problems.join("\n"));
}
