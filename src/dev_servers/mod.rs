//! Private Postgres, Redis and RabbitMQ servers, for `rushcart dev` and for the tests.
//!
//! They listen on free loopback ports, keep everything in one folder, and read none of the
//! machine's configuration, so they never meet a server that the machine already runs.

mod beacon;
mod folder;
mod ports;
mod postgres;
mod process;
mod programs;
mod rabbitmq;
mod redis;

use std::{
    fmt,
    io::{self, IsTerminal},
};

use anyhow::Result;
pub use beacon::{Behaviour, TestBeacon};
pub use folder::Folder;
use programs::Programs;
pub use rabbitmq::RabbitMqApi;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The servers' URLs, passwords included. They display as `NAME=value` lines.
pub struct Urls {
    pub database: String,
    pub redis: String,
    pub amqp: String,
    pub rabbitmq_api: Option<String>,
}

impl fmt::Display for Urls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "DATABASE_URL={}", self.database)?;
        writeln!(f, "REDIS_URL={}", self.redis)?;
        writeln!(f, "AMQP_URL={}", self.amqp)?;
        if let Some(url) = &self.rabbitmq_api {
            writeln!(f, "RABBITMQ_API_URL={url}")?;
        }
        Ok(())
    }
}

/// Starts the servers, runs `work`, and stops them again whatever the outcome. The token tells
/// `work` that the user asked to stop; the servers stay up until it has wound down.
pub async fn run(
    folder: &Folder,
    api: RabbitMqApi,
    work: impl AsyncFnOnce(Urls, CancellationToken) -> Result<()>,
) -> Result<()> {
    let programs = Programs::find()?;
    let stop_requested = watch_signals()?;
    let restart_signals = signal(SignalKind::user_defined1())?;
    // An earlier run that was killed may have left its servers behind.
    stop(folder).await?;

    let outcome = match stop_requested.run_until_cancelled(start(folder, &programs, api)).await {
        Some(Ok(urls)) => tokio::select! {
            outcome = work(urls, stop_requested) => outcome,
            outcome = restart_on(restart_signals, folder, &programs, api) => outcome,
        },
        Some(Err(error)) => Err(error),
        None => Ok(()),
    };
    outcome.and(stop(folder).await)
}

async fn start(folder: &Folder, programs: &Programs, api: RabbitMqApi) -> Result<Urls> {
    let (rabbitmq, database, redis) = tokio::try_join!(
        rabbitmq::start(folder, programs, api),
        postgres::start(folder, programs),
        redis::start(folder, programs),
    )?;
    Ok(Urls { database, redis, amqp: rabbitmq.amqp, rabbitmq_api: rabbitmq.api })
}

/// On each SIGUSR1, restarts any server that has stopped, on its old port. This lets a developer
/// kill a server to try an outage.
async fn restart_on(
    mut signals: Signal,
    folder: &Folder,
    programs: &Programs,
    api: RabbitMqApi,
) -> Result<()> {
    loop {
        signals.recv().await;
        if !postgres::SERVER.is_running(folder)? {
            postgres::start(folder, programs).await?;
        }
        if !redis::SERVER.is_running(folder)? {
            redis::start(folder, programs).await?;
        }
        if !rabbitmq::SERVER.is_running(folder)? {
            rabbitmq::start(folder, programs, api).await?;
        }
    }
}

async fn stop(folder: &Folder) -> Result<()> {
    let (rabbitmq, postgres, redis) = tokio::join!(
        rabbitmq::SERVER.stop(folder),
        postgres::SERVER.stop(folder),
        redis::SERVER.stop(folder),
    );
    let epmd = rabbitmq::EPMD.stop(folder).await;
    rabbitmq.and(postgres).and(redis).and(epmd)
}

/// Returns a token that is cancelled once the user asks this process to stop.
pub fn watch_signals() -> Result<CancellationToken> {
    // A closing terminal sends SIGHUP to us but not to the servers, which have process groups of
    // their own, so we must catch it and stop them. Without a terminal, as under nohup, we leave
    // that signal alone.
    let hangup = io::stderr().is_terminal().then(SignalKind::hangup);
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
        let mut signals = signal(kind)?;
        let token = token.clone();
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}
