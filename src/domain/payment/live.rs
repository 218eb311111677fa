//! Tracks whether the shop takes real money through Stripe. Once it does, Stripe's test-mode events
//! are ignored, so that a test card cannot pay for an order.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::provider::stripe;
use crate::{
    common::error::Result,
    infra::db::{Db, prelude::*, schema::live_providers},
};

pub struct LiveMode {
    db: Db,
    /// A shop that is live stays live, so Postgres need not be asked once this is set.
    known_live: AtomicBool,
}

impl LiveMode {
    /// `declared_live` says that the operator has configured the shop as live.
    pub fn new(db: &Db, declared_live: bool) -> Self {
        Self { db: db.clone(), known_live: declared_live.into() }
    }

    pub async fn is_live(&self) -> Result<bool> {
        if self.known_live.load(Relaxed) {
            return Ok(true);
        }
        let row = diesel::dsl::exists(live_providers::table.find(stripe::NAME));
        Ok(diesel::select(row).get_result(&mut self.db.conn().await?).await?)
    }

    /// Records that a live payment has arrived, which makes the shop live permanently.
    pub async fn note_live_payment(&self) -> Result<()> {
        if !self.known_live.load(Relaxed) {
            let row = live_providers::provider.eq(stripe::NAME);
            let insert = diesel::insert_into(live_providers::table).values(row);
            insert.on_conflict_do_nothing().execute(&mut self.db.conn().await?).await?;
            self.known_live.store(true, Relaxed);
        }
        Ok(())
    }
}
