//! The rehearsal's seckill winners. Each waits for their order, and pays or walks away.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::task::TaskTracker;

use super::{
    Rehearsal,
    api::CallError,
    paying::{OrderFate, pay_or_walk_away},
    ticket::Ticket,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Winners {
    rehearsal: Arc<Rehearsal>,
    /// Each winner is played by a task of their own.
    tasks: TaskTracker,
    /// The permits limit how many winners act at the same moment.
    permits: Semaphore,
    pub orders: AtomicU64,
    pub walked_away: AtomicU64,
    pub paid_late: AtomicU64,
    /// When there were first as many orders as units.
    pub all_ordered_at: Mutex<Option<Instant>>,
}

impl Winners {
    pub fn new(rehearsal: &Arc<Rehearsal>) -> Arc<Self> {
        Arc::new(Self {
            rehearsal: rehearsal.clone(),
            tasks: TaskTracker::new(),
            permits: Semaphore::new(rehearsal.plan.concurrency.into()),
            orders: AtomicU64::new(0),
            walked_away: AtomicU64::new(0),
            paid_late: AtomicU64::new(0),
            all_ordered_at: Mutex::default(),
        })
    }

    pub fn are_done(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn add(self: &Arc<Self>, ticket: Ticket) {
        let winners = self.clone();
        // A winner whose request fails gives up. The report counts the error.
        self.tasks.spawn(async move { winners.play(ticket).await.ok() });
    }

    async fn play(&self, ticket: Ticket) -> Result<(), CallError> {
        let _permit = self.permits.acquire().await;
        let order = loop {
            let seen = ticket.read(&self.rehearsal).await?;
            match seen["status"].as_str() {
                Some("QUEUED") => sleep(POLL_INTERVAL).await,
                Some("CONFIRMED") => break seen["order"].clone(),
                _ => return Ok(()),
            }
        };
        let index = self.orders.fetch_add(1, Relaxed);
        if index + 1 == u64::from(self.rehearsal.plan.units) {
            *self.all_ordered_at.lock() = Some(Instant::now());
        }
        match pay_or_walk_away(&self.rehearsal, index, &order).await? {
            OrderFate::Paid => {}
            OrderFate::PaidLate => _ = self.paid_late.fetch_add(1, Relaxed),
            OrderFate::WalkedAway => _ = self.walked_away.fetch_add(1, Relaxed),
        }
        Ok(())
    }
}
