//! A test's own keys in Redis.

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, AsyncTypedCommands};

use super::Stores;
use crate::support::Server;

pub const RESTRICTED_USER: &str = "restricted";

/// The command that adds a Redis user with the rights that hosted servers give.
pub fn add_restricted_user(password: &str) -> String {
    format!("ACL SETUSER {RESTRICTED_USER} on >{password} ~* &* +@all -@dangerous -@admin")
}

impl Stores {
    /// Connects to Redis. Other tests share it, so touch only the keys from [`Self::redis_keys`].
    pub async fn redis(&self) -> MultiplexedConnection {
        let patient =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let client = redis::Client::open(self.url(Server::Redis).as_str()).unwrap();
        let connection = client.get_multiplexed_async_connection_with_config(&patient);
        connection.await.unwrap()
    }

    /// Adds the restricted user. Call this again after a restart of Redis, which forgets its users.
    pub async fn add_restricted_redis_user(&self) {
        let command = add_restricted_user(self.url(Server::Redis).password().unwrap());
        let words = Vec::from_iter(command.split(' '));
        redis::Cmd::new().arg(words).exec_async(&mut self.redis().await).await.unwrap();
    }

    /// Returns the full names of the shop's keys that match a glob, which omits the namespace.
    pub async fn redis_keys(&self, pattern: &str) -> Vec<String> {
        let pattern = format!("{}:{pattern}", self.namespace);
        self.redis().await.keys(pattern).await.unwrap()
    }

    /// Deletes all the shop's keys in one step, which to the shop looks like FLUSHALL.
    pub async fn flush_redis(&self) {
        let script =
            "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end";
        let mut flush = redis::cmd("EVAL");
        flush.arg(script).arg(0).arg(format!("{}:*", self.namespace));
        flush.exec_async(&mut self.redis().await).await.unwrap();
    }
}
