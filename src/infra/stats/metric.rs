//! Everything that is counted. The names are stored with the statistics and served to Prometheus,
//! so they never change.

use crate::common::ids::SaleId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Metric {
    /// A histogram of the time from a GraphQL request's arrival over HTTP to its answer.
    #[strum(to_string = "request.seconds")]
    RequestTime,
    /// A histogram of the time from an order's deadline to the return of its stock.
    #[strum(to_string = "expiry_lag.seconds")]
    ExpiryLag,
    /// A histogram of the time from accepting a merge to applying it.
    #[strum(to_string = "merge_delay.seconds")]
    MergeDelay,
    #[strum(to_string = "bloom")]
    Bloom,
    /// Work that was slowed or refused, by what it was waiting for.
    #[strum(to_string = "overload.waits")]
    Bottleneck,
    /// Work that was refused because the instance was overloaded, by its kind.
    #[strum(to_string = "overload.shed")]
    Shed,
    /// Work that had to wait noticeably before it could start, by its kind.
    #[strum(to_string = "overload.slowed")]
    Slowed,
    /// One kind of event in the caches. Its labels are the caches' names.
    #[strum(to_string = "cache.{0}")]
    Cache(CacheEvent),
    /// The calls of one root field that had an error, by its code.
    #[strum(to_string = "field.errors.{0}")]
    FieldErrors(&'static str),
    /// A histogram of the time to resolve one root field.
    #[strum(to_string = "field.seconds.{0}")]
    FieldTime(&'static str),
    #[strum(to_string = "graphql_errors")]
    GraphqlErrors,
    #[strum(to_string = "graphql_operations")]
    GraphqlOperations,
    #[strum(to_string = "ignored_provider_events")]
    IgnoredProviderEvent,
    #[strum(to_string = "merge")]
    Merge,
    #[strum(to_string = "order")]
    Order,
    #[strum(to_string = "payment")]
    Payment,
    /// The answers to public queries, as `made` by running one and as `shared` from an equal one.
    #[strum(to_string = "public_answers")]
    PublicAnswers,
    /// The results of subscriptions, as `rendered` and as `sent`.
    #[strum(to_string = "pushes")]
    Pushes,
    #[strum(to_string = "rate_limited")]
    RateLimited,
    #[strum(to_string = "redis.breaker")]
    RedisBreaker,
    #[strum(to_string = "seckill")]
    Seckill,
    /// The attempts on all sales, by verdict.
    #[strum(to_string = "seckill.attempt")]
    SeckillAttempt,
    /// The attempts on one sale. Sales come and go, so only the dashboard shows this.
    #[strum(to_string = "{0}")]
    Sale(SaleId),
    /// The rounds of pushes that began late, so that pushes keep to their share of the processor.
    #[strum(to_string = "slowed_rounds")]
    SlowedRounds,
    #[strum(to_string = "sockets_refused")]
    SocketsRefused,
    #[strum(to_string = "subscriptions_refused")]
    SubscriptionsRefused,
    #[strum(to_string = "webhook")]
    Webhook,
}

/// What can happen to a key of a cache. Each read of a key counts as exactly one of `LocalHit`,
/// `Hit`, `NegativeHit`, `Filtered` and `Miss`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CacheEvent {
    /// The key was answered from this process's memory.
    LocalHit,
    /// The key was answered from Redis.
    Hit,
    /// Redis knew that the key does not exist.
    NegativeHit,
    /// The Bloom filter knew that the key does not exist.
    Filtered,
    /// The key had to be loaded.
    Miss,
    /// A hit was answered with an old entry while a new one was being loaded.
    Stale,
    /// A miss waited for another reader's load.
    Shared,
    /// A load was refused, because too many loads were waiting.
    Shed,
    /// The key was loaded from Postgres.
    Loaded,
    /// A load found no row for the key.
    Absent,
    /// The key was loaded again before it expired.
    Refreshed,
    /// The key was loaded ahead of its first reader, to be pinned.
    Preloaded,
    /// A consumer found the key's entry missing or out of date.
    Repaired,
    /// A fill was dropped, because Redis held a newer version.
    OutdatedFill,
    /// The text could not be a key, so it was not looked up.
    Invalid,
    /// The key was loaded by a warm-up.
    Warmed,
}

/// The cap that refused a socket or a subscription.
#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WatcherCap {
    InstanceFull,
    AddressFull,
}

/// The label of [`Metric::Shed`] for password checks. Its other labels are the gate's lanes.
pub const PASSWORD_CHECKS: &str = "password";

/// Names one counter of a metric. Labels are static strings, so a client's input cannot create new
/// counters.
pub trait Label: Into<&'static str> + Copy {}

impl<T: Into<&'static str> + Copy> Label for T {}
