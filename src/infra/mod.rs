//! Postgres, Redis and RabbitMQ, and the general machinery that is built on them.
//!
//! Code here may import only `common`, and holds no rule of the shop. [`Infra`] bundles the parts
//! for the layers above. A part takes the other parts that it needs, and never the bundle.

pub mod answer;
pub mod batcher;
pub mod beacon;
pub mod cache;
pub mod db;
pub mod deadline;
pub mod gate;
pub mod group_commit;
pub mod halving;
pub mod openid;
pub mod patience;
pub mod pubsub;
pub mod queue;
pub mod rate_limit;
pub mod redis;
pub mod sharded;
pub mod stats;
pub mod tasks;
pub mod trace;
pub mod trust;

use std::{sync::Arc, time::Duration};

use secrecy::SecretString;

use self::{
    beacon::{RelayUrls, Relays},
    cache::LoadLimiter,
    db::{Db, Watchdog},
    deadline::Deadlines,
    gate::Gate,
    pubsub::{Hub, Pacer},
    queue::{Broker, Consumers, Outbox},
    rate_limit::RateLimits,
    redis::{Nodes, Redis},
    stats::Stats,
    tasks::Tasks,
    trust::Trust,
};
use crate::common::{error::Result, token::Signer};

pub struct Config<'a> {
    pub redis_url: &'a str,
    pub amqp_url: &'a str,
    pub beacon_urls: Option<RelayUrls>,
    pub trust: Trust,
    /// The key that signs session, guest and order tokens.
    pub secret: &'a SecretString,
    /// The prefix of every Redis key and queue name.
    pub namespace: &'a str,
    /// Whether rate limits are enforced.
    pub rate_limits: bool,
    /// The most requests that run at once in each lane of the [`Gate`].
    pub max_requests: u32,
    /// How long a request waits for a server.
    pub timeout: Duration,
}

pub struct Infra {
    pub db: Db,
    pub redis: Arc<Redis>,
    pub broker: Arc<Broker>,
    /// The relays from which draws take their randomness, if the operator has named any.
    pub beacon: Option<Arc<Relays>>,
    pub outbox: Arc<Outbox>,
    pub consumers: Arc<Consumers>,
    pub hub: Arc<Hub>,
    pub caches: Arc<cache::Backend>,
    pub load_limiter: Arc<LoadLimiter>,
    pub gate: Arc<Gate>,
    pub pacer: Arc<Pacer>,
    pub limits: RateLimits,
    pub deadlines: Deadlines,
    pub signer: Signer,
    pub trust: Trust,
    pub stats: Arc<Stats>,
    pub tasks: Tasks,
    /// How long a request waits for a server.
    pub timeout: Duration,
}

impl Infra {
    pub async fn start(db: Db, config: Config<'_>) -> Result<Arc<Self>> {
        let Config {
            redis_url,
            amqp_url,
            beacon_urls,
            trust,
            secret,
            namespace,
            rate_limits,
            max_requests,
            timeout,
        } = config;
        // The ping also synchronises `common::clock` with Postgres, which must happen before
        // anything reads that clock.
        db.ping().await?;
        let tasks = Tasks::default();
        tasks.supervise("postgres watchdog", &db.watchdog, Watchdog::run);
        let stats = Arc::new(Stats::new(db.clone()));
        stats.start(&tasks);
        let nodes = Nodes::parse(redis_url)?.trusting(&trust);
        let redis = Redis::start(nodes, namespace, timeout, &stats, &tasks).await;
        let broker = Arc::new(Broker::new(amqp_url, &trust, namespace)?);
        let beacon = beacon_urls.map(|urls| Relays::new(urls, &trust).map(Arc::new)).transpose()?;
        // Cache loads, lists and searches may use two thirds of the requests' connections. The rest
        // are left for writes.
        let load_limiter = Arc::new(LoadLimiter::new(db.request_connections() * 2 / 3, timeout));
        let caches = cache::Backend {
            db: db.clone(),
            redis: redis.clone(),
            stats: stats.clone(),
            tasks: tasks.clone(),
            load_limiter: load_limiter.clone(),
            edition: cache::Edition::default(),
            timeout,
        };
        let gate = Arc::new(Gate::start(max_requests, timeout, &stats, &tasks));
        let pacer = Pacer::start(&gate, &stats, &tasks);
        Ok(Arc::new(Self {
            outbox: Arc::new(Outbox::new(db.clone(), broker.clone())),
            consumers: Consumers::new(db.clone(), broker.clone(), tasks.clone()),
            hub: Hub::start(redis.clone(), pacer.clone(), &tasks),
            caches: Arc::new(caches),
            load_limiter,
            gate,
            pacer,
            limits: RateLimits::new(redis.clone(), stats.clone(), rate_limits),
            deadlines: Deadlines::new(db.clone(), redis.clone(), timeout),
            signer: Signer::new(secret)?,
            trust,
            timeout,
            db,
            redis,
            broker,
            beacon,
            stats,
            tasks,
        }))
    }

    /// Finishes the work in flight, flushes what is still in memory, and stops the workers.
    pub async fn stop(&self) {
        self.tasks.drain().await;
        let (announced, saved) = tokio::join!(self.hub.flush(), self.stats.clone().save());
        if let Err(error) = announced.and(saved) {
            tracing::warn!(%error, "stopping without a last flush");
        }
        self.tasks.halt_workers();
    }
}
