//! Which data the faults of a run could have touched. The checker excuses that data and no other.
//!
//! The shop's promises have three exceptions, all of them about what Redis holds:
//!
//! - A guest's cart survives only what Redis survives.
//! - A customer may be shown an old cart if Redis missed or lost the last change to it.
//! - Redis may keep an old copy if it lost the write, or missed it and RabbitMQ lost the repair.
//!
//! [`Damage`] knows when each fault struck and when the shop had recovered from it. It has one
//! question for each exception, which it answers from when the data was written or read, and where.

mod tests;

use std::time::{Duration, Instant};

/// How long before a fault a write may still be lost to it. Redis puts off a write to its append-only
/// file for up to 2 s while the disk is busy, and the third second is a margin. A replica on the
/// same machine lags by much less.
const UNSAVED_FOR: Duration = Duration::from_secs(3);

/// What a fault may do to data. A fault that only delays or fails requests has no effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Redis takes no writes for a while, and keeps all that it has.
    RedisMissesWrites,
    /// Redis comes back without its latest writes, and so with old values.
    RedisGoesBack,
    /// Redis comes back empty.
    RedisLosesAll,
    /// RabbitMQ loses the messages that would have repaired what Redis missed.
    RabbitMqLosesMessages,
}

/// One of the two instances that carry the traffic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstanceId {
    First,
    Second,
}

impl InstanceId {
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];
}

/// A stretch of time, such as that from sending a request to its last answer.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub from: Instant,
    pub until: Instant,
}

impl Span {
    /// Returns the span that ends now.
    pub fn since(from: Instant) -> Self {
        Self { from, until: Instant::now() }
    }
}

/// A change to a customer's cart that the shop acknowledged.
#[derive(Clone, Debug)]
pub struct CartChange {
    pub span: Span,
    /// The instances that were without Redis at some point of the span. On a busy machine an
    /// instance may take Redis for silent although no fault has struck it.
    pub instances_without_redis: Vec<InstanceId>,
}

/// A read of a customer's cart.
#[derive(Clone, Copy, Debug)]
pub struct CartRead {
    pub instance: InstanceId,
    pub answered_at: Instant,
}

/// The write that should have brought a value in Redis up to date with Postgres.
#[derive(Clone, Copy, Debug)]
pub enum CopyWrite {
    /// Redis took the write within this span.
    Taken(Span),
    /// The write may have been left to a worker, which faults can hold up for any length of time.
    LeftToWorker { since: Instant },
}

/// One fault's effect, and how long it lasted.
struct Incident {
    effect: Effect,
    struck_at: Instant,
    /// This is `None` until the shop has recovered.
    recovered_at: Option<Instant>,
}

impl Incident {
    fn lasted_until(&self, instant: Instant) -> bool {
        self.recovered_at.is_none_or(|recovered_at| instant <= recovered_at)
    }

    fn overlaps(&self, span: Span) -> bool {
        self.struck_at <= span.until && self.lasted_until(span.from)
    }
}

/// The incidents of one run.
#[derive(Default)]
pub struct Damage {
    incidents: Vec<Incident>,
}

impl Damage {
    /// Call this before the fault is injected, since it may take effect at once.
    pub fn note_fault(&mut self, effect: Effect, struck_at: Instant) {
        self.incidents.push(Incident { effect, struck_at, recovered_at: None });
    }

    /// Ends every incident that still lasts.
    pub fn note_recovery(&mut self, recovered_at: Instant) {
        for incident in &mut self.incidents {
            incident.recovered_at.get_or_insert(recovered_at);
        }
    }

    /// A guest's cart may be gone if Redis lost data between its creation and the look at it.
    pub fn explains_lost_guest_cart(&self, life: Span) -> bool {
        self.redis_lost_data_in(life)
    }

    /// Says whether a read may show a customer's cart as it was before its last change.
    pub fn explains_old_cart(&self, change: &CartChange, read: CartRead) -> bool {
        // An instance that was without Redis distrusts the older entries, but the other one does not.
        let reader_was_not_warned =
            change.instances_without_redis.iter().any(|instance| *instance != read.instance);
        let until_read = Span { from: change.span.from, until: read.answered_at };
        reader_was_not_warned
            || self.redis_was_faulty_in(change.span)
            || self.redis_lost_data_in(until_read)
    }

    /// Says whether Redis may still hold the value from before this write, once all work is done.
    pub fn explains_old_copy(&self, write: CopyWrite) -> bool {
        match write {
            CopyWrite::Taken(span) => {
                let until_saved = Span { from: span.from, until: span.until + UNSAVED_FOR };
                self.with(&[Effect::RedisGoesBack]).any(|incident| incident.overlaps(until_saved))
            }
            CopyWrite::LeftToWorker { since } => self
                .with(&[Effect::RedisGoesBack, Effect::RabbitMqLosesMessages])
                .any(|incident| incident.lasted_until(since)),
        }
    }

    /// Returns what is known of the write that a change makes to the cached copy of its cart.
    pub fn copy_write_of(&self, change: &CartChange) -> CopyWrite {
        if change.instances_without_redis.is_empty() && !self.redis_was_faulty_in(change.span) {
            CopyWrite::Taken(change.span)
        } else {
            CopyWrite::LeftToWorker { since: change.span.from }
        }
    }

    fn redis_was_faulty_in(&self, span: Span) -> bool {
        self.with(&[Effect::RedisMissesWrites, Effect::RedisGoesBack, Effect::RedisLosesAll])
            .any(|incident| incident.overlaps(span))
    }

    fn redis_lost_data_in(&self, span: Span) -> bool {
        self.with(&[Effect::RedisGoesBack, Effect::RedisLosesAll])
            .any(|incident| incident.overlaps(span))
    }

    fn with(&self, effects: &'static [Effect]) -> impl Iterator<Item = &Incident> {
        self.incidents.iter().filter(|incident| effects.contains(&incident.effect))
    }
}
