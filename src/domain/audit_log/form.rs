//! One sending of a dashboard form.
//!
//! Every change writes an entry in its own transaction, and the form is recorded with that entry.
//! So no form makes two changes, whatever its action is, and the dashboard learns from here whether
//! it made one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Entry;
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
    /// `None` for a form that may act again and again, as a download does.
    id: Option<String>,
    /// A hash of what was sent.
    fingerprint: String,
    has_logged: AtomicBool,
}

impl SentForm {
    pub fn new(id: Option<String>, fingerprint: String) -> Self {
        Self { id, fingerprint, has_logged: false.into() }
    }

    /// Whether it changed anything, provided that its action succeeded.
    pub fn has_logged(&self) -> bool {
        self.has_logged.load(Relaxed)
    }

    /// The last entry that it left, if it has been sent before with the same values.
    pub async fn first_outcome(&self, db: &Db) -> Result<Option<Entry>> {
        let Some(id) = &self.id else { return Ok(None) };
        let mut conn = db.conn().await?;
        let same = sent_forms::table.find(id).filter(sent_forms::fingerprint.eq(&self.fingerprint));
        let entry_id = same.select(sent_forms::entry_id).get_result::<i64>(&mut conn).await;
        let Some(entry_id) = entry_id.optional()? else { return Ok(None) };
        let entry = audit_log::table.find(entry_id).select(Entry::as_select());
        Ok(entry.get_result(&mut conn).await.optional()?)
    }

    /// Fails if another sending has made a change, and waits for one that is about to.
    pub(super) async fn record(&self, conn: &mut Conn, entry_id: i64) -> Result<()> {
        if let Some(id) = &self.id {
            let rows = statement(
                "INSERT INTO sent_forms (id, fingerprint, entry_id) VALUES (?, ?, ?)
                 ON CONFLICT (id) DO UPDATE SET entry_id = excluded.entry_id WHERE ?",
            )
            .bind_next(id.clone())
            .bind_next(self.fingerprint.clone())
            .bind_next(entry_id)
            .bind_next(self.has_logged())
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
