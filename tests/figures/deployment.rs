//! A shop as it is run for real: with default settings, behind a proxy, paid by webhook, and
//! delivering its events.

use std::time::Duration;

use crate::cases::{PRODUCTS, create_products};
use crate::delay::{distant, measured_round_trip};
use crate::machine::resident_mebibytes;
use crate::receiver::Receiver;
use crate::request::webhook_secret;
use crate::support::*;

/// The round trip between two zones of a cloud.
pub const ACROSS_ZONES: Duration = Duration::from_millis(2);

/// The shop has [`PRODUCTS`] products at 10.00.
pub struct Deployment {
    pub app: TestApp,
    pub receiver: Receiver,
}

impl Deployment {
    pub async fn on_loopback() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        let receiver = Receiver::start();
        let shop = TestApp::builder()
            .unset("RUSHCART_RATE_LIMITS")
            .unset("RUSHCART_SERVER_TIMEOUT")
            .unset("RUSHCART_SANDBOX_PAYMENTS")
            .set("RUSHCART_TRUSTED_PROXIES", "127.0.0.1")
            .set("RUSHCART_PAYMENT_WEBHOOK_SECRET", &webhook_secret())
            .set("RUSHCART_EVENT_WEBHOOK_SECRET", "whsec_dGhlIGtleSB0aGF0IHNpZ25zIGVhY2ggZXZlbnQu")
            .set("RUSHCART_EVENT_WEBHOOK_URL", &receiver.url);
        let shop = settings.iter().fold(shop, |shop, (name, value)| shop.set(name, value));
        let app = shop.start().await;
        create_products(&app.admin().await, PRODUCTS).await;
        Self { app, receiver }
    }

    pub async fn away_from(servers: &[Server], round_trip: Duration) -> Self {
        let mut shop = Self::on_loopback().await;
        shop.move_away_from(servers, round_trip).await;
        shop
    }

    /// Replaces the instance, and prints the round trip that the delay really gives.
    pub async fn move_away_from(&mut self, servers: &[Server], round_trip: Duration) {
        let mut urls = Vec::new();
        for &server in servers {
            let url = distant(self.app.url(server), round_trip);
            if server == Server::Postgres {
                let direct = measured_round_trip(&self.app.url(server)).await;
                let delayed = measured_round_trip(&url).await;
                println!("{servers:?} away: a round trip takes {delayed:.2?}, not {direct:.2?}");
            }
            urls.push((server.setting(), url));
        }
        let changes = Vec::from_iter(urls.iter().map(|(setting, url)| (*setting, url.as_str())));
        self.app.instance.terminate().await;
        self.app.instance = self.app.start_instance_with(&changes).await;
    }

    /// Waits until every event has reached RabbitMQ and the webhook.
    pub async fn settle(&self) {
        let waiting = "SELECT (SELECT count(*) FROM outbox) + count(*) FROM webhook_deliveries";
        eventually_eq(async || self.app.count(waiting).await, 0).await;
    }
}

/// Drops the events that still wait for the webhook, so that they do not fall on the next run.
pub async fn drop_backlog(app: &TestApp) {
    let delete = "DELETE FROM webhook_deliveries WHERE event_id IN
                  (SELECT event_id FROM webhook_deliveries FOR UPDATE SKIP LOCKED)";
    app.postgres().await.batch_execute(delete).await.unwrap();
}

/// Prints the instance's memory, and checks that stock, orders and payments add up.
pub async fn conclude(app: &TestApp) {
    println!("{} MiB after the load", resident_mebibytes(app.instance.process().pid()));
    app.run(&["audit"]).await.success();
    println!("the audit is clean");
}
