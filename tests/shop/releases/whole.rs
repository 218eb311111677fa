//! The shop as a whole: its answers, its unfinished work, its events and its search index.

use std::sync::Arc;

use lapin::ExchangeKind;
use lapin::options::{BasicGetOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::net::TcpListener;

use super::fixture::{Fixture, RELEASES};
use super::upgraded::Upgraded;
use crate::{events::log::Reader, support::*};

/// An operation that the release ran once it had finished the fixture's work itself.
#[derive(Deserialize)]
struct Exchange {
    caller: String,
    query: String,
    answer: Value,
}

#[tokio::test]
async fn unfinished_work_is_done_and_every_answer_is_the_one_that_the_release_gave() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;

        for Exchange { caller, query, answer } in shop.fixture.read_json::<Vec<_>>("answers.json") {
            println!("{caller}: {query}");
            let caller = shop.caller(&caller);
            if query.starts_with("mutation") {
                assert_eq!(caller.call(&query, json!({})).await, answer);
            } else {
                eventually_eq(async || caller.call(&query, json!({})).await, answer).await;
            }
        }

        shop.until_work_is_done().await;
        let dead_letters = shop.dashboard().open("/admin/queues").await.texts("#set-aside li");
        assert_eq!(dead_letters.len(), 1, "only the release's own is expected: {dead_letters:?}");
        shop.assert_audit_is_clean().await;
    }
}

#[tokio::test]
async fn every_price_and_order_is_in_the_shops_default_currency() {
    for release in RELEASES {
        let fixture = Fixture::of(release);
        let restored = fixture.restore_all().await;
        // A release stored no amount with a currency, so its shop could as well have sold in euros.
        let in_euros = "UPDATE shop SET currency = 'EUR'";
        restored.run_sql(in_euros).await;
        let migrate = &mut restored.command(&["migrate"]);
        Process::spawn(migrate.env("RUSHCART_CURRENCY", "EUR")).output().await.success();
        let instance = restored.start_instance_with(&[("RUSHCART_CURRENCY", "EUR")]).await;

        let manifest = fixture.manifest();
        let caller = |name: &str| {
            let bearer = manifest.callers[name].bearer.as_deref().unwrap();
            Client::at(instance.address()).with_bearer(bearer)
        };
        let ann = caller("ann");
        assert_eq!(ann.cart().await["subtotal"]["currencyCode"], "EUR");
        assert_eq!(ann.order(&manifest.ids["annsOrder"]).await["total"]["currencyCode"], "EUR");
        // The fourth winner's ticket was still queued, so the present binary writes its order.
        let selection =
            "items { prices { currencyCode } } myTicket { order { total { currencyCode } } }";
        let euros = json!({ "currencyCode": "EUR" });
        let expected = json!({ "items": [{ "prices": [euros] }], "myTicket": { "order": { "total": euros } } });
        let winner = caller("winner 4");
        let sale = async || winner.by_id("seckill", &manifest.ids["liveSale"], selection).await;
        eventually_eq(sale, expected).await;
        for table in ["orders", "products", "seckill_items"] {
            let others = format!("SELECT count(*) FROM {table} WHERE currency <> 'EUR'");
            assert_eq!(restored.count(&others).await, 0, "{table}");
        }
    }
}

#[tokio::test]
async fn a_backup_of_postgres_alone_opens_and_sells() {
    for release in RELEASES {
        let fixture = Fixture::of(release);
        let restored = fixture.restore_postgres().await;
        let shop = Upgraded::start(fixture, restored, &[]).await;

        let ann = shop.caller("ann");
        assert_eq!(ann.cart().await.quantities(), [("MUG", 3)]);
        ann.order_pay_sandbox(shop.id("annsOrder")).await.accepted();
        shop.order_won(&shop.caller("winner 1"), "liveSale").await;
        shop.assert_audit_is_clean().await;
    }
}

#[tokio::test]
async fn events_that_were_waiting_reach_the_webhook_and_the_exchange_unchanged() {
    for release in RELEASES {
        let fixture = Fixture::of(release);
        let restored = fixture.restore_all().await;
        let rabbitmq = restored.rabbitmq().await;
        let channel = rabbitmq.create_channel().await.unwrap();
        let queue = bind_queue(&channel, &restored.namespace).await;
        let posted = Arc::default();
        let url = start_webhook(Arc::clone(&posted)).await;

        let shop =
            Upgraded::start(fixture, restored, &[("RUSHCART_EVENT_WEBHOOK_URL", &url)]).await;

        for event in shop.fixture.read_json::<Vec<Value>>("webhook-events.json") {
            eventually(&event.to_string(), async || posted.lock().contains(&event)).await;
        }
        let kept = Reader::new(&shop.caller("admin")).catch_up().await;
        for file in ["webhook-events.json", "exchange-events.json"] {
            for event in shop.fixture.read_json::<Vec<Value>>(file) {
                let copies = kept.iter().filter(|kept| kept.id() == event.id()).count();
                assert_eq!(copies, 1, "{event}");
            }
        }
        let mut published = Vec::new();
        for event in shop.fixture.read_json::<Vec<Value>>("exchange-events.json") {
            eventually(&event.to_string(), async || {
                let next =
                    channel.basic_get(queue.as_str().into(), BasicGetOptions { no_ack: true });
                if let Some(message) = next.await.unwrap() {
                    published.push(serde_json::from_slice::<Value>(&message.data).unwrap());
                }
                published.contains(&event)
            })
            .await;
        }
    }
}

/// Binds a queue to the events exchange before any instance runs, and returns its name.
async fn bind_queue(channel: &lapin::Channel, namespace: &str) -> String {
    let exchange = format!("{namespace}.events");
    let options = ExchangeDeclareOptions { durable: true, ..Default::default() };
    channel
        .exchange_declare(
            exchange.as_str().into(),
            ExchangeKind::Topic,
            options,
            Default::default(),
        )
        .await
        .unwrap();
    let queue = format!("{namespace}.listener");
    let options = QueueDeclareOptions { durable: true, ..Default::default() };
    channel.queue_declare(queue.as_str().into(), options, Default::default()).await.unwrap();
    let bind = channel.queue_bind(
        queue.as_str().into(),
        exchange.into(),
        "#".into(),
        Default::default(),
        Default::default(),
    );
    bind.await.unwrap();
    queue
}

/// Starts a server that adds each event to `posted`, and returns its URL.
async fn start_webhook(posted: Arc<Mutex<Vec<Value>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let receive = move |axum::Json(event): axum::Json<Value>| async move {
        posted.lock().push(event);
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
    url
}

#[tokio::test]
async fn products_are_found_as_people_type_them() {
    const SEARCH: &str = "query($words: String) { products(search: $words) { nodes { sku } } }";
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let guest = shop.new_guest();

        for (words, expected) in [
            ("men's", "SHOE-0 SHOE-1"),
            ("MEN’S", "SHOE-0 SHOE-1"),
            ("mens boot", "SHOE-0"),
            ("creme", "COMPOSED DECOMPOSED"),
            ("crème", "COMPOSED DECOMPOSED"),
            ("izmir", "TOWEL"),
            ("ABC", "WIDE"),
            ("ｚ", "TOWEL"),
            ("jalapeno", "IMPORTED"),
            ("茶", "TEA"),
        ] {
            let found = guest.call(SEARCH, json!({ "words": words })).await;
            let skus = found["nodes"].list().iter().map(|product| product["sku"].text());
            assert_eq!(Vec::from_iter(skus).join(" "), expected, "{words}");
        }
    }
}
