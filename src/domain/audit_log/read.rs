//! Reads the audit log.

use chrono::{DateTime, Utc};
use diesel::{dsl::sql, pg::Pg, sql_types::Bool};

use super::{Action, Via};
use crate::{
    common::error::Result,
    infra::db::{
        Db,
        page::{Page, PageRequest},
        prelude::*,
        schema::audit_log,
    },
};

/// How many of the newest matching entries [`latest`] searches.
const MAX_SEARCHED: i64 = 200;

#[derive(Queryable, Selectable)]
#[diesel(table_name = audit_log)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub via: Via,
    pub actor: String,
    pub action: Action,
    pub subject: String,
    /// This is a [`Loggable`](super::Loggable) value as JSON.
    pub detail: serde_json::Value,
}

/// An entry must meet each condition that is set. Where a condition is a list, any one of its
/// values will do.
#[derive(Clone, Default)]
pub struct Filter {
    pub via: Option<Via>,
    pub actor: Option<String>,
    pub actions: Vec<Action>,
    pub except_actions: Vec<Action>,
    pub subjects: Vec<String>,
}

impl Filter {
    pub fn about(subject: impl ToString, actions: &[Action]) -> Self {
        Self { subjects: vec![subject.to_string()], actions: actions.into(), ..Self::default() }
    }

    fn newest_first(self) -> audit_log::BoxedQuery<'static, Pg> {
        // The raw `true` stops diesel from caching the prepared statement. Postgres then plans each
        // query anew, which matters because the best index depends on the values.
        let mut query =
            audit_log::table.filter(sql::<Bool>("true")).order(audit_log::id.desc()).into_boxed();
        if let Some(via) = self.via {
            query = query.filter(audit_log::via.eq(via));
        }
        if let Some(actor) = self.actor {
            query = query.filter(audit_log::actor.eq(actor));
        }
        if !self.except_actions.is_empty() {
            query = query.filter(audit_log::action.ne_all(self.except_actions));
        }
        // Use `=` for a single value. Postgres can then read an index in sorted order, which it
        // cannot do for `= ANY`.
        query = match self.actions[..] {
            [] => query,
            [only] => query.filter(audit_log::action.eq(only)),
            _ => query.filter(audit_log::action.eq_any(self.actions)),
        };
        match &self.subjects[..] {
            [] => query,
            [only] => query.filter(audit_log::subject.eq(only.clone())),
            // Sorting by `id + 0` stops Postgres from scanning the whole log in primary key order.
            // It looks up these subjects' entries instead, and then sorts them.
            _ => query
                .filter(audit_log::subject.eq_any(self.subjects))
                .order((audit_log::id + 0_i64).desc()),
        }
    }
}

/// Lists entries, the newest first.
pub async fn page(db: &Db, filter: Filter, request: PageRequest<i64>) -> Result<Page<AuditEntry>> {
    let rest = filter.newest_first().filter(audit_log::id.lt(request.after.unwrap_or(i64::MAX)));
    let query = rest.limit(request.limit()).select(AuditEntry::as_select());
    let found: Vec<AuditEntry> = query.load(&mut db.conn().await?).await?;
    request.page(found, |entry| entry.id)
}

/// Returns the newest of the filter's entries for which `is_wanted` holds.
pub async fn latest(
    db: &Db,
    filter: Filter,
    is_wanted: impl Fn(&AuditEntry) -> bool,
) -> Result<Option<AuditEntry>> {
    let query = filter.newest_first().limit(MAX_SEARCHED).select(AuditEntry::as_select());
    let found: Vec<AuditEntry> = query.load(&mut db.conn().await?).await?;
    Ok(found.into_iter().find(is_wanted))
}
