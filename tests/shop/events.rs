//! Events out, to RabbitMQ and to a webhook. `tests/clients/webhooks.test.js` checks their signatures.

pub mod log;
mod webhook;

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use futures_util::StreamExt;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    drops::{TestSale, draw_terms},
    orders::{make_overdue, mark_paid, shop_with_mugs},
    support::*,
};

const SECRET: &str = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5";

/// Stands in for the shop's own server, which receives the webhook. While it has no `answer`,
/// requests hang.
pub struct Receiver {
    url: String,
    pub answer: watch::Sender<Option<StatusCode>>,
    seen: Arc<parking_lot::Mutex<Vec<Request>>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Request {
    path: String,
    webhook_id: String,
    body: Value,
}

impl Receiver {
    pub async fn start(first_answer: Option<StatusCode>) -> Self {
        let (answer, answers) = watch::channel(first_answer);
        let seen = Arc::<parking_lot::Mutex<Vec<_>>>::default();
        let log = seen.clone();
        let receive = move |uri: Uri, headers: HeaderMap, axum::Json(body): axum::Json<Value>| {
            let webhook_id = headers["webhook-id"].to_str().unwrap().to_owned();
            log.lock().push(Request { path: uri.path().to_owned(), webhook_id, body });
            let mut answers = answers.clone();
            async move {
                let status = answers.wait_for(Option::is_some).await.map(|status| *status);
                let status = status.ok().flatten().unwrap_or_default();
                let retry_after = match status {
                    StatusCode::SERVICE_UNAVAILABLE => "Fri, 01 Jan 2100 00:00:00 GMT",
                    _ => "300",
                };
                (status, [("location", "/elsewhere"), ("retry-after", retry_after)])
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/events", listener.local_addr().unwrap());
        let server = axum::serve(listener, Router::new().fallback(receive)).into_future();
        Self { url, answer, seen, _server: AbortOnDropHandle::new(tokio::spawn(server)) }
    }

    /// Starts a shop with mugs that posts its events here. Also returns a caller with an API key.
    pub async fn shop(&self) -> (TestApp, Client) {
        shop_with_mugs(&self.settings()).await
    }

    /// The settings with which an instance posts events here.
    fn settings(&self) -> [(&str, &str); 2] {
        [("RUSHCART_EVENT_WEBHOOK_URL", &self.url), ("RUSHCART_EVENT_WEBHOOK_SECRET", SECRET)]
    }

    pub fn requests(&self) -> usize {
        self.seen.lock().len()
    }

    /// Returns each different body once.
    pub fn bodies(&self) -> BTreeSet<String> {
        self.seen.lock().iter().map(|request| request.body.to_string()).collect()
    }
}

/// Binds a queue of the test's own to all events. Returns a function that waits for the next one.
pub async fn bind(app: &TestApp) -> impl AsyncFnMut() -> Value + use<> {
    let rabbitmq = app.rabbitmq().await;
    let exchange = format!("{}.events", app.namespace);
    let channel = eventually_some("the exchange", async || {
        let channel = rabbitmq.create_channel().await.unwrap();
        let durable = QueueDeclareOptions { durable: true, ..Default::default() };
        let queue = format!("{}.listener", app.namespace);
        channel.queue_declare(queue.as_str().into(), durable, Default::default()).await.unwrap();
        // Binding fails, and closes the channel, until an instance has declared the exchange.
        let bound = channel.queue_bind(
            queue.into(),
            exchange.as_str().into(),
            "#".into(),
            Default::default(),
            Default::default(),
        );
        bound.await.is_ok().then_some(channel)
    })
    .await;
    let queue = format!("{}.listener", app.namespace).into();
    let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
    let mut deliveries =
        channel.basic_consume(queue, "".into(), options, Default::default()).await.unwrap();
    async move || {
        // Naming them moves them into the closure, which keeps them open.
        let _open = (&rabbitmq, &channel);
        let delivery = in_time("an event", deliveries.next()).await.unwrap().unwrap();
        let event: Value = serde_json::from_slice(&delivery.data).unwrap();
        assert_eq!(event["type"], delivery.routing_key.as_str());
        event
    }
}

async fn undelivered(app: &TestApp) -> i64 {
    app.count("SELECT count(*) FROM webhook_deliveries").await
}

#[tokio::test]
async fn each_turn_of_an_order_reaches_rabbitmq_at_once_and_a_hung_webhook_when_it_recovers() {
    let receiver = Receiver::start(None).await;
    let (app, admin) = receiver.shop().await;
    let mut next_event = bind(&app).await;
    let customer = app.customer_named("customer 7");

    let first = customer.place_order(&[("MUG", 2)]).await;
    assert_eq!(customer.checkout().await.user_error_codes(), ["CART_EMPTY"]);
    make_overdue(&app, first.id()).await;
    mark_paid(&admin, first.id(), "19", "bank 1").await.accepted();
    let second = customer.place_order(&[("MUG", 1)]).await;
    customer.order_cancel(second.id()).await.accepted();
    mark_paid(&admin, second.id(), "9.50", "bank 2").await.accepted();

    let mut events = Vec::new();
    for kind in ["created", "expired", "paid", "created", "cancelled", "refund_due"] {
        events.push(next_event().await);
        assert!(events.last().unwrap()["type"].text().ends_with(kind), "{kind}: {events:?}");
    }
    let paid = &events[2];
    let refund = &events[5]["data"];
    assert_eq!(paid["version"], 1);
    assert_eq!(paid["data"]["order"].id(), first.id());
    assert_eq!(paid["data"]["order"]["customer"]["subject"], "customer 7");
    assert_eq!(paid["data"]["order"]["total"], "19.00");
    assert_eq!(paid["data"]["order"]["payments"][0]["reference"], "bank 1");
    assert_eq!(refund["payment"]["refundReason"], "CANCELLED");
    assert_eq!(refund["order"].id(), second.id());

    let docs = include_str!("../../docs/events.md");
    let example = docs.split("```json").nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(field_names(&serde_json::from_str(example.unwrap()).unwrap()), field_names(paid));

    receiver.answer.send_replace(Some(StatusCode::NO_CONTENT));
    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!(receiver.bodies(), events.iter().map(Value::to_string).collect());
}

/// Returns the path of every field, so that two bodies can be compared by their shape.
fn field_names(value: &Value) -> BTreeSet<String> {
    let under = |(name, value): (&String, &Value)| {
        let inner = field_names(value).into_iter().map(|inner| format!("{name}.{inner}"));
        Vec::from_iter(inner.chain([name.clone()]))
    };
    match value {
        Value::Object(fields) => fields.iter().flat_map(under).collect(),
        Value::Array(items) => items.iter().flat_map(field_names).collect(),
        _ => BTreeSet::new(),
    }
}

#[tokio::test]
async fn an_event_keeps_its_id_through_a_redirect_an_error_and_a_crash_until_it_is_taken() {
    let receiver = Receiver::start(Some(StatusCode::TEMPORARY_REDIRECT)).await;
    let (app, _) = receiver.shop().await;
    let failed_with = async |status: &str| {
        let query =
            format!("SELECT count(*) FROM webhook_deliveries WHERE last_error LIKE '%{status}%'");
        eventually_eq(async || app.count(&query).await, 1).await;
    };

    app.customer().place_order(&[("MUG", 1)]).await;
    failed_with("307").await;
    receiver.answer.send_replace(Some(StatusCode::INTERNAL_SERVER_ERROR));
    failed_with("500").await;
    app.instance.kill().await;
    receiver.answer.send_replace(Some(StatusCode::OK));
    app.instance.restart().await;

    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!(receiver.bodies().len(), 1);
    for request in receiver.seen.lock().iter() {
        assert_eq!(request.path, "/events");
        assert_eq!(request.webhook_id, request.body.id());
    }
}

#[tokio::test]
async fn a_busy_receiver_gets_the_pause_that_it_asks_for_up_to_ten_minutes() {
    let receiver = Receiver::start(Some(StatusCode::TOO_MANY_REQUESTS)).await;
    let (app, _) = receiver.shop().await;
    let put_off_for = async |seconds: u32| {
        let wait = "extract(epoch FROM next_attempt_at - now())";
        let query = format!(
            "SELECT count(*) FROM webhook_deliveries WHERE {wait} BETWEEN {seconds} - 100 AND {seconds}"
        );
        eventually_eq(async || app.count(&query).await, 1).await;
    };

    app.customer().place_order(&[("MUG", 1)]).await;
    put_off_for(300).await;
    app.customer().place_order(&[("MUG", 1)]).await;
    app.instance.terminate().await;
    assert_eq!(receiver.requests(), 1);

    receiver.answer.send_replace(Some(StatusCode::SERVICE_UNAVAILABLE));
    app.instance.restart().await;
    put_off_for(600).await;
}

#[tokio::test]
async fn an_unanswered_delivery_holds_up_no_other_and_shutdown_waits_for_it() {
    let receiver = Receiver::start(None).await;
    let (app, _) = receiver.shop().await;
    for sent in 1..=3 {
        app.customer().place_order(&[("MUG", 1)]).await;
        eventually_eq(async || receiver.bodies().len(), sent).await;
    }

    let answer_late = async {
        eventually("the shutdown", async || app.instance.log().contains("stopping")).await;
        receiver.answer.send_replace(Some(StatusCode::OK));
    };
    let (status, ()) = tokio::join!(app.instance.terminate(), answer_late);

    assert!(status.success());
    assert_eq!(undelivered(&app).await, 0);
    assert_eq!(receiver.requests(), 3);
}

#[tokio::test]
async fn a_new_event_does_not_queue_behind_retries() {
    let receiver = Receiver::start(None).await;
    let (app, _) = receiver.shop().await;
    let refused_before = "WITH stored AS (
                              INSERT INTO events (id, event_type, occurred_at, body)
                              SELECT gen_random_uuid(), 'order.paid', now(), '{}'
                              FROM generate_series(1, 1000) RETURNING id
                          )
                          INSERT INTO webhook_deliveries (event_id, attempts) SELECT id, 1 FROM stored";
    app.run_sql(refused_before).await;
    eventually_eq(async || receiver.requests(), 32).await;

    app.customer().place_order(&[("MUG", 1)]).await;

    eventually_eq(async || receiver.requests(), 33).await;
    assert_eq!(receiver.seen.lock()[32].body["type"], "order.created");
}

#[tokio::test]
async fn each_turn_of_a_sale_is_told_once_with_its_counts() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let _second = sale.app.start_instance().await;
    let mut next_event = bind(&sale.app).await;

    // The sale sells out twice.
    let entrants = sale.draw_among(2).await;
    entrants[0].client.order_cancel(&entrants[0].order().await).await.accepted();
    entrants[1].client.order_pay_sandbox(&entrants[1].order().await).await.accepted();
    sale.manage("seckillEnd").await;

    let mut events = Vec::<Value>::new();
    while events.last().is_none_or(|event| event["type"] != "seckill.ended") {
        let event = next_event().await;
        if event["type"].text().starts_with("seckill.") {
            events.push(event);
        }
    }
    let types = Vec::from_iter(events.iter().map(|event| event["type"].text()));
    assert_eq!(
        types,
        ["seckill.sealed", "seckill.started", "seckill.drawn", "seckill.sold_out", "seckill.ended"]
    );
    let counts = |event: &Value| {
        ["total", "available", "held", "sold"].map(|name| event["data"]["seckill"][name].int())
    };
    assert_eq!([counts(&events[2]), counts(&events[4])], [[1, 0, 1, 0], [1, 0, 0, 1]]);
    let [sealed, drawn] = [&events[0]["data"], &events[2]["data"]];
    for field in ["entryCount", "commitment", "seed", "listHash", "sealedLate", "ordersStopped"] {
        let published = sale.draw_field(field).await;
        assert_eq!(
            [&sealed["seckill"]["draw"][field], &drawn["seckill"]["draw"][field]],
            [&published; 2]
        );
    }
    let beacon =
        sale.read("draw { beacon { round signature randomness } }").await["draw"]["beacon"].take();
    for field in ["round", "signature", "randomness"] {
        assert_eq!(drawn["seckill"]["draw"]["beacon"][field], beacon[field]);
    }
    assert_eq!(sealed["seckill"]["draw"]["beacon"]["signature"], Value::Null);

    let docs = include_str!("../../docs/events.md").split("## Seckill events").nth(1).unwrap();
    let example = docs.split("```json").nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(field_names(&serde_json::from_str(example.unwrap()).unwrap()), field_names(drawn));
}
