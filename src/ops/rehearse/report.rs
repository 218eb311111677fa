//! What a rehearsal found, as text or as JSON.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::Serialize;

use super::{
    api::{NO_ANSWER, Tally},
    draw::{DrawSummary, SealSummary},
    plan::Plan,
    rush::RushSummary,
    timings::Timings,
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
    #[serde(flatten)]
    timings: Timings,
    outcomes: BTreeMap<String, u64>,
}

impl From<Tally> for Operation {
    fn from(Tally { microseconds, outcomes }: Tally) -> Self {
        Self {
            requests: microseconds.len(),
            timings: Timings::of_microseconds(&microseconds),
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

    /// Why the rehearsal has failed, in sentences. It has passed if there are none.
    pub fn failures(&self) -> Vec<String> {
        let RushSummary { lost_orders, draw, watchers, .. } = &self.seckill;
        let mut failures = Vec::new();
        if !self.violations.is_empty() {
            failures.push("The audit found violations.".into());
        }
        if draw.as_ref().is_some_and(|draw| draw.fault.is_some()) {
            failures.push("The draw failed the check.".into());
        }
        if *lost_orders > 0 {
            failures.push(format!("{lost_orders} winners paid in time, and lost their orders."));
        }
        failures.extend(watchers.iter().flat_map(|watchers| watchers.failures()));
        failures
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
        for (name, Operation { requests, timings, outcomes }) in &self.operations {
            let Timings { p50_ms, p99_ms, max_ms } = timings;
            let outcomes: Vec<_> =
                outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
            writeln!(
                f,
                "{name:<20} {requests:>8} {p50_ms:>8.1} {p99_ms:>8.1} {max_ms:>8.1}  {}",
                outcomes.join(", ")
            )?;
        }
        writeln!(f, "\n{seckill}")?;
        if let Some(watchers) = &seckill.watchers {
            writeln!(f, "\n{watchers}")?;
        }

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
        if self.violations.is_empty() {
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
        if let Some(payments) = &self.payments {
            write!(f, "\nThe winners' payments took {payments}.")?;
        }
        if let Some(SealSummary { seconds_to_seal, seconds_to_draw, late }) = self.seal {
            write!(
                f,
                "\nThe list was sealed {seconds_to_seal:.1} s after the start, and the draw was \
                 made {seconds_to_draw:.1} s after its round."
            )?;
            if late {
                write!(f, " The seal was late, so give such a draw more sealSeconds.")?;
            }
        }
        let Some(DrawSummary { entries, fault }) = &self.draw else { return Ok(()) };
        match fault {
            None => write!(f, "\nThe draw of {entries} entries is verified."),
            Some(fault) => write!(f, "\nThe draw of {entries} entries failed the check. {fault}"),
        }
    }
}
