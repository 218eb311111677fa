//! Checks the shop as Postgres shows it: whether its instances are well, and no work is stuck.

use std::collections::BTreeSet;

use super::Findings;
use crate::{
    common::{error::Result, money::Currency},
    domain::{
        cart::guest_budget::{SMALL_CARTS_FROM, WARN_FROM},
        event::{FailingEvent, Webhook},
        shop::check_currency,
    },
    infra::{
        db::Db,
        queue::{DeadLetter, QueueDepth},
    },
    ops::{
        backlog::TOO_OLD,
        instances::{BudgetUse, Instance, Role},
        webhook,
    },
};

/// A shop whose database has this version's tables, and its instances as they were listed.
pub struct StoredShop<'a> {
    pub db: &'a Db,
    pub instances: &'a [Instance],
}

impl StoredShop<'_> {
    pub fn running_instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| !instance.is_silent())
    }
}

pub async fn check(
    findings: &mut Findings,
    shop: &StoredShop<'_>,
    currency: Currency,
) -> Result<()> {
    if let Err(error) = check_currency(shop.db, currency).await {
        findings.fix(error.to_string());
    }
    check_roles(findings, shop);
    check_guest_budget(findings, shop);
    check_instances(findings, shop);
    if Webhook::find(shop.db).await?.is_some() && !webhook::is_served(shop.instances) {
        findings.fix(webhook::UNSERVED);
    }
    check_stuck_work(findings, shop.db).await
}

async fn check_stuck_work(findings: &mut Findings, db: &Db) -> Result<()> {
    let dead_letters = DeadLetter::count(db).await?.count;
    if dead_letters == 0 {
        findings.ok("There are no dead letters.");
    } else {
        findings
            .fix(format!("Dead letters: {dead_letters}. Retry or discard them at /admin/queues."));
    }
    let waited = QueueDepth::in_outbox(db).await?.age;
    if waited <= TOO_OLD {
        findings.ok("The outbox is moving.");
    } else {
        let seconds = waited.as_secs();
        findings.fix(format!("A message has waited {seconds} s in the outbox. See /admin/queues."));
    }
    let failing = FailingEvent::count(db).await?.count;
    if failing > 0 {
        findings
            .warn(format!("Events that the webhook has not taken: {failing}. See /admin/queues."));
    }
    Ok(())
}

fn check_roles(findings: &mut Findings, shop: &StoredShop<'_>) {
    if shop.running_instances().next().is_none() {
        findings.fix("No instance is running.");
        return;
    }
    for (job, role) in [("answer requests", Role::Api), ("run the workers", Role::Workers)] {
        let does_job = |instance: &&Instance| [role, Role::All].contains(&instance.report.role);
        match shop.running_instances().filter(does_job).count() {
            0 => findings.fix(format!("No instance has a RUSHCART_ROLE to {job}.")),
            1 => findings
                .warn(format!("Only one instance can {job}, so its crash would stop the drop.")),
            several => findings.ok(format!("{several} instances {job}.")),
        }
    }
}

fn check_instances(findings: &mut Findings, shop: &StoredShop<'_>) {
    let silent = shop.instances.iter().filter(|instance| instance.is_silent());
    for Instance { name, last_heard, .. } in silent {
        findings.warn(format!("Instance {name} has been silent for {} s.", last_heard.as_secs()));
    }
    let mut versions = BTreeSet::new();
    for Instance { name, report, .. } in shop.running_instances() {
        versions.insert(report.version.as_str());
        for server in &report.unreachable {
            findings.fix(format!("Instance {name} cannot use {server}."));
        }
    }
    if versions.len() > 1 {
        let versions = Vec::from_iter(versions).join(", ");
        findings.warn(format!("The instances run different versions: {versions}."));
    }
}

fn check_guest_budget(findings: &mut Findings, shop: &StoredShop<'_>) {
    let reported = shop.running_instances().filter_map(|instance| instance.report.guest_budget);
    let Some(BudgetUse { percent, budget_mebibytes }) = reported.max_by_key(|used| used.percent)
    else {
        return;
    };
    let figures = format!("Guest carts have used {percent}% of their {budget_mebibytes} MiB.");
    let advice = format!("{figures} Give Redis more memory, or raise RUSHCART_GUEST_BUDGET_MIB.");
    match f64::from(percent) / 100.0 {
        SMALL_CARTS_FROM.. => findings.fix(advice),
        WARN_FROM.. => findings.warn(advice),
        _ => findings.ok(figures),
    }
}
