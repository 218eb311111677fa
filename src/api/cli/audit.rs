//! `rushcart audit`: runs the consistency checks, and fails if any of them finds a violation.

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::{Result, ensure};

use super::OpenShop;
use crate::ops::consistency;

#[derive(clap::Args)]
pub struct Args {
    /// Print the violations as a JSON array
    #[arg(long)]
    json: bool,

    /// How long work in flight gets to finish before it counts as a violation
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    #[arg(default_value = humantime::format_duration(consistency::GRACE_PERIOD).to_string())]
    patience: Duration,
}

pub async fn run(Args { json, patience }: Args, shop: impl OpenShop) -> Result<()> {
    ensure!(patience <= Duration::from_secs(3_600), "--patience: at most 1h");
    let shop = shop.await?;
    let violations = consistency::run_with_grace(&shop, patience).await?;
    let mut out = stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string_pretty(&violations)?)?;
    } else if violations.is_empty() {
        writeln!(out, "The audit is clean.")?;
    } else {
        violations.iter().try_for_each(|violation| writeln!(out, "{violation}"))?;
    }
    ensure!(violations.is_empty(), "violations found: {}", violations.len());
    Ok(())
}
