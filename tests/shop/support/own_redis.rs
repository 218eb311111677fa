//! A Redis for one test: a server whose limits it sets, a replica, or a node of a cluster.

use std::process::Command;

use redis::{FromRedisValue, InfoDict, RedisResult, Value, from_redis_value};
use tempfile::TempDir;

use super::stores::{RESTRICTED_USER, add_restricted_user};
use super::{Process, eventually, eventually_some, free_ports, unique};

pub struct OwnRedis {
    pub process: Process,
    pub port: u16,
    password: String,
    _folder: TempDir,
}

impl OwnRedis {
    pub async fn start() -> Self {
        Self::start_with(&unique("password"), &[]).await
    }

    pub async fn start_with(password: &str, settings: &[&str]) -> Self {
        let [port] = free_ports();
        let folder = tempfile::tempdir().unwrap();
        let program = which::which("redis-server").or_else(|_| which::which("valkey-server"));
        let process = Process::spawn(
            Command::new(program.unwrap())
                .current_dir(&folder)
                .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
                .args(["--requirepass", password, "--masterauth", password])
                .args(["--repl-diskless-sync-delay", "0"])
                .args(settings),
        );
        let redis = Self { process, port, password: password.into(), _folder: folder };
        redis.run_until_it_succeeds(&["PING"]).await;
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", self.password, self.port)
    }

    /// Adds a user who may run neither INFO nor CONFIG, as on a hosted server, and returns their URL.
    pub async fn restricted_url(&self) -> String {
        self.run(&add_restricted_user(&self.password)).await;
        self.url().replace("://", &format!("://{RESTRICTED_USER}"))
    }

    /// Runs a command whose words are separated by spaces.
    pub async fn run(&self, command: &str) -> Value {
        self.ask(&Vec::from_iter(command.split(' '))).await.unwrap()
    }

    /// Returns one field of INFO.
    pub async fn info(&self, name: &str) -> String {
        let all: InfoDict = from_redis_value(self.run("INFO all").await).unwrap();
        all.get(name).unwrap()
    }

    /// Runs a command once, on a new connection.
    pub async fn ask<T: FromRedisValue>(&self, command: &[&str]) -> RedisResult<T> {
        let patient = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let client = redis::Client::open(self.url())?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&patient).await?;
        redis::Cmd::new().arg(command).query_async(&mut connection).await
    }

    /// Repeats a command until it succeeds.
    pub async fn run_until_it_succeeds(&self, command: &[&str]) -> String {
        eventually_some(&command.join(" "), async || self.ask(command).await.ok()).await
    }

    /// Waits until the answer to a command contains `text`.
    pub async fn reports(&self, command: &[&str], text: &str) {
        eventually(text, async || self.run_until_it_succeeds(command).await.contains(text)).await;
    }
}
