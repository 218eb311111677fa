//! Warns at start-up of server settings under which the shop could lose what it has acknowledged.
//! These are the items of the checklist that do not change from one minute to the next.

use std::sync::Arc;

use super::checklist::{self, Finding, Findings, Level};
use crate::{common::error::Result, infra::Infra};

pub async fn postgres(infra: Arc<Infra>) -> Result<()> {
    let mut findings = Findings::default();
    checklist::postgres::check_durability(&mut findings, &infra.db).await?;
    log("Postgres", &findings);
    Ok(())
}

pub async fn redis(infra: Arc<Infra>) -> Result<()> {
    let mut findings = Findings::default();
    let info = redis::cmd("INFO").query_async(&mut infra.redis.conn()).await;
    checklist::redis::check_settings(&mut findings, info)?;
    log("Redis", &findings);
    Ok(())
}

fn log(server: &str, findings: &Findings) {
    for Finding { level, text } in findings.iter() {
        match level {
            Level::Ok => {}
            Level::Unknown => tracing::info!("{server}: {text}"),
            Level::Warning | Level::Fix => tracing::warn!("{server}: {text}"),
        }
    }
}
