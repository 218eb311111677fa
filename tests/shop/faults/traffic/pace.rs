//! The pauses that keep the traffic light enough for a small machine.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::sleep;

use super::{SHOPPERS, Traffic};
use crate::faults::caller::PAUSE;

/// Throttling delays a client by at most this many `PAUSE`s at a time, so traffic never stops.
const MAX_THROTTLED_PAUSES: u32 = 60;
/// Limits how long a background client waits for the shoppers, who finish no visit during an
/// outage.
const MAX_PAUSES_WAITING_FOR_SHOPPERS: u32 = 30;

impl Traffic<'_> {
    /// Slows the clients down while `work` runs, to leave CPU for starting a server.
    pub async fn throttle_during<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_throttled.set(true);
        let outcome = work.await;
        self.is_throttled.set(false);
        outcome
    }

    /// Sleeps for `pause`, and for longer while the traffic is throttled.
    pub(super) async fn pause(&self, pause: Duration) {
        sleep(pause).await;
        for _ in (0..MAX_THROTTLED_PAUSES).take_while(|_| self.is_throttled.get()) {
            sleep(PAUSE).await;
        }
    }

    /// Pauses a background client, such as the warehouse. It also waits for the shoppers to finish
    /// `SHOPPERS` more visits, so that background clients do not starve them on a slow machine.
    pub(super) async fn pause_background_client(&self, pause: Duration) {
        let visits = || self.visit_counts.iter().map(Cell::get).sum::<u32>();
        let goal = visits() + SHOPPERS as u32;
        self.pause(pause).await;
        let must_wait = || visits() < goal && !self.is_stopping.get();
        for _ in (0..MAX_PAUSES_WAITING_FOR_SHOPPERS).take_while(|_| must_wait()) {
            sleep(PAUSE).await;
        }
    }
}
