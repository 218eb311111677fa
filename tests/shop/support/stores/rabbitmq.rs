//! A test's own queues and exchanges.

use lapin::options::{ExchangeDeleteOptions, QueueDeleteOptions};
use serde_json::Value;

use super::Stores;
use crate::support::{Client, Json, Server};

impl Stores {
    pub async fn rabbitmq(&self) -> lapin::Connection {
        let url = self.url(Server::RabbitMq);
        let connection = lapin::Connection::connect(url.as_str(), Default::default());
        connection.await.unwrap()
    }

    /// Returns the full names of the shop's queues.
    pub async fn queues(&self) -> Vec<String> {
        self.list_in_rabbitmq("queues").await
    }

    pub(super) async fn delete_queues_and_exchanges(&self) {
        let rabbitmq = self.rabbitmq().await;
        let channel = rabbitmq.create_channel().await.unwrap();
        for queue in self.queues().await {
            let delete = channel.queue_delete(queue.into(), QueueDeleteOptions::default());
            delete.await.unwrap();
        }
        for exchange in self.list_in_rabbitmq("exchanges").await {
            let delete = channel.exchange_delete(exchange.into(), ExchangeDeleteOptions::default());
            delete.await.unwrap();
        }
        rabbitmq.close(200, "done".into()).await.unwrap();
    }

    async fn list_in_rabbitmq(&self, kind: &str) -> Vec<String> {
        let url = format!("{}/{kind}?disable_stats=true", self.urls().rabbitmq_api());
        let response = Client::connection_pool().get(url).send().await.unwrap();
        let all: Value = response.error_for_status().unwrap().json().await.unwrap();
        let prefix = format!("{}.", self.namespace);
        (all.list().iter())
            .map(|item| item["name"].text().to_owned())
            .filter(|name| name.starts_with(&prefix))
            .collect()
    }
}
