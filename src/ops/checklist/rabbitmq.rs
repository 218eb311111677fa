//! Checks RabbitMQ's nodes, alarms and permissions, and that workers consume from each queue.

use strum::VariantArray;

use super::Findings;
use crate::{
    common::error::Result,
    infra::queue::{Broker, Probe, Publishing, Queue},
};

pub async fn check(findings: &mut Findings, broker: &Broker) -> Result<()> {
    let mut reached = Vec::new();
    for node in broker.probe_nodes().await {
        let address = node.address;
        match node.probe {
            Ok(probe) => {
                findings.ok(format!("{address} answers."));
                reached.push(probe);
            }
            Err(error) => findings.fix(format!("AMQP_URL: {address}: {error}")),
        }
    }
    // Queues, permissions and alarms are the whole cluster's, so one node can speak for it.
    if let Some(probe) = reached.first() {
        check_queues(findings, probe).await?;
        match probe.publishing().await? {
            Publishing::Allowed => findings.ok("It takes messages, and has no alarm."),
            Publishing::Blocked => findings.fix("A memory or disk alarm blocks all publishing."),
            Publishing::Refused { exchange, error } => {
                findings.fix(format!(
                    "Publishing failed. Check the write permission on {exchange}. {error}"
                ));
            }
        }
    }
    for probe in reached {
        probe.close().await;
    }
    Ok(())
}

async fn check_queues(findings: &mut Findings, probe: &Probe<'_>) -> Result<()> {
    let mut existing = Vec::new();
    let mut unserved = Vec::new();
    for &queue in Queue::VARIANTS {
        let consumers = probe.consumers(queue).await?;
        if consumers.is_some() {
            existing.push(queue);
        }
        if consumers.unwrap_or(0) == 0 {
            unserved.push(queue.name());
        }
    }
    if unserved.is_empty() {
        findings.ok("Workers consume from every queue.");
    } else {
        findings.fix(format!(
            "No worker consumes from {}. Run an instance with RUSHCART_ROLE all or workers, as a \
             user with the configure and read permissions.",
            unserved.join(", ")
        ));
    }

    if existing.is_empty() {
        findings.unknown("the configure permission", "no queue exists yet.");
        return Ok(());
    }
    for queue in existing {
        if let Err(error) = probe.redeclare(queue).await {
            findings.fix(format!("An instance could not declare {}. {error}", queue.name()));
            return Ok(());
        }
    }
    findings.ok("An instance may declare the queues.");
    Ok(())
}
