//! What a rehearsal found, as text or as JSON.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::Serialize;

use super::{
    api::{NO_ANSWER, Tally},
    draw::DrawSummary,
    plan::Plan,
    rush::RushSummary,
    waitlists::ItemStock,
};
use crate::ops::consistency::Violation;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RehearsalReport {
    shoppers: u32,
    instances: usize,
    seconds: f64,
    requests: u64,
    operations: BTreeMap<&'static str, Operation>,
    seckill: RushSummary,
    violations: Vec<Violation>,
}

/// The figures for all requests of one root field.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Operation {
    requests: u64,
    p50_ms: f64,
    p99_ms: f64,
    max_ms: f64,
    outcomes: BTreeMap<String, u64>,
}

impl From<Tally> for Operation {
    fn from(Tally { microseconds, outcomes }: Tally) -> Self {
        let quantile_ms = |quantile| microseconds.value_at_quantile(quantile) as f64 / 1000.0;
        Self {
            requests: microseconds.len(),
            p50_ms: quantile_ms(0.5),
            p99_ms: quantile_ms(0.99),
            max_ms: quantile_ms(1.0),
            outcomes,
        }
    }
}

impl RehearsalReport {
    pub(super) fn new(
        plan: &Plan,
        instances: usize,
        took: Duration,
        tallies: BTreeMap<&'static str, Tally>,
        seckill: RushSummary,
    ) -> Self {
        let operations: BTreeMap<_, Operation> =
            tallies.into_iter().map(|(name, tally)| (name, tally.into())).collect();
        let requests = operations.values().map(|operation| operation.requests).sum();
        Self {
            shoppers: plan.shoppers,
            instances,
            seconds: took.as_secs_f64(),
            requests,
            operations,
            seckill,
            violations: Vec::new(),
        }
    }

    pub(super) fn with_violations(self, violations: Vec<Violation>) -> Self {
        Self { violations, ..self }
    }

    pub fn is_clean(&self) -> bool {
        self.violations.is_empty()
    }

    pub fn draw_fault(&self) -> Option<&str> {
        self.seckill.draw.as_ref()?.fault.as_deref()
    }

    fn requests_ending_in(&self, outcome: &str) -> u64 {
        self.operations.values().filter_map(|operation| operation.outcomes.get(outcome)).sum()
    }
}

impl fmt::Display for RehearsalReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shoppers, seconds, requests, seckill, .. } = self;
        writeln!(f, "{shoppers} shoppers made {requests} requests in {seconds:.1} s.\n")?;
        writeln!(
            f,
            "{:<20} {:>8} {:>8} {:>8} {:>8}  Outcomes",
            "Operation", "Requests", "p50 ms", "p99 ms", "max ms"
        )?;
        for (name, Operation { requests, p50_ms, p99_ms, max_ms, outcomes }) in &self.operations {
            let outcomes: Vec<_> =
                outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
            writeln!(
                f,
                "{name:<20} {requests:>8} {p50_ms:>8.1} {p99_ms:>8.1} {max_ms:>8.1}  {}",
                outcomes.join(", ")
            )?;
        }
        writeln!(f, "\n{seckill}")?;

        if self.requests_ending_in("RATE_LIMITED") > 0 {
            writeln!(
                f,
                "\nThe whole crowd shares one address, and met its rate limits.\n\
                 Run the shop with RUSHCART_RATE_LIMITS=false to lift them."
            )?;
        }
        let retried = self.requests_ending_in("UNAVAILABLE") + self.requests_ending_in(NO_ANSWER);
        if retried > 0 {
            writeln!(f, "\n{retried} requests were shed or not answered, and were tried again.")?;
        }
        if self.is_clean() {
            return writeln!(f, "\nThe audit is clean.");
        }
        writeln!(f, "\nThe audit found violations:")?;
        self.violations.iter().try_for_each(|violation| writeln!(f, "  {violation}"))
    }
}

impl fmt::Display for RushSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { units, sold, orders, walked_away, paid_late, attempts_per_second, .. } = self;
        writeln!(f, "The rush ran at {attempts_per_second:.0} attempts a second.")?;
        if let Some(seconds) = self.seconds_to_all_orders {
            writeln!(f, "The first {units} winners had their orders after {seconds:.2} s.")?;
        }
        write!(f, "{sold} of {units} units were sold. ")?;
        write!(f, "Of {orders} winners, {walked_away} never paid and {paid_late} paid too late.")?;
        if self.items.len() > 1 {
            for ItemStock { sku, units, sold, .. } in &self.items {
                write!(f, "\n  {sku}: {sold} of {units}")?;
            }
        }
        let Some(DrawSummary { entries, fault }) = &self.draw else { return Ok(()) };
        match fault {
            None => write!(f, "\nThe draw of {entries} entries is verified."),
            Some(fault) => write!(f, "\nThe draw of {entries} entries failed the check. {fault}"),
        }
    }
}
