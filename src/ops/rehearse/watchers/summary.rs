//! What the watchers heard, and how late.

use std::{collections::BTreeMap, fmt, time::Instant};

use serde::Serialize;

use super::{obstacle::Obstacle, watcher::Heard};
use crate::ops::rehearse::timings::Timings;

/// The shop means every watcher to have the latest state within this time.
const PROMISED_DELAY_MS: f64 = 2_000.0;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WatchSummary {
    planned: usize,
    /// How many had a first answer to both of their subscriptions.
    connected: usize,
    reconnections: u32,
    gave_up: BTreeMap<Obstacle, usize>,
    ended_subscriptions: usize,
    /// How many listened to the end, and never heard of the sale's end or of their own order.
    left_behind: usize,
    /// The time from the answer to `seckillEnd` until a watcher heard of it.
    last_state_delay: Option<Timings>,
    /// How much later a winner heard of their order than polling their ticket showed it.
    order_delay: Option<Timings>,
}

impl WatchSummary {
    /// Each watcher comes with the time at which polling showed their order, if they won.
    pub(super) fn new(
        watchers: impl Iterator<Item = (Heard, Option<Instant>)>,
        ended_at: Instant,
    ) -> Self {
        let mut summary = Self::default();
        let mut last_state_delays = Vec::new();
        let mut order_delays = Vec::new();
        for (heard, won_at) in watchers {
            summary.planned += 1;
            summary.connected += usize::from(heard.has_first_answers());
            summary.reconnections += heard.sockets.saturating_sub(1);
            summary.ended_subscriptions += heard.ended.len();
            if let Some(obstacle) = heard.gave_up {
                *summary.gave_up.entry(obstacle).or_default() += 1;
            }
            summary.left_behind += usize::from(heard.awaits_news(won_at.is_some()));
            last_state_delays.extend(heard.end_at.map(|at| at.saturating_duration_since(ended_at)));
            if let (Some(heard_at), Some(won_at)) = (heard.order_at, won_at) {
                order_delays.push(heard_at.saturating_duration_since(won_at));
            }
        }
        summary.last_state_delay = Timings::of(last_state_delays);
        summary.order_delay = Timings::of(order_delays);
        summary
    }

    /// Why the watchers make the rehearsal fail.
    pub fn failures(&self) -> Vec<String> {
        let Self { planned, ended_subscriptions, left_behind, .. } = self;
        let mut failures = Vec::new();
        for (obstacle, count) in &self.gave_up {
            let explanation = obstacle.explanation();
            failures.push(format!("{count} of {planned} watchers gave up, because {explanation}"));
        }
        if *ended_subscriptions > 0 {
            failures.push(format!("The shop ended {ended_subscriptions} subscriptions."));
        }
        if *left_behind > 0 {
            failures.push(format!(
                "{left_behind} watchers never heard of the sale's end, or of their own order."
            ));
        }
        failures
    }
}

impl fmt::Display for WatchSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { planned, connected, reconnections, ended_subscriptions, .. } = self;
        write!(
            f,
            "{connected} of {planned} watchers connected. They reconnected {reconnections} times, \
             and the shop ended {ended_subscriptions} of their subscriptions."
        )?;
        if let Some(delay) = &self.order_delay {
            write!(f, "\nWinners heard of their orders later than by polling by {delay}.")?;
        }
        let Some(delay) = &self.last_state_delay else { return Ok(()) };
        write!(f, "\nThe last state reached the watchers after {delay}.")?;
        if delay.max_ms > PROMISED_DELAY_MS {
            write!(
                f,
                "\nThat is over 2 s. Unless watchers were reconnecting, or this machine was too \
                 busy to read, the shop needs more instances."
            )?;
        }
        Ok(())
    }
}
