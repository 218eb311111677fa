//! The pauses that keep the traffic light enough for a small machine.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::sleep;

use super::{SHOPPERS, Traffic};
use crate::faults::caller::PAUSE;

/// A lull holds each client up for at most this many pauses, so some traffic always goes on.
const MOST_PAUSES_IN_A_LULL: u32 = 60;
/// During an outage the shoppers finish no visit, and the other traffic must go on all the same.
const MOST_PAUSES_TO_GIVE_WAY: u32 = 30;

impl Traffic<'_> {
    /// Thins the traffic out while `work` runs, which leaves the machine room to start a server.
    pub async fn lull<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_lull.set(true);
        let outcome = work.await;
        self.is_lull.set(false);
        outcome
    }

    /// Pauses a shopper between one visit and the next.
    pub(super) async fn rest(&self, pause: Duration) {
        sleep(pause).await;
        for _ in (0..MOST_PAUSES_IN_A_LULL).take_while(|_| self.is_lull.get()) {
            sleep(PAUSE).await;
        }
    }

    /// Pauses any other client. It also waits for a round of visits, since on a slow machine the
    /// other clients would leave the shoppers little time.
    pub(super) async fn give_way(&self, pause: Duration) {
        let visits = || self.visit_counts.iter().map(Cell::get).sum::<u32>();
        let goal = visits() + SHOPPERS as u32;
        self.rest(pause).await;
        let must_wait = || visits() < goal && !self.is_closing.get();
        for _ in (0..MOST_PAUSES_TO_GIVE_WAY).take_while(|_| must_wait()) {
            sleep(PAUSE).await;
        }
    }
}
