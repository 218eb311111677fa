//! The shop as Postgres shows it: its instances and work that is stuck.

use std::collections::BTreeSet;

use super::Findings;
use crate::{
    common::{error::Result, money::Currency},
    domain::{
        cart::guest_budget::{SMALL_CARTS_FROM, WARN_FROM},
        event::Failing,
        shop::check_currency,
    },
    infra::{
        db::Db,
        queue::{DeadLetter, QueueDepth},
    },
    ops::{
        backlog::TOO_OLD,
        instances::{self, BudgetUse, Instance, Role},
    },
};

pub async fn check(findings: &mut Findings, db: &Db, currency: Currency) -> Result<()> {
    if let Err(error) = check_currency(db, currency).await {
        findings.fix(error.to_string());
    }
    running(findings, instances::list(db).await?);

    let dead_letters = DeadLetter::count(db).await?.count;
    findings.require(
        dead_letters == 0,
        "There are no dead letters.",
        format!("Dead letters: {dead_letters}. Retry or discard them at /admin/queues."),
    );
    let waited = QueueDepth::in_outbox(db).await?.age;
    findings.require(
        waited <= TOO_OLD,
        "The outbox is moving.",
        format!("A message has waited {} s in the outbox. See /admin/queues.", waited.as_secs()),
    );
    let failing = Failing::count(db).await?.count;
    if failing > 0 {
        findings
            .warn(format!("Events that the webhook has not taken: {failing}. See /admin/queues."));
    }
    Ok(())
}

fn running(findings: &mut Findings, listed: Vec<Instance>) {
    let (silent, running): (Vec<_>, Vec<_>) = listed.into_iter().partition(Instance::is_silent);
    if running.is_empty() {
        findings.fix("No instance is running.");
    } else if running.iter().any(|one| one.report.role.is_none()) {
        findings.unknown("the instances' roles", "Rushcart 0.1 does not report its own");
    } else {
        for (job, idle) in [("answer requests", Role::Workers), ("run the workers", Role::Api)] {
            match running.iter().filter(|one| one.report.role != Some(idle)).count() {
                0 => findings.fix(format!("No instance has a RUSHCART_ROLE to {job}.")),
                1 => findings.warn(format!(
                    "Only one instance can {job}, so its crash would stop the drop."
                )),
                several => findings.ok(format!("{several} instances {job}.")),
            }
        }
    }
    guest_budget(findings, &running);
    for Instance { name, last_heard, .. } in silent {
        findings.warn(format!("Instance {name} has been silent for {} s.", last_heard.as_secs()));
    }
    for Instance { name, report, .. } in &running {
        for server in &report.unreachable {
            findings.fix(format!("Instance {name} cannot use {server}."));
        }
    }
    let versions = BTreeSet::from_iter(running.iter().map(|one| one.report.version.as_str()));
    if versions.len() > 1 {
        let versions = Vec::from_iter(versions).join(", ");
        findings.warn(format!("The instances run different versions: {versions}."));
    }
}

fn guest_budget(findings: &mut Findings, running: &[Instance]) {
    let reported = running.iter().filter_map(|one| one.report.guest_budget);
    let Some(BudgetUse { percent, of_mebibytes }) = reported.max_by_key(|used| used.percent) else {
        return;
    };
    let figures = format!("Guest carts have used {percent}% of their {of_mebibytes} MiB.");
    let advice = format!("{figures} Give Redis more memory, or raise RUSHCART_GUEST_BUDGET_MIB.");
    match f64::from(percent) / 100.0 {
        SMALL_CARTS_FROM.. => findings.fix(advice),
        WARN_FROM.. => findings.warn(advice),
        _ => findings.ok(figures),
    }
}
