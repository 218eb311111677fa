//! Opens connections to Postgres, with TLS if the URL asks for it.

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::timeout;
use tokio_postgres::{
    Client, Config,
    config::{Host, TargetSessionAttrs},
};
use tokio_util::sync::CancellationToken;

use super::{
    tls::{Connected, Tls},
    url::DatabaseUrl,
};
use crate::infra::trust::Trust;

/// Settings for each connection. The timeouts limit how long a stuck statement or a vanished client
/// can hold its locks.
const SESSION_SETTINGS: &str = "SET statement_timeout = '30s';
    SET lock_timeout = '10s';
    SET idle_in_transaction_session_timeout = '30s';
    SET jit = off";

/// If the URL lists several hosts, this is how long one may be silent before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(200);

pub struct Connector {
    /// One configuration for each host in the URL, of which there is at least one.
    hosts: Vec<Config>,
    tls: Tls,
}

impl Connector {
    /// Parses `url`, without connecting. Errors never quote the URL, which holds a password.
    pub fn new(url: &str, trust: &Trust) -> anyhow::Result<Self> {
        let DatabaseUrl { config, ssl_mode, root_file } = DatabaseUrl::parse(url)?;
        let mut hosts = one_for_each_host(&config);
        for host in &mut hosts {
            host.application_name("rushcart")
                // Of several hosts in the URL, this picks the primary.
                .target_session_attrs(TargetSessionAttrs::ReadWrite)
                .keepalives_idle(Duration::from_secs(10))
                .tcp_user_timeout(Duration::from_secs(10));
        }
        Ok(Self { hosts, tls: Tls::new(ssl_mode, root_file.as_deref(), trust)? })
    }

    /// Connects to the first host that answers, and does not apply [`SESSION_SETTINGS`].
    pub(super) async fn connect_bare(&self, hang_up: CancellationToken) -> anyhow::Result<Client> {
        let mut untried = self.hosts.iter();
        let mut attempts = FuturesUnordered::new();
        loop {
            attempts.extend(untried.next().map(|host| self.tls.connect(host)));
            match timeout(HEAD_START, attempts.next()).await {
                Ok(Some(Ok(connected))) => return Ok(drive(connected, hang_up)),
                Ok(Some(Err(error))) if attempts.is_empty() && untried.len() == 0 => {
                    return Err(error.into());
                }
                // One host has failed or is silent, and others remain.
                _ => {}
            }
        }
    }

    /// Cancelling `hang_up` closes the connection, and fails whatever waits on it.
    pub(super) async fn connect(&self, hang_up: CancellationToken) -> Result<Client, String> {
        let connect = async {
            let client = self.connect_bare(hang_up).await?;
            client.batch_execute(SESSION_SETTINGS).await?;
            anyhow::Ok(client)
        };
        // The driver's own message is only "db error" or "error connecting", so `:#` adds the chain
        // of causes.
        connect.await.map_err(|error| format!("{error:#}"))
    }
}

/// Splits a configuration by its hosts. The driver would try them one after the other, and never
/// get past a silent one.
fn one_for_each_host(all: &Config) -> Vec<Config> {
    let hosts = all.get_hosts().iter().enumerate();
    hosts.map(|(index, host)| for_one_host(all, index, host)).collect()
}

/// Copies `all` with only its host at `index`, since the driver cannot remove hosts from a
/// `Config`.
fn for_one_host(all: &Config, index: usize, host: &Host) -> Config {
    let mut one = Config::new();
    match host {
        Host::Tcp(name) => one.host(name),
        Host::Unix(folder) => one.host_path(folder),
    };
    // A single port stands for all hosts.
    if let Some(port) = all.get_ports().get(index).or(all.get_ports().first()) {
        one.port(*port);
    }
    if let Some(address) = all.get_hostaddrs().get(index) {
        one.hostaddr(*address);
    }
    if let Some(user) = all.get_user() {
        one.user(user);
    }
    if let Some(password) = all.get_password() {
        one.password(password);
    }
    if let Some(name) = all.get_dbname() {
        one.dbname(name);
    }
    if let Some(options) = all.get_options() {
        one.options(options);
    }
    if let Some(timeout) = all.get_connect_timeout() {
        one.connect_timeout(*timeout);
    }
    if let Some(interval) = all.get_keepalives_interval() {
        one.keepalives_interval(interval);
    }
    if let Some(retries) = all.get_keepalives_retries() {
        one.keepalives_retries(retries);
    }
    one.keepalives(all.get_keepalives())
        .ssl_negotiation(all.get_ssl_negotiation())
        .channel_binding(all.get_channel_binding());
    one
}

/// Spawns the task that does a client's I/O, which runs until `hang_up` is cancelled.
fn drive((client, connection): Connected, hang_up: CancellationToken) -> Client {
    tokio::spawn(hang_up.run_until_cancelled_owned(connection));
    client
}
