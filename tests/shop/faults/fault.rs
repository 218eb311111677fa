//! The faults, what each may do, and which of them strike together.

use rand::prelude::*;
use strum::VariantArray;

use self::Fault::*;
use super::damage::Effect;

/// Faults that overlap. They strike in this order, and are healed in this order.
pub type Round = Vec<Fault>;

/// What a fault strikes. No round has two faults of one target.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Postgres,
    Redis,
    RabbitMq,
    Instance,
}

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Fault {
    InstanceKilled,
    InstanceStopped,
    InstanceClockAhead,
    InstanceClockBehind,
    PostgresCrashes,
    PostgresSilent,
    PostgresConnectionsCut,
    PostgresRepliesLost,
    PostgresSlow,
    PostgresSwitchover,
    PostgresStandbyLost,
    RabbitMqKilled,
    RabbitMqAlarm,
    RabbitMqLosesData,
    RabbitMqRepliesLost,
    RabbitMqSlow,
    GarbageInEachQueue,
    EventQueueFull,
    RedisFrozen,
    RedisFull,
    RedisRepliesLost,
    RedisSlow,
    RedisKilled,
    RedisFlushed,
    RedisFromOldSnapshot,
    RedisReplicaPromoted,
}

impl Fault {
    /// Picks two or three faults of different targets.
    pub fn random_round(rng: &mut StdRng) -> Round {
        // An instance needs Postgres in order to start, so its fault is healed last.
        let targets = [Target::Postgres, Target::Redis, Target::RabbitMq, Target::Instance];
        let mut round = Vec::from(targets.map(|target| Self::of(target).choose(rng).unwrap()));
        for _ in 0..rng.random_range(1..=2) {
            round.remove(rng.random_range(0..round.len()));
        }
        round
    }

    /// Returns rounds that together contain every fault once. Postgres faults are paired with
    /// RabbitMQ faults, and Redis faults with instance faults. Those left over run alone.
    pub fn rounds_covering_all() -> Vec<Round> {
        let mut rounds = Vec::new();
        for targets in [[Target::Postgres, Target::RabbitMq], [Target::Redis, Target::Instance]] {
            let mut unused = targets.map(Self::of);
            loop {
                let round: Round = unused.iter_mut().filter_map(Iterator::next).collect();
                if round.is_empty() {
                    break;
                }
                rounds.push(round);
            }
        }
        rounds
    }

    /// Returns what the fault may do, or `None` if the checker excuses nothing for it.
    pub fn effect(self) -> Option<Effect> {
        match self {
            RedisFrozen | RedisFull | RedisRepliesLost => Some(Effect::RedisMissesWrites),
            RedisKilled | RedisFromOldSnapshot | RedisReplicaPromoted => {
                Some(Effect::RedisLosesRecentWrites)
            }
            RedisFlushed => Some(Effect::RedisLosesAll),
            RabbitMqLosesData => Some(Effect::RabbitMqLosesMessages),
            _ if self.target() == Target::Postgres => Some(Effect::PostgresFails),
            _ => None,
        }
    }

    fn of(target: Target) -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(move |fault| fault.target() == target)
    }

    fn target(self) -> Target {
        match self {
            InstanceKilled | InstanceStopped | InstanceClockAhead | InstanceClockBehind => {
                Target::Instance
            }
            PostgresCrashes
            | PostgresSilent
            | PostgresConnectionsCut
            | PostgresRepliesLost
            | PostgresSlow
            | PostgresSwitchover
            | PostgresStandbyLost => Target::Postgres,
            RabbitMqKilled | RabbitMqAlarm | RabbitMqLosesData | RabbitMqRepliesLost
            | RabbitMqSlow | GarbageInEachQueue | EventQueueFull => Target::RabbitMq,
            RedisFrozen | RedisFull | RedisRepliesLost | RedisSlow | RedisKilled | RedisFlushed
            | RedisFromOldSnapshot | RedisReplicaPromoted => Target::Redis,
        }
    }
}
