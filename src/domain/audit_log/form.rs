//! Makes a dashboard form act once, however often it is sent.
//!
//! Every change writes an entry in its own transaction, and the form is recorded with that entry.
//! So no form makes two changes, whatever its action is, and the dashboard learns from here whether
//! it made one.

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

pub struct SentForm {
    /// This is `None` for a form that may act again and again, as a download does.
    id: Option<String>,
    /// The fingerprint is a hash of the values that were sent.
    fingerprint: String,
    has_logged: AtomicBool,
}

impl SentForm {
    pub fn new(id: Option<String>, fingerprint: String) -> Self {
        Self { id, fingerprint, has_logged: false.into() }
    }

    /// Whether this sending changed anything, provided that its action succeeded.
    pub fn has_logged(&self) -> bool {
        self.has_logged.load(Relaxed)
    }

    /// Returns the last entry that the form left, if it has been sent before with the same values.
    pub async fn entry_of_first_sending(&self, db: &Db) -> Result<Option<AuditEntry>> {
        let Some(id) = &self.id else { return Ok(None) };
        let mut conn = db.conn().await?;
        let same = sent_forms::table.find(id).filter(sent_forms::fingerprint.eq(&self.fingerprint));
        let entry_id = same.select(sent_forms::entry_id).get_result::<i64>(&mut conn).await;
        let Some(entry_id) = entry_id.optional()? else { return Ok(None) };
        let entry = audit_log::table.find(entry_id).select(AuditEntry::as_select());
        Ok(entry.get_result(&mut conn).await.optional()?)
    }

    /// Notes that the form has written an entry. This fails if another sending of the form has made
    /// a change, and first waits for one that is about to.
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
