//! The rehearsal's seckill winners. Each waits for their order, and pays or walks away.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::task::TaskTracker;

use super::{
    Rehearsal,
    api::CallError,
    paying::{OrderFate, pay_or_walk_away},
    ticket::Ticket,
};
use crate::common::clock;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A payment is in time if it begins this long before the order's deadline.
const TIME_TO_PAY: TimeDelta = TimeDelta::seconds(2);

/// A shopper's first sight of their order.
pub struct Win {
    pub shopper: usize,
    pub seen_at: Instant,
}

/// What has become of the winners so far.
#[derive(Default)]
pub struct Record {
    /// The earliest win comes first.
    pub wins: Vec<Win>,
    pub walked_away: u64,
    pub paid_late: u64,
    /// How many began to pay in time, and did not get their order.
    pub lost_orders: u64,
    /// How long each payment that paid its order took, with its retries.
    pub payment_times: Vec<Duration>,
}

pub struct Winners {
    rehearsal: Arc<Rehearsal>,
    /// Each winner is played by a task of their own.
    tasks: TaskTracker,
    /// The permits limit how many winners act at the same moment.
    permits: Semaphore,
    record: Mutex<Record>,
}

impl Winners {
    pub fn new(rehearsal: &Arc<Rehearsal>) -> Arc<Self> {
        Arc::new(Self {
            rehearsal: rehearsal.clone(),
            tasks: TaskTracker::new(),
            permits: Semaphore::new(rehearsal.plan.concurrency.into()),
            record: Mutex::default(),
        })
    }

    pub fn are_done(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn take_record(&self) -> Record {
        std::mem::take(&mut self.record.lock())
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
        self.settle(ticket.shopper, &order).await;
        Ok(())
    }

    /// Pays the order or walks away, and records how that went.
    async fn settle(&self, shopper: usize, order: &Value) {
        let seen_at;
        let earlier_wins;
        {
            let wins = &mut self.record.lock().wins;
            seen_at = Instant::now();
            earlier_wins = wins.len() as u64;
            wins.push(Win { shopper, seen_at });
        }
        let deadline = order["expiresAt"].as_str().map(DateTime::parse_from_rfc3339);
        let is_in_time = matches!(deadline, Some(Ok(at)) if clock::now() + TIME_TO_PAY <= at);

        let fate = pay_or_walk_away(&self.rehearsal, earlier_wins, order).await;

        let mut record = self.record.lock();
        match fate {
            Ok(OrderFate::Paid) => record.payment_times.push(seen_at.elapsed()),
            Ok(OrderFate::WalkedAway) => record.walked_away += 1,
            Ok(OrderFate::PaidLate) | Err(_) if is_in_time => record.lost_orders += 1,
            Ok(OrderFate::PaidLate) | Err(_) => record.paid_late += 1,
        }
    }
}
