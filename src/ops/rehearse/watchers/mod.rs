//! The shoppers who keep the sale's page open. Each has a socket, on which they follow the sale's
//! stock and their own ticket.
//!
//! `watcher` plays one of them, on one `socket` after another. An `obstacle` is what makes one
//! give up. At the end, `summary` compares what they heard with what happened.

mod obstacle;
mod socket;
mod summary;
mod watcher;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};

pub use self::summary::WatchSummary;
use self::watcher::{Heard, Watcher};
use super::{Rehearsal, sale::RehearsedSale, winners::Win};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long the rehearsal waits for the next watcher to catch up, before it goes on without the
/// rest. A watcher who reconnects can pause for up to 19 s.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Watchers {
    /// The watchers are the first shoppers, in the same order.
    watchers: Vec<Arc<Watcher>>,
    /// Dropping the tasks closes the sockets.
    _tasks: JoinSet<()>,
}

impl Watchers {
    /// Connects the plan's watchers, and waits until each has their first answers or has given up.
    pub async fn gather(rehearsal: &Arc<Rehearsal>, sale_id: &str) -> Self {
        let arrivals = Arc::new(Semaphore::new(rehearsal.plan.concurrency.into()));
        let mut watchers = Vec::new();
        let mut tasks = JoinSet::new();
        for shopper in 0..rehearsal.plan.watchers as usize {
            let watcher = Arc::new(Watcher::new(rehearsal.clone(), shopper, sale_id));
            tasks.spawn(watcher.clone().watch(arrivals.clone()));
            watchers.push(watcher);
        }
        let gathered = Self { watchers, _tasks: tasks };
        rehearsal.show_progress("Gathering watchers", rehearsal.plan.watchers.into());
        gathered.wait_while_any(rehearsal, |_, heard| heard.awaits_first_answers()).await;
        gathered
    }

    /// Ends the sale, and waits until everybody has heard of that and of their own order. Returns
    /// `None` if the plan has no watchers.
    ///
    /// The end serves as the last state because the rehearsal knows when it happened, which is not
    /// so for an order that expires.
    pub async fn see_out(
        self,
        sale: &RehearsedSale<'_>,
        wins: &[Win],
    ) -> Result<Option<WatchSummary>> {
        if self.watchers.is_empty() {
            return Ok(None);
        }
        let mut won_at = vec![None; self.watchers.len()];
        for win in wins {
            if let Some(slot) = won_at.get_mut(win.shopper) {
                *slot = Some(win.seen_at);
            }
        }
        sale.rehearsal.show_progress("Ending the sale", self.watchers.len() as u64);
        sale.end().await?;
        let ended_at = Instant::now();
        let awaits_news =
            |shopper: usize, heard: &Heard| heard.awaits_news(won_at[shopper].is_some());
        self.wait_while_any(sale.rehearsal, awaits_news).await;

        let heard = self.watchers.iter().map(|watcher| watcher.heard.lock().clone());
        Ok(Some(WatchSummary::new(heard.zip(won_at), ended_at)))
    }

    /// Waits while any watcher `is_waiting`, but for no longer than `PATIENCE` without progress.
    async fn wait_while_any(
        &self,
        rehearsal: &Rehearsal,
        is_waiting: impl Fn(usize, &Heard) -> bool,
    ) {
        let mut most_done = 0;
        let mut last_progress = Instant::now();
        while last_progress.elapsed() < PATIENCE {
            let done = (self.watchers.iter().enumerate())
                .filter(|(shopper, watcher)| !is_waiting(*shopper, &watcher.heard.lock()))
                .count();
            rehearsal.progress.set_position(done as u64);
            if done == self.watchers.len() {
                return;
            }
            if done > most_done {
                most_done = done;
                last_progress = Instant::now();
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}
