//! Locks on things that have no row, and the choice between waiting for a lock and skipping it.

use std::collections::{BTreeSet, HashSet};

use diesel::sql_types::Text;

use super::{Conn, Tx, prelude::*, statement};
use crate::common::error::Result;

/// What to do about something that another transaction has locked.
#[derive(Clone, Copy, PartialEq)]
pub enum Locking {
    Wait,
    /// Leave it out of the result, as `SKIP LOCKED` does.
    Skip,
}

impl Tx {
    /// Waits for an advisory lock, and holds it until the transaction ends.
    pub async fn lock_name(&mut self, name: String) -> Result<()> {
        lock_names(self, BTreeSet::from([name]), Locking::Wait).await.map(drop)
    }
}

/// Takes an advisory lock for each name until the transaction on `conn` ends, and returns the names
/// that it locked. Every caller takes them in sorted order, so two callers cannot deadlock.
pub async fn lock_names(
    mut conn: &Conn,
    names: BTreeSet<String>,
    locking: Locking,
) -> Result<HashSet<String>> {
    if names.is_empty() {
        return Ok(HashSet::new());
    }
    let sql = match locking {
        Locking::Wait => {
            "SELECT name FROM unnest($names::text[]) AS name
             WHERE pg_advisory_xact_lock(hashtextextended(name, 0)) IS NOT NULL"
        }
        Locking::Skip => {
            "SELECT name FROM unnest($names::text[]) AS name
             WHERE pg_try_advisory_xact_lock(hashtextextended(name, 0))"
        }
    };
    let locked: Vec<String> =
        statement(sql).bind_each("names", names).returns::<Text>().load(&mut conn).await?;
    Ok(HashSet::from_iter(locked))
}
