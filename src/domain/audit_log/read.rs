//! Reads the audit log.

use chrono::{DateTime, Utc};
use diesel::{
    dsl::sql,
    pg::Pg,
    sql_types::{Bool, Text},
};

use super::{Action, Via};
use crate::{
    common::error::Result,
    infra::db::{
        Db,
        page::{Page, PageRequest},
        prelude::*,
        schema::audit_log,
        statement,
    },
};

/// How many of the newest matching entries [`latest`] searches.
const MAX_SEARCHED: i64 = 200;

/// The order's number in an entry about an event. Earlier releases stored it in a sentence.
const ORDER_OF_EVENT: &str =
    "coalesce(detail ->> 'order_number', split_part(detail ->> 'text', ' of order ', 2))";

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
    pub actors: Option<Vec<String>>,
    pub actions: Vec<Action>,
    pub except_actions: Vec<Action>,
    pub subjects: Vec<String>,
    /// Widens `subjects` to the events about the orders whose numbers are among them.
    pub with_orders_events: bool,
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
        if !self.except_actions.is_empty() {
            query = query.filter(audit_log::action.ne_all(self.except_actions));
        }
        // Use `=` for a single value. Postgres can then read an index in sorted order, which it
        // cannot do for `= ANY`.
        query = match self.actors.as_deref() {
            None => query,
            Some([only]) => query.filter(audit_log::actor.eq(only.clone())),
            Some(actors) => query.filter(audit_log::actor.eq_any(actors.to_vec())),
        };
        query = match self.actions[..] {
            [] => query,
            [only] => query.filter(audit_log::action.eq(only)),
            _ => query.filter(audit_log::action.eq_any(self.actions)),
        };
        match &self.subjects[..] {
            [] => query,
            [only] if !self.with_orders_events => query.filter(audit_log::subject.eq(only.clone())),
            subjects => {
                let is_about_them = audit_log::subject.eq_any(subjects.to_vec());
                // Sorting by `id + 0` stops Postgres from scanning the whole log in primary key
                // order. It looks up these subjects' entries instead, and then sorts them.
                let query = query.order((audit_log::id + 0_i64).desc());
                if !self.with_orders_events {
                    return query.filter(is_about_them);
                }
                // Staff act on few events, so the index of actions narrows this enough.
                let is_about_their_events = audit_log::action
                    .eq_any(Action::ABOUT_EVENTS)
                    .and(sql::<Text>(ORDER_OF_EVENT).eq_any(subjects.to_vec()));
                query.filter(is_about_them.or(is_about_their_events))
            }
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

/// The actors whose name is `text` in any case or, if there are none, whose name contains it.
pub async fn actors_matching(db: &Db, text: &str) -> Result<Vec<String>> {
    // This skips through the index from each name to the next, and so reads one entry of each.
    let all = statement(
        "WITH RECURSIVE actors (name) AS (
             SELECT min(actor) FROM audit_log
             UNION ALL SELECT (SELECT min(actor) FROM audit_log WHERE actor > name)
             FROM actors WHERE name IS NOT NULL
         )
         SELECT name FROM actors WHERE name IS NOT NULL",
    );
    let mut names: Vec<String> = all.returns::<Text>().load(&mut db.conn().await?).await?;
    let text = text.to_lowercase();
    names.retain(|name| name.to_lowercase().contains(&text));
    if names.iter().any(|name| name.to_lowercase() == text) {
        names.retain(|name| name.to_lowercase() == text);
    }
    Ok(names)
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
