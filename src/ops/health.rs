//! Checks whether Postgres, Redis and RabbitMQ answer this instance right now.

use std::time::{Duration, Instant};

use crate::{
    common::error::{Result, Server},
    infra::{Infra, patience},
};

#[derive(Clone)]
pub struct HealthCheck {
    pub server: Server,
    /// How long the answer took. An error may name hosts and users, so it is not for shoppers.
    pub outcome: Result<Duration>,
}

/// Asks all three servers at once, and waits no longer than a request would.
pub async fn check(infra: &Infra) -> [HealthCheck; 3] {
    tokio::join!(
        ask(Server::Postgres, infra.timeout, infra.db.ping()),
        ask(Server::Redis, infra.timeout, infra.redis.check_writable()),
        ask(Server::RabbitMq, infra.timeout, infra.broker.ping()),
    )
    .into()
}

async fn ask(
    server: Server,
    timeout: Duration,
    ping: impl Future<Output = Result<()>>,
) -> HealthCheck {
    let asked_at = Instant::now();
    let answer = patience::timeout(timeout, ping).await;
    let answer = answer.unwrap_or_else(|_| Err(server.unavailable("no answer in time")));
    HealthCheck { server, outcome: answer.map(|()| asked_at.elapsed()) }
}

/// The servers whose check failed.
pub fn down(checks: &[HealthCheck]) -> Vec<Server> {
    checks.iter().filter(|check| check.outcome.is_err()).map(|check| check.server).collect()
}
