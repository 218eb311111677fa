//! The queue for hashing passwords.
//!
//! A hash takes tens of milliseconds and 19 MB, so a crowd can ask for minutes of work at once.
//! Hashes therefore run off the async threads, on only some of the cores, and the queue admits only
//! as many callers as it can serve soon. The others are told when to come back.
//!
//! A caller takes a [`Place`] before anything else is done for them. A refusal so costs no round
//! trip and counts against no rate limit, and whoever has a place is served.
//!
//! Staff and customers wait in a [`Line`] each, and the two take turns. A member of staff passes
//! every waiting customer, and a flood in either line takes at most half of the hashes.

use std::{
    net::IpAddr,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{
    common::error::{Error, Result},
    infra::{
        gate,
        rate_limit::network_of,
        stats::{Metric, PASSWORD_CHECKS, Stats},
        trace::Span,
    },
};

/// A line is full once a newcomer would wait this long.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A line is also full at this length, since each caller in it is a request in flight.
const MAX_PLACES: usize = 256;
/// Callers who retry early are counted again, so the estimate of the backlog needs a bound.
const LONGEST_BACKLOG: Duration = Duration::from_secs(60);
/// What a turn is taken to last until some have been timed.
const USUAL_TURN: Duration = Duration::from_millis(25);
/// Each turn that is timed makes up one of this many parts of the average.
const TURNS_IN_AVERAGE: u32 = 16;

/// There is one queue for the process, because the processor is what it shares out.
static QUEUE: LazyLock<Queue> =
    LazyLock::new(|| Queue::new(thread::available_parallelism().map_or(1, usize::from)));

#[derive(Clone, Copy)]
pub(super) enum Line {
    Customers,
    Staff,
}

struct Queue {
    /// Has a permit for each hash that may run at once.
    threads: Semaphore,
    /// Only the callers at the front of a line may wait for `threads`. Both semaphores are fair, so
    /// the lines take turns.
    fronts: [Semaphore; 2],
    /// A single core cannot be left to other work, so each turn is followed by a rest as long.
    must_rest: bool,
    load: Mutex<Load>,
}

impl Queue {
    /// Hashes get three quarters of the cores, rounded down, so that payments always have one.
    fn new(cores: usize) -> Self {
        let threads = (cores * 3 / 4).max(1);
        Self {
            threads: Semaphore::new(threads),
            fronts: [Semaphore::new(threads), Semaphore::new(threads)],
            must_rest: cores == 1,
            load: Mutex::new(Load {
                threads: threads as u32,
                average_turn: USUAL_TURN,
                lines: Default::default(),
            }),
        }
    }
}

/// Who is waiting, and how fast they are served.
struct Load {
    threads: u32,
    average_turn: Duration,
    lines: [Waiting; 2],
}

#[derive(Default)]
struct Waiting {
    /// The network of each caller who has a place, unless they are a manager.
    places: Vec<Option<IpAddr>>,
    /// When the callers who were refused will have been served too, if they all come back.
    clear_at: Option<Instant>,
}

impl Load {
    /// The time between two turns of a line.
    fn pace(&self, line: Line) -> Duration {
        let other = match line {
            Line::Customers => Line::Staff,
            Line::Staff => Line::Customers,
        };
        let lines_in_use = if self.lines[other as usize].places.is_empty() { 1 } else { 2 };
        self.average_turn * lines_in_use / self.threads
    }

    /// Gives the caller a place, or else returns the time that the backlog will take to clear.
    fn admit(&mut self, line: Line, network: IpAddr, now: Instant) -> Result<(), Duration> {
        let pace = self.pace(line);
        let Waiting { places, clear_at } = &mut self.lines[line as usize];
        if places.is_empty() {
            *clear_at = None;
        }
        // The second half of a line is kept for networks that have nobody in it, so that no single
        // address can fill it.
        let share = if places.contains(&Some(network)) { 2 } else { 1 };
        let wait = pace * places.len() as u32;
        if wait < LONGEST_WAIT / share && places.len() < MAX_PLACES / share as usize {
            places.push(Some(network));
            return Ok(());
        }
        // Each refusal adds one turn to the backlog, so callers come back as fast as they can be
        // served.
        let promised = clear_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        let backlog = (promised.max(wait) + pace).min(LONGEST_BACKLOG);
        *clear_at = Some(now + backlog);
        Err(backlog)
    }

    fn note_turn(&mut self, took: Duration) {
        self.average_turn = (self.average_turn * (TURNS_IN_AVERAGE - 1) + took) / TURNS_IN_AVERAGE;
    }
}

/// A caller's place in a line, which they leave when it is dropped.
pub(super) struct Place {
    line: Line,
    network: Option<IpAddr>,
}

impl Place {
    /// Fails with [`Error::Overloaded`] if the line is full.
    pub fn take(line: Line, from: IpAddr, stats: &Stats) -> Result<Self> {
        let network = network_of(from);
        let admitted = QUEUE.load.lock().admit(line, network, Instant::now());
        if let Err(backlog) = admitted {
            stats.counter(Metric::Shed, PASSWORD_CHECKS).add(1);
            return Err(Error::Overloaded { retry_after: gate::retry_after(backlog) });
        }
        Ok(Self { line, network: Some(network) })
    }

    /// A place for somebody who manages logins. They are never refused, so that a flood at the
    /// sign-in page cannot keep them from resetting a password.
    pub fn for_manager() -> Self {
        QUEUE.load.lock().lines[Line::Staff as usize].places.push(None);
        Self { line: Line::Staff, network: None }
    }

    /// Waits for this place's turn, and then runs `hashing` on a blocking thread.
    pub async fn run<T: Send + 'static>(
        self,
        hashing: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _span = Span::named("Hash a password");
        let queue: &'static Queue = &QUEUE;
        let front = queue.fronts[self.line as usize].acquire().await.map_err(Error::internal)?;
        let permit = queue.threads.acquire().await.map_err(Error::internal)?;
        tokio::task::spawn_blocking(move || {
            // The thread holds these, since it goes on even if the caller hangs up.
            let _held = (permit, front, self);
            let began = Instant::now();
            let outcome = hashing();
            if queue.must_rest {
                thread::sleep(began.elapsed());
            }
            queue.load.lock().note_turn(began.elapsed());
            outcome
        })
        .await?
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut load = QUEUE.load.lock();
        let places = &mut load.lines[self.line as usize].places;
        if let Some(index) = places.iter().position(|network| *network == self.network) {
            places.swap_remove(index);
        }
    }
}
