//! Puts a recorded shop into Postgres, Redis and RabbitMQ, as its release left them.

use std::collections::BTreeMap;
use std::fs;

use chrono::{DateTime, TimeDelta, Utc};
use lapin::options::{ConfirmSelectOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::*;

pub const RELEASES: [&str; 2] = ["0.1", "0.2"];

pub struct Fixture {
    release: &'static str,
    /// The recording is moved in time, so that the release seems to have stopped at this instant.
    stopped_at: DateTime<Utc>,
}

/// What `shop.json` says about the recorded shop.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    settings: BTreeMap<String, String>,
    pub dashboard_cookie: String,
    /// The ids of orders, merges and sales, by the names that the recorder gave them.
    pub ids: BTreeMap<String, String>,
    pub callers: BTreeMap<String, Tokens>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub bearer: Option<String>,
    pub guest_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RedisKey {
    key: String,
    ttl_ms: Option<i64>,
    /// Each is a command and the arguments that follow the key.
    writes: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Queue {
    name: String,
    arguments: BTreeMap<String, Value>,
    messages: Vec<String>,
}

impl Fixture {
    /// After a minute the release's heartbeats have gone silent, and its retries are due.
    pub fn of(release: &'static str) -> Self {
        Self::stopped_for(release, TimeDelta::minutes(1))
    }

    pub fn stopped_for(release: &'static str, downtime: TimeDelta) -> Self {
        println!("opening what {release} stored");
        Self { release, stopped_at: Utc::now() - downtime }
    }

    pub fn manifest(&self) -> Manifest {
        self.read_json("shop.json")
    }

    pub fn read_json<T: DeserializeOwned>(&self, file: &str) -> T {
        serde_json::from_str(&self.read(file)).unwrap()
    }

    /// Reads a file, and puts a time in the place of each `${time N}` and `${unix N}`.
    fn read(&self, file: &str) -> String {
        let path = format!("{}/tests/fixtures/{}/{file}", env!("CARGO_MANIFEST_DIR"), self.release);
        let template = fs::read_to_string(path).unwrap();
        let mut parts = template.split("${");
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (placeholder, rest) = part.split_once('}').unwrap();
            let time =
                |seconds: &str| self.stopped_at + TimeDelta::seconds(seconds.parse().unwrap());
            text += &match placeholder.split_once(' ') {
                Some(("time", seconds)) => time(seconds).format("%FT%T").to_string(),
                Some(("unix", seconds)) => time(seconds).timestamp().to_string(),
                _ => format!("${{{placeholder}}}"),
            };
            text += rest;
        }
        text
    }

    /// Makes a shop with the recorded settings and database, as a restored backup would.
    pub async fn restore_postgres(&self) -> Shop {
        let mut builder = TestApp::builder();
        for (name, value) in &self.manifest().settings {
            builder = builder.set(name, value);
        }
        let shop = builder.without_instance().await;
        shop.run_sql(&self.read("postgres.sql")).await;
        shop
    }

    pub async fn restore_all(&self) -> Shop {
        let shop = self.restore_postgres().await;
        self.restore_redis(&shop).await;
        self.restore_queues(&shop).await;
        shop
    }

    /// Redis keeps running through an upgrade, so each sale gets this server's run id. Under any
    /// other, the shop would take the sale for a survivor of a crash and rebuild it.
    async fn restore_redis(&self, shop: &Shop) {
        let mut redis = shop.redis().await;
        let info: redis::InfoDict = redis::cmd("INFO").query_async(&mut redis).await.unwrap();
        let run_id: String = info.get("run_id").unwrap();
        let text = self.read("redis.json").replace("${run_id}", &run_id);

        let mut pipeline = redis::pipe();
        for RedisKey { key, ttl_ms, writes } in serde_json::from_str::<Vec<_>>(&text).unwrap() {
            let key = format!("{}:{key}", shop.namespace);
            for write in writes {
                pipeline.cmd(&write[0]).arg(&key).arg(&write[1..]);
            }
            if let Some(ttl_ms) = ttl_ms {
                pipeline.pexpire(&key, ttl_ms);
            }
        }
        pipeline.exec_async(&mut redis).await.unwrap();
    }

    async fn restore_queues(&self, shop: &Shop) {
        let rabbitmq = shop.rabbitmq().await;
        let channel = rabbitmq.create_channel().await.unwrap();
        channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
        for queue in self.read_json::<Vec<Queue>>("rabbitmq.json") {
            let name = format!("{}.{}", shop.namespace, queue.name);
            let durable = QueueDeclareOptions { durable: true, ..Default::default() };
            let arguments = field_table(&queue.arguments);
            channel.queue_declare(name.as_str().into(), durable, arguments).await.unwrap();
            for message in &queue.messages {
                let publish = channel.basic_publish(
                    "".into(),
                    name.as_str().into(),
                    Default::default(),
                    message.as_bytes(),
                    Default::default(),
                );
                assert!(publish.await.unwrap().await.unwrap().is_ack());
            }
        }
        rabbitmq.close(200, "done".into()).await.unwrap();
    }
}

fn field_table(arguments: &BTreeMap<String, Value>) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, value) in arguments {
        let value = match value.as_str() {
            Some(text) => AMQPValue::LongString(text.into()),
            None => AMQPValue::LongInt(value.int().try_into().unwrap()),
        };
        table.insert(name.as_str().into(), value);
    }
    table
}
