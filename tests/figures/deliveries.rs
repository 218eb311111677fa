//! How events reach the shop's webhook when it is slow or refuses some, or the instance stops.

use std::time::{Duration, Instant, SystemTime};

use tokio::time::sleep;

use crate::cases::{PRODUCTS, sku};
use crate::checkouts::about_to_check_out;
use crate::deployment::{Deployment, drop_backlog};
use crate::load;
use crate::outcome::Outcome;
use crate::payments::unpaid_orders;
use crate::receiver::Behaviour;
use crate::request::{Connection, Request};
use crate::size::scaled;
use crate::support::*;

const SLOW: Duration = Duration::from_secs(2);

pub async fn one_answer_in_thirty_is_slow() {
    let shop = Deployment::on_loopback().await;
    let prompt = delivery_rate(&shop, Behaviour::TakesAll).await;
    println!("when every answer is prompt: {prompt:.0} deliveries a second");
    let slow = delivery_rate(&shop, Behaviour::Slow { one_in: 30, by: SLOW }).await;
    println!("when one in 30 takes {SLOW:?}: {slow:.0} a second, or {:.2} of that", slow / prompt);
}

/// Returns the deliveries a second over the first five seconds of a backlog, or over all of it.
async fn delivery_rate(Deployment { app, receiver }: &Deployment, behaviour: Behaviour) -> f64 {
    let backlog = scaled(50_000);
    receiver.reset(behaviour);
    queue_events(app, backlog).await;
    eventually("the first delivery", async || receiver.requests() > 0).await;

    let began = Instant::now();
    let before = receiver.taken();
    let is_over = async || receiver.taken() >= backlog || began.elapsed().as_secs() >= 5;
    eventually("the end of the run", is_over).await;
    let rate = (receiver.taken() - before) as f64 / began.elapsed().as_secs_f64();

    eventually("the deliveries under way", async || {
        drop_backlog(app).await;
        receiver.taken() >= receiver.requests()
    })
    .await;
    rate
}

pub async fn a_thousand_events_are_refused() {
    let Deployment { app, receiver } = Deployment::on_loopback().await;
    receiver.reset(Behaviour::RefusesAllButPayments);
    let orders = unpaid_orders(&app, &sku(0), 10).await;
    let skus = (0..scaled(1_000)).map(|number| sku(number % PRODUCTS));
    let refused = load::once(&app, &about_to_check_out(&app, skus).await).await.right;

    // The payments are spread over five seconds, so they meet both the first attempts and the retries.
    let began = SystemTime::now();
    let mut sent = Vec::new();
    let mut connection = Connection::open(&app).await;
    for order in &orders {
        sent.push((SystemTime::now(), connection.check(&Request::payment(order)).await));
        sleep(Duration::from_millis(500)).await;
    }
    let recorded = sent.iter().filter(|(_, result)| result.is_ok()).count();
    let delivered = receiver.paid_orders(recorded).await;

    let waits = orders.iter().zip(sent).map(|(order, (at, result))| {
        let wait = delivered.get(order).and_then(|delivered| delivered.duration_since(at).ok());
        (wait.unwrap_or_default(), result)
    });
    let waits = Outcome::of(began, waits.collect()).waits();
    println!("behind {refused} refused events, from a payment to its order.paid: {waits}");
    let kept = "SELECT count(*) FROM webhook_deliveries JOIN events ON id = event_id
                WHERE event_type = 'order.created'";
    assert_eq!(app.count(kept).await, refused as i64);
}

pub async fn sigterm_with_deliveries_in_flight() {
    const EVENTS: usize = 20;
    let Deployment { app, receiver } = Deployment::on_loopback().await;
    receiver.reset(Behaviour::Slow { one_in: 1, by: SLOW });
    queue_events(&app, EVENTS).await;
    eventually_eq(async || receiver.requests(), EVENTS).await;

    let began = Instant::now();
    let status = app.instance.terminate().await;
    let took = began.elapsed();

    let left = app.count("SELECT count(*) FROM webhook_deliveries").await;
    println!("of {EVENTS} deliveries in flight, {left} were abandoned and will be sent again");
    println!("the instance stopped after {took:.1?}, with {status}");
}

/// Each event is about as large as an order's event.
async fn queue_events(app: &TestApp, count: usize) {
    let insert = "WITH stored AS (
                      INSERT INTO events (id, event_type, occurred_at, body)
                      SELECT gen_random_uuid(), 'order.created', now(),
                             json_build_object('data', repeat('x', 800))::text
                      FROM generate_series(1, $1::integer) RETURNING id
                  )
                  INSERT INTO webhook_deliveries (event_id) TABLE stored";
    app.postgres().await.execute(insert, &[&(count as i32)]).await.unwrap();
}
