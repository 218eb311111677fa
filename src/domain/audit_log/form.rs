//! Makes a dashboard form take effect only once, however often it is submitted.
//!
//! Every change writes an audit entry in the change's transaction, and the form's id is stored in
//! `sent_forms` along with that entry. A second submission conflicts with that row and rolls back.
//! This works for every action, and also tells the dashboard whether a submission changed anything.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::AuditEntry;
use crate::{
    common::error::Result,
    infra::db::{
        Conn, Db, idempotency,
        prelude::*,
        schema::{audit_log, sent_forms},
        statement,
    },
};

/// One submission of a dashboard form.
pub struct SentForm {
    /// The form's id, or `None` for a form that may be submitted repeatedly, such as a download.
    id: Option<String>,
    /// A hash of the submitted values.
    fingerprint: String,
    has_logged: AtomicBool,
}

impl SentForm {
    pub fn new(id: Option<String>, fingerprint: String) -> Self {
        Self { id, fingerprint, has_logged: false.into() }
    }

    /// Whether this submission has written an audit entry. If the action succeeded, that means that
    /// it changed something.
    pub fn has_logged(&self) -> bool {
        self.has_logged.load(Relaxed)
    }

    /// If the form was submitted before with the same values, returns the last audit entry that the
    /// earlier submission wrote.
    pub async fn entry_of_first_sending(&self, db: &Db) -> Result<Option<AuditEntry>> {
        let Some(id) = &self.id else { return Ok(None) };
        let mut conn = db.conn().await?;
        let same = sent_forms::table.find(id).filter(sent_forms::fingerprint.eq(&self.fingerprint));
        let entry_id = same.select(sent_forms::entry_id).get_result::<i64>(&mut conn).await;
        let Some(entry_id) = entry_id.optional()? else { return Ok(None) };
        let entry = audit_log::table.find(entry_id).select(AuditEntry::as_select());
        Ok(entry.get_result(&mut conn).await.optional()?)
    }

    /// Records that this submission has written an entry. Fails if another submission of the same
    /// form has made a change. If that submission is still uncommitted, this waits for its outcome.
    pub(super) async fn record(&self, conn: &mut Conn, entry_id: i64) -> Result<()> {
        if let Some(id) = &self.id {
            let rows = statement(
                "INSERT INTO sent_forms (id, fingerprint, entry_id) VALUES ($id, $fingerprint, $entry_id)
                 ON CONFLICT (id) DO UPDATE SET entry_id = excluded.entry_id WHERE $is_this_sending",
            )
            .bind("id", id.clone())
            .bind("fingerprint", self.fingerprint.clone())
            .bind("entry_id", entry_id)
            .bind("is_this_sending", self.has_logged())
            .execute(conn)
            .await?;
            if rows == 0 {
                return Err(idempotency::reused().into());
            }
        }
        self.has_logged.store(true, Relaxed);
        Ok(())
    }
}
