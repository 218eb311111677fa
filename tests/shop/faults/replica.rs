//! A replica of a test's own Redis, which is promoted before it has all the writes.

use crate::support::Server::Redis;
use crate::support::*;

/// A replica's INFO has this once it has caught up with its primary.
const LINKED: &str = "master_link_status:up";

pub struct Replica(OwnRedis);

impl Replica {
    pub async fn start(app: &TestApp) -> Self {
        let url = app.url(Redis);
        let password = url.password().unwrap();
        let port = url.port().unwrap().to_string();
        ask_redis(app, &["CONFIG", "SET", "repl-diskless-sync-delay", "0", "masterauth", password])
            .await;
        let node = OwnRedis::start_with(password, &["--replicaof", "127.0.0.1", &port]).await;
        // Users are not replicated, and the shop may sign in as the restricted one.
        node.restricted_url().await;
        node.reports(&["INFO", "replication"], LINKED).await;
        Self(node)
    }

    /// Stops following the primary, whose further writes will be lost.
    pub async fn stop_replicating(&self) {
        self.0.run_until_it_succeeds(&["REPLICAOF", "NO", "ONE"]).await;
    }

    pub fn take_over(&self, app: &TestApp) {
        fail_over(app, self.0.port);
    }

    /// Fails back to the original Redis, because the other faults act on that server.
    pub async fn fail_back(self, app: &TestApp) {
        ask_redis(app, &["REPLICAOF", "127.0.0.1", &self.0.port.to_string()]).await;
        eventually(LINKED, async || {
            ask_redis(app, &["INFO", "replication"]).await.contains(LINKED)
        })
        .await;
        ask_redis(app, &["REPLICAOF", "NO", "ONE"]).await;
        fail_over(app, app.url(Redis).port().unwrap());
    }
}

/// Breaks the shop's connections to Redis, and leads new ones to this port.
fn fail_over(app: &TestApp, port: u16) {
    let proxy = app.proxy(Redis);
    proxy.cut();
    proxy.point_to(port);
    proxy.restore();
}

/// Sends a command to the original Redis, and not to the replica.
pub async fn ask_redis(app: &TestApp, command: &[&str]) -> String {
    redis::Cmd::new().arg(command).query_async(&mut app.redis().await).await.unwrap()
}
