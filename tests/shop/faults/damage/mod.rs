//! Which data the faults of a run could have touched. The checker excuses that data and no other.
//!
//! The shop's promises have three exceptions, all of them about what Redis holds:
//!
//! - A guest's cart survives only what Redis survives.
//! - A customer may be shown an old cart if Redis missed or lost the last change to it.
//! - Redis may keep an old copy if it lost the write, or missed it and RabbitMQ lost the repair.
//!
//! Apart from data, a payment may be refused while Postgres fails, and a crowd may go unserved while
//! Postgres or Redis does.
//!
//! [`Damage`] records when each fault began and when the shop had recovered. It has one
//! `explains_…` method for each exception. Each compares those times with when the data was written
//! or read, and on which instance.

mod tests;

use std::time::{Duration, Instant};

/// How long Redis may take to persist a write, which a crash can lose until then. Redis delays
/// writing its append-only file for up to 2 s while the disk is busy, and the third second is a
/// margin. A replica on the same machine lags by much less.
const MAX_TIME_TO_PERSIST: Duration = Duration::from_secs(3);

/// What a fault may do that the checker would otherwise complain of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Redis takes no writes for a while, and keeps all that it has.
    RedisMissesWrites,
    /// Redis comes back without its latest writes, and so with old values.
    RedisLosesRecentWrites,
    /// Redis comes back empty.
    RedisLosesAll,
    /// RabbitMQ loses the messages that would have repaired what Redis missed.
    RabbitMqLosesMessages,
    /// Requests that need Postgres fail. No data is lost.
    PostgresFails,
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
    /// The instances that had no Redis connection at some point of the span. On a busy machine this
    /// can happen through a timeout, without any injected fault.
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
    /// Records the start of a fault. Call this before injecting it, since it may take effect at
    /// once.
    pub fn note_fault(&mut self, effect: Effect, struck_at: Instant) {
        self.incidents.push(Incident { effect, struck_at, recovered_at: None });
    }

    /// Ends every incident that still lasts.
    pub fn note_recovery(&mut self, recovered_at: Instant) {
        for incident in &mut self.incidents {
            incident.recovered_at.get_or_insert(recovered_at);
        }
    }

    /// Whether a guest cart may be missing: Redis lost data during `life`, which runs from the
    /// cart's creation to the read.
    pub fn explains_lost_guest_cart(&self, life: Span) -> bool {
        self.redis_lost_data_in(life)
    }

    /// Says whether a read may show a customer's cart as it was before its last change.
    pub fn explains_old_cart(&self, change: &CartChange, read: CartRead) -> bool {
        // An instance that reconnects to Redis ignores the entries cached before then. The other
        // instance does not know that a write was missed, and may serve the stale entry.
        let other_instance_missed_redis =
            change.instances_without_redis.iter().any(|instance| *instance != read.instance);
        let until_read = Span { from: change.span.from, until: read.answered_at };
        other_instance_missed_redis
            || self.redis_was_faulty_in(change.span)
            || self.redis_lost_data_in(until_read)
    }

    /// Says whether Redis may still hold the value from before this write, once all work is done.
    pub fn explains_old_copy(&self, write: CopyWrite) -> bool {
        match write {
            CopyWrite::Taken(span) => {
                let until_saved = Span { from: span.from, until: span.until + MAX_TIME_TO_PERSIST };
                self.incidents_with(&[Effect::RedisLosesRecentWrites])
                    .any(|incident| incident.overlaps(until_saved))
            }
            CopyWrite::LeftToWorker { since } => self
                .incidents_with(&[Effect::RedisLosesRecentWrites, Effect::RabbitMqLosesMessages])
                .any(|incident| incident.lasted_until(since)),
        }
    }

    /// Whether a payment that was under way during `span` may be refused. It needs only Postgres.
    pub fn explains_refused_payment(&self, span: Span) -> bool {
        self.postgres_failed_in(span)
    }

    /// Whether all of a crowd's reads, or all of its buys, may be refused during `span`.
    pub fn explains_unserved_crowd(&self, span: Span) -> bool {
        self.postgres_failed_in(span) || self.redis_was_faulty_in(span)
    }

    /// Works out whether a cart change updated the cached cart directly, or may have left that to a
    /// worker.
    pub fn copy_write_of(&self, change: &CartChange) -> CopyWrite {
        if change.instances_without_redis.is_empty() && !self.redis_was_faulty_in(change.span) {
            CopyWrite::Taken(change.span)
        } else {
            CopyWrite::LeftToWorker { since: change.span.from }
        }
    }

    fn postgres_failed_in(&self, span: Span) -> bool {
        self.incidents_with(&[Effect::PostgresFails]).any(|incident| incident.overlaps(span))
    }

    fn redis_was_faulty_in(&self, span: Span) -> bool {
        self.incidents_with(&[
            Effect::RedisMissesWrites,
            Effect::RedisLosesRecentWrites,
            Effect::RedisLosesAll,
        ])
        .any(|incident| incident.overlaps(span))
    }

    fn redis_lost_data_in(&self, span: Span) -> bool {
        self.incidents_with(&[Effect::RedisLosesRecentWrites, Effect::RedisLosesAll])
            .any(|incident| incident.overlaps(span))
    }

    fn incidents_with(&self, effects: &'static [Effect]) -> impl Iterator<Item = &Incident> {
        self.incidents.iter().filter(|incident| effects.contains(&incident.effect))
    }
}
